"""However a snapshot and its caches came to be, they answer as fresh ones do."""

from hypothesis import given, settings
from hypothesis import strategies as st

from restow.framework import Inventory
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer
from restow.runtime.registry import find_domain
from restow.runtime.specs import read_pipelines
from tests.differential.cases import Case
from tests.support.builders import cluster_of, documents

MOVES = st.lists(
    st.tuples(st.sampled_from(["place", "place", "ask", "free", "remove"]), st.integers(0, 999)),
    min_size=25,
    max_size=60,
)


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), moves=MOVES)
def test_incremental_decisions_equal_those_from_scratch(seed, moves):
    case = Case(seed, probes=6)
    replicas = [
        probe | {"metadata": probe["metadata"] | {"name": f"{probe['metadata']['name']}-{copy}"}}
        for probe in case.probes
        for copy in range(12)
    ]
    [spec] = read_pipelines(documents(case.config)).pipelines
    cluster = cluster_of(*case.objects, *replicas)
    warm = Placer({ANY_SCHEDULER: FilterWeigherPipeline(spec, cluster)})

    for move, choice in moves:
        running = [workload for workload in cluster.workloads.values() if workload.host]
        if move == "free" and running:
            cluster.assign(running[choice % len(running)], None)
        elif move == "remove" and running:
            cluster.discard(running[choice % len(running)].name)
        else:
            workload = cluster.pending()[choice % cluster.waiting]
            fresh = find_domain("kubernetes").snapshot(Inventory(cluster.records))
            cold = Placer({ANY_SCHEDULER: FilterWeigherPipeline(spec, fresh)})
            report = warm.explain(workload)
            assert report == cold.explain(fresh.workloads[workload.name])
            assert report["outcome"] != "failed"
            assert not report["left_out"]
            assert not any(note.startswith("No diagnosis") for note in report["notes"])
            if move == "place":
                warm.place(workload)
