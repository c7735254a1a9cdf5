"""Running one filter, and holding it to its contract."""

from typing import Any, NamedTuple

import numpy as np

from restow.framework import Filter, Mask, Reads, Rows, Snapshot, Workload
from restow.runtime.cache import ColumnCache, Columns, patched
from restow.runtime.stopwatch import Stopwatch

REFUSED = ""  # the column of hosts refused for any reason; every other column is named for its reason


class Rejection(NamedTuple):
    """The hosts that one filter was the first to refuse."""

    step: str
    hosts: Mask
    count: int  # type: ignore[assignment]
    columns: Columns

    def by_reason(self) -> dict[str, Mask]:
        masks = {reason: mask & self.hosts for reason, mask in self.columns.items() if reason != REFUSED}
        return {reason: masks[reason] for reason in sorted(masks) if masks[reason].any()}


class BoundFilter:
    def __init__(self, label: str, step: Filter[Any, Any], cluster: Snapshot[Any]) -> None:
        self.label, self.step, self._cluster = label, step, cluster
        self.stopwatch = Stopwatch()
        self._cache = None if step.reads is Reads.ANYTHING else ColumnCache(step, cluster, self._compute)
        self._last: tuple[Columns, Mask, Rejection | None, Mask] | None = None

    def judge(self, workload: Workload, survivors: "Survivors") -> Columns:
        """Full-length masks of refused hosts, valid at least for the survivors. Empty if all pass."""
        if self._cache:
            return self._cache.get(workload)
        rows = survivors.rows
        found = self._compute(workload, rows)
        return found and patched({}, found, rows, len(self._cluster.names))

    def reject(self, columns: Columns, survivors: "Survivors") -> Rejection | None:
        """Take the refused hosts out of the survivors. The same inputs give the same objects."""
        if not (self._last and self._last[0] is columns and self._last[1] is survivors.mask):
            hosts = columns[REFUSED] & survivors.mask
            count = int(np.count_nonzero(hosts))
            rejection = Rejection(self.label, hosts, count, columns) if count else None
            self._last = (
                columns,
                survivors.mask,
                rejection,
                survivors.mask ^ hosts if count else survivors.mask,
            )
        survivors.mask = self._last[3]
        return self._last[2]

    def explain(self, workload: Workload, row: int, columns: Columns) -> str:
        return self.step.explain(self._cluster, workload, row) or ", ".join(
            reason for reason in sorted(columns) if reason != REFUSED and columns[reason][row]
        )

    def _compute(self, workload: Workload, rows: Rows) -> Columns:
        columns: Columns = {}
        for reason, mask in self.step.objections(self._cluster, workload, rows):
            if not (
                reason and isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == rows.shape
            ):
                raise TypeError("an objection must be a reason and one boolean for each row")
            if not np.count_nonzero(mask):
                continue
            if not columns:
                columns[REFUSED] = columns[reason] = mask.copy()
                continue
            if not self.step.reports_every_reason:
                mask = mask & ~columns[REFUSED]
            columns[reason] = mask | columns.get(reason, False)
            columns[REFUSED] = mask | columns[REFUSED]
        return columns


class Survivors:
    """The hosts still in the running.

    Consecutive decisions mostly leave the same hosts. They then get the very same `rows` array, which
    lets weighers see by identity that their last answer holds.
    """

    def __init__(self, size: int) -> None:
        self.everyone: Mask = np.ones(size, dtype=bool)
        self._recent: list[tuple[bytes, Rows]] = []
        self.mask = self.everyone
        self._known: tuple[Mask | None, Rows] = (None, np.arange(0))

    @property
    def rows(self) -> Rows:
        if self._known[0] is not self.mask:
            self._known = self.mask, self._find_rows(self.mask.tobytes())
        return self._known[1]

    def _find_rows(self, pattern: bytes) -> Rows:
        for known, rows in self._recent:
            if known == pattern:
                return rows
        rows = np.flatnonzero(self.mask)
        rows.flags.writeable = False
        self._recent = [(pattern, rows), *self._recent[:7]]
        return rows
