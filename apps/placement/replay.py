"""Deciding again on the cluster as it was, for what a decision's record does not hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from apps.clusters import store
from apps.clusters.knowledge import Tables
from apps.pipelines.models import Revision
from apps.placement.models import Decision
from apps.placement.records import candidates_of
from restow.framework import NotReadyError
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer, Report


@dataclass
class Replay:
    report: Report  # with every host's verdict
    reproduced: bool  # whether the decision's own revision gave its record again


def replay(decision: Decision, revision: Revision) -> Replay:
    cluster, record = decision.cluster, decision.report
    candidates = candidates_of(decision)
    with (
        store.as_of(cluster, decision.cluster_version) as state,
        (snapshot := state.offering(candidates or ()).snapshot).trying() as assign,
    ):
        for name, host in _placed_before(decision):
            assign(snapshot.workloads[name], host)
        if "subject" in record:  # it came with a caller's request, and need not be in the cluster
            workload = snapshot.workload_of(msgspec.convert(record["subject"], cluster.plugin.record_type))
        else:
            assign(workload := snapshot.workloads[decision.workload], None)
        assert workload

        def under(chosen: Revision) -> Report:
            # Another revision may read tables that this decision did not.
            tables = Tables(record["knowledge"], else_current=chosen != decision.revision)
            pipeline = FilterWeigherPipeline(
                chosen.spec, snapshot, tables.find, cluster_name=cluster.name, now=decision.created
            )
            return Placer({ANY_SCHEDULER: pipeline}).explain(workload, None, candidates)

        report = under(revision)
        try:
            own = (
                report if revision == decision.revision or not decision.revision else under(decision.revision)
            )
        except NotReadyError:
            return Replay(report, reproduced=False)
    if ranking := record["ranking"]:
        return Replay(
            report, own["ranking"][: len(ranking)] == ranking and own["feasible"] == record["feasible"]
        )
    return Replay(report, own["message"] == record["message"] or not record["hosts"])


def _placed_before(decision: Decision) -> Sequence[tuple[str, str | None]]:
    """The decisions of its batch that came on top of its version of the cluster."""
    if decision.run_id:
        batch = Decision.objects.filter(run=decision.run_id, cluster_version=decision.cluster_version)
        return list(batch.filter(pk__lt=decision.pk).exclude(host="").values_list("workload", "host"))
    if earlier := decision.report.get("earlier"):
        return store.change_to(decision.cluster, decision.cluster_version + 1).assign[:earlier]
    return ()
