from datetime import UTC, datetime, timedelta

import pytest

from restow.framework import Knowledge
from tests.support.builders import (
    cluster_of,
    explain,
    feasible,
    moves,
    node,
    pipeline_on,
    plan,
    pod,
    scores,
    table,
)

OBJECTS = (node("calm"), node("busy"), node("absent"), pod("p"))
LOAD = table(calm=0.2, busy=0.9)


def step(name, multiplier=None, **params):
    return {"name": name, "params": {"knowledge": "load", "column": "cpu", **params}} | (
        {"multiplier": multiplier} if multiplier else {}
    )


@pytest.mark.parametrize(
    ("limits", "kept"),
    [({"max": 0.9}, ["busy", "calm"]), ({"max": 0.89}, ["calm"]), ({"min": 0.5}, ["busy"])],
)
def test_limit_keeps_measured_hosts_within_bounds(limits, kept):
    assert feasible(explain(*OBJECTS, knowledge=[LOAD], filters=[step("MetricLimit", **limits)])) == kept


@pytest.mark.parametrize(
    ("weigher", "expected"),
    [
        (step("MetricScore", 1), {"calm": 0.2, "busy": 0.9, "absent": 0.2}),
        (step("MetricScore", -10), {"calm": -2, "busy": -9, "absent": -9}),
        (
            step("MetricScore", -1, bounds={"lower": 0.1, "upper": 0.5}),
            {"calm": -25, "busy": -100, "absent": -100},
        ),
    ],
)
def test_a_host_with_no_row_gets_the_worst_weighted_score(weigher, expected):
    assert scores(explain(*OBJECTS, knowledge=[LOAD], weighers=[weigher]), "MetricScore") == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("knowledge", "cause"),
    [
        ([], "is missing"),
        ([table(max_age_seconds=1, calm=1)], "expired"),
        ([table()], "has no rows"),
        ([table(calm="high")], "not numeric"),
        (
            [Knowledge(name="load", rows=[{"host": "calm", "CPU": 1}], max_age_seconds=1e6)],
            "did you mean CPU?",
        ),
    ],
)
def test_unusable_knowledge_makes_the_step_not_ready(knowledge, cause):
    soon = datetime.now(UTC) + timedelta(seconds=2)

    pipeline = pipeline_on(cluster_of(*OBJECTS), knowledge, soon, weighers=[step("MetricScore")])

    assert pipeline.readiness.verdict == "degraded"
    assert cause in pipeline.readiness.unready[0].message


def test_a_row_with_a_cluster_serves_only_that_one():
    rows = [
        {"host": "n", "cpu": 2, "cluster": "east"},
        {"host": "n", "cpu": 1},
        {"host": "n", "cpu": 3, "cluster": "x"},
    ]
    load = Knowledge(name="load", rows=rows)

    assert [load.by_host("cpu", ["n"], cluster)[0] for cluster in ("east", "west", None)] == [2, 1, 1]


def generic_hosts(*names):
    return [{"kind": "Host", "name": name, "resources": {"cpu": 8}} for name in names]


def generic_plan(objects, load, **options):
    placement = {"domain": "generic", "filters": ["ResourceFit"], "weighers": ["ResourceFit"]}
    return plan(
        objects,
        step("MetricExceeded", max=0.8),
        knowledge=[load],
        domain="generic",
        placement=placement,
        **options,
    )


LOADED = [
    {"kind": "Workload", "name": name, "host": "hot", "resources": {"cpu": 1}, "movable": name != "a"}
    for name in "abc"
]


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (table(hot=0.9, cool=0.1), {"b": "cool"}),
        (table(hot=0.9, cool=0.85), {}),
        (table(hot=0.9), {}),
        (table(cool=0.1), {}),
    ],
)
def test_exceeded_moves_one_workload_to_a_host_known_to_be_within_the_limit(load, expected):
    assert moves(generic_plan([*generic_hosts("hot", "cool"), *LOADED], load)) == expected


def test_exceeded_reads_workloads_own_rows():
    load = Knowledge(name="load", rows=[{"workload": "c", "cpu": 0.9}, {"workload": "b", "cpu": 0.2}])

    assert moves(generic_plan([*generic_hosts("hot", "cool"), *LOADED], load)) == {"c": "cool"}


def test_exceeded_does_not_act_twice_on_one_sample():
    load = table(hot=0.9, cool=0.1, other=0.1)
    moved = LOADED[1] | {"host": "cool", "lastMove": ["hot", datetime.now(UTC).timestamp()]}

    assert moves(generic_plan([*generic_hosts("hot", "cool", "other"), moved, LOADED[2]], load)) == {}
