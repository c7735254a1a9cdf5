"""Stored pipelines, initialised for a cluster's snapshot and kept, with their caches, between decisions."""

from collections.abc import Hashable, Mapping
from typing import Any

from apps.clusters.knowledge import current_tables, load_table
from apps.clusters.models import Cluster, KnowledgeTable
from apps.clusters.store import State
from apps.pipelines import services as pipelines
from apps.pipelines.models import Revision
from apps.placement.models import Decision
from apps.placement.records import TOP_HOSTS, as_row, roster_of
from restow.framework import InputError, Knowledge, Problem, Workload
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer

MAX_ENGINES = 8  # for each cluster


def choose_revisions(cluster: Cluster, pipeline: str | None, field: str = "pipeline") -> dict[str, Revision]:
    """By scheduler name: the one pipeline that was asked for, or else the cluster's own."""
    if not (names := {ANY_SCHEDULER: pipeline} if pipeline else cluster.schedulers):
        raise InputError([Problem(field, "must be given, since the cluster maps no scheduler")])
    return {scheduler: pipelines.for_domain(name, cluster.domain, field) for scheduler, name in names.items()}


class Engine:
    def __init__(self, state: State, revisions: Mapping[str, Revision]) -> None:
        self._state, self._revisions = state, revisions
        self._asked: dict[str, KnowledgeTable | None] = {}
        self.pipelines = {
            scheduler: FilterWeigherPipeline(
                revision.spec, state.snapshot, self._find, cluster_name=state.cluster.name
            )
            for scheduler, revision in revisions.items()
        }
        self._seen = _condition_of([table for table in self._asked.values() if table])
        self.knowledge = {name: table.pk for name, table in self._asked.items() if table}
        self.placer = Placer(self.pipelines)
        if self.knowledge:
            KnowledgeTable.objects.filter(pk__in=self.knowledge.values()).update(cited=True)

    @classmethod
    def of(cls, state: State, revisions: Mapping[str, Revision]) -> "Engine":
        """An engine that is up to date with the knowledge. Raises if a pipeline is not ready."""
        engines: dict[Hashable, Engine] = state.derived.setdefault("engines", {})
        key = tuple((scheduler, revision.pk) for scheduler, revision in revisions.items())
        engine = engines.pop(key, None)
        engines[key] = engine if engine and engine._is_current() else cls(state, revisions)
        if len(engines) > MAX_ENGINES:
            del engines[next(iter(engines))]
        return engines[key]

    def place(self, workload: Workload, extra: Mapping[str, object] = {}, **fields: Any) -> Decision:
        """Decide, assign in the snapshot, and return the row to store."""
        decision, report = self.placer.place(workload, TOP_HOSTS)
        report |= {"knowledge": self.knowledge, **extra}
        revision = self._revisions.get(workload.scheduler) or self._revisions.get(ANY_SCHEDULER)
        cluster_id, roster_id = self._state.cluster.pk, roster_of(self._state)
        return as_row(
            decision, report, cluster_id=cluster_id, roster_id=roster_id, revision=revision, **fields
        )

    def _find(self, name: str) -> Knowledge | None:
        if name not in self._asked:
            self._asked[name] = current_tables().filter(name=name).first()
        return load_table(table) if (table := self._asked[name]) else None

    def _is_current(self) -> bool:
        # A step that failed for another cause than knowledge gets another try as well.
        unready = (state for pipeline in self.pipelines.values() for state in pipeline.readiness.unready)
        if not all(state.knowledge for state in unready):
            return False
        return not self._asked or self._seen == _condition_of(
            list(current_tables().filter(name__in=self._asked))
        )


def _condition_of(tables: list[KnowledgeTable]) -> set[tuple[int, bool]]:
    return {(table.pk, table.expired) for table in tables}
