"""Decisions as rows: the engine's report, and for each reason of each filter a bit for every host."""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from apps.clusters.store import State
from apps.placement.models import Decision, Roster
from apps.site.blobs import pack, unpack
from restow.runtime import decision as engine
from restow.runtime.placement import Report

TOP_HOSTS = 10


def roster_of(state: State) -> int:
    if "roster" not in state.derived:
        names = pack(state.snapshot.names)
        digest = hashlib.sha256(names).hexdigest()
        roster, _ = Roster.objects.get_or_create(
            cluster=state.cluster, digest=digest, defaults={"names": names}
        )
        state.derived["roster"] = roster.pk
    return state.derived["roster"]  # type: ignore[no-any-return]


def as_row(decision: engine.Decision, report: Report, **fields: Any) -> Decision:
    """Completes the report, and wraps it in a row that is yet to be saved."""
    report["hosts"] = decision.offered
    report["requests"] = decision.cluster.requests_of(decision.workload)
    report["refusals"] = [
        (rejection.step, reason, np.packbits(hosts).data)
        for rejection in decision.rejections
        for reason, hosts in rejection.by_reason().items()
    ]
    row = Decision(
        workload=decision.workload.name,
        host=decision.host or "",
        outcome=decision.outcome,
        refused_by=f"|{'|'.join(report['rejections'])}|",
        record=pack(report),
        **fields,
    )
    row.report = report
    return row


def refusals(decision: Decision) -> Iterator[tuple[str, str, list[int]]]:
    """Each filter's reasons, with the rows of the hosts that it was the first to refuse."""
    for step, reason, bits in decision.report["refusals"]:
        packed = np.frombuffer(base64.b64decode(bits) if isinstance(bits, str) else bits, np.uint8)
        yield step, reason, np.flatnonzero(np.unpackbits(packed)).tolist()


def rejected_hosts(decision: Decision) -> list[dict[str, str]]:
    names = unpack(decision.roster.names)
    verdicts: dict[int, dict[str, str]] = {}
    for step, reason, rows in refusals(decision):
        for row in rows:
            reasons = f"{verdicts[row]['reason']}, {reason}" if row in verdicts else reason
            verdicts[row] = {"host": names[row], "step": step, "reason": reasons}
    # For the nearest misses the record also has names and numbers.
    details = {
        (miss["host"], each["step"]): each["reason"]
        for miss in decision.report["nearest"]
        for each in miss["failures"]
    }
    return [
        verdict | {"reason": details.get((verdict["host"], verdict["step"]), verdict["reason"])}
        for _, verdict in sorted(verdicts.items())
    ]
