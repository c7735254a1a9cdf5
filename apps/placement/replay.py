"""Deciding again on the cluster as it was, for what a decision's record does not hold."""

from dataclasses import dataclass

from apps.clusters import store
from apps.clusters.knowledge import Tables
from apps.pipelines.models import Revision
from apps.placement.models import Decision
from restow.framework import NotReadyError
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer, Report


@dataclass
class Replay:
    report: Report  # with every host's verdict
    reproduced: bool  # whether the decision's own revision gave its record again


def replay(decision: Decision, revision: Revision) -> Replay:
    cluster, record = decision.cluster, decision.report
    earlier = Decision.objects.filter(
        run=decision.run_id, cluster_version=decision.cluster_version, pk__lt=decision.pk
    )
    placed = list(earlier.exclude(host="").values_list("workload", "host")) if decision.run_id else []
    with store.as_of(cluster, decision.cluster_version) as snapshot, snapshot.trying() as assign:
        for name, host in (*placed, (decision.workload, None)):
            assign(snapshot.workloads[name], host)

        def under(chosen: Revision) -> Report:
            # Another revision may read tables that this decision did not.
            tables = Tables(record["knowledge"], else_current=chosen != decision.revision)
            pipeline = FilterWeigherPipeline(
                chosen.spec, snapshot, tables.find, cluster_name=cluster.name, now=decision.created
            )
            return Placer({ANY_SCHEDULER: pipeline}).explain(snapshot.workloads[decision.workload])

        report = under(revision)
        try:
            own = (
                report if revision == decision.revision or not decision.revision else under(decision.revision)
            )
        except NotReadyError:
            return Replay(report, reproduced=False)
    same = (
        own["message"] == record["message"] and own["ranking"][: len(record["ranking"])] == record["ranking"]
    )
    return Replay(report, same and own["feasible"] == record["feasible"])
