import pytest

from tests.support.builders import HOSTNAME, REQUIRED, ZONE, container, explain, node, pod, taint

APP = {"app": "a"}
PEERS = {"labelSelector": {"matchLabels": APP}}
PORT = [container("1", ports=[{"containerPort": 80, "hostPort": 80}])]


def test_names_every_failing_filter_the_amount_short_and_who_asks():
    report = explain(
        node("a", cpu="2", taints=[taint("gpu")]),
        pod("p", "1", initContainers=[container("3500m", name="migrate")]),
    )

    assert report["message"] == "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
    assert [each["reason"] for each in report["rejected"][0]["failures"]] == [
        "node(s) had untolerated taint(s): gpu:NoSchedule",
        "Insufficient cpu: 1500m short (3500m for init container migrate, 2 free)",
    ]
    assert report["suggestion"] is None  # no single change is enough


def test_nearest_misses_fail_fewest_filters_and_by_least():
    nodes = [
        node("a", "7", taints=[taint("x")]),
        node("b", "2"),
        node("c", "6"),
        node("d", "7", memory="1Mi"),
    ]

    assert [miss["host"] for miss in explain(*nodes, pod("p", "8", "1Gi"))["nearest"]] == ["c", "b", "d"]


@pytest.mark.parametrize(
    ("objects", "change"),
    [
        (
            [node("a", "7"), node("b", "9", taints=[taint("x")]), pod("p", "8")],
            "Lower the cpu request from 8 to 7",
        ),
        (
            [node("b", "1"), node("a", "9", taints=[taint("x")]), pod("p", "8")],
            "Tolerate the taint x:NoSchedule",
        ),
        (
            [node("a", memory="1.5Gi"), pod("p", "1", "2Gi", overhead={"memory": "1Mi"})],
            "Lower the memory request from 2049Mi to 1536Mi",
        ),
        ([node("a", unschedulable=True), pod("p")], "Uncordon a node"),
        (
            [node("a", labels={"x": "1"}), pod("p", nodeSelector={"x": "1", "y": "2"})],
            "Remove y=2 from the node selector",
        ),
        (
            [
                node("a"),
                pod(
                    "p",
                    affinity={
                        "nodeAffinity": {
                            REQUIRED: {
                                "nodeSelectorTerms": [
                                    {"matchExpressions": [{"key": "x", "operator": "Exists"}]}
                                ]
                            }
                        }
                    },
                ),
            ],
            "Stop requiring x Exists",
        ),
        (
            [node("a"), pod("q", on="a", containers=PORT), pod("p", containers=PORT)],
            "Give up the host port 80",
        ),
        (
            [
                node("a"),
                pod("q", on="a", labels=APP),
                pod("p", affinity={"podAntiAffinity": {REQUIRED: [PEERS | {"topologyKey": HOSTNAME}]}}),
            ],
            "Make the pod anti-affinity over kubernetes.io/hostname preferred",
        ),
        (
            [
                node("a", labels={ZONE: "1"}),
                node("b", "0", labels={ZONE: "2"}),
                pod("q", on="a", labels=APP),
                pod(
                    "p",
                    labels=APP,
                    topologySpreadConstraints=[
                        PEERS | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
                    ],
                ),
            ],
            "Raise maxSkew over topology.kubernetes.io/zone from 1 to 2",
        ),
    ],
)
def test_suggests_the_smallest_change_that_works(objects, change):
    suggestion = explain(*objects)["suggestion"]

    assert suggestion["change"].startswith(change)
    assert suggestion["host"] == "a"


def test_a_change_that_does_not_work_is_not_suggested():
    assert explain(node("a", taints=[taint("x"), taint("y")]), pod("p"))["suggestion"] is None


@pytest.mark.parametrize(
    ("spec", "noted"),
    [
        ({"priority": 10}, True),
        ({"priority": 5}, False),
        ({"priority": 10, "preemptionPolicy": "Never"}, False),
    ],
)
def test_notes_preemption_apart_from_the_message(spec, noted):
    report = explain(node("a", "1"), pod("low", on="a", priority=5), pod("p", **spec))

    assert report["message"] == "0/1 nodes are available: 1 Insufficient cpu."
    assert any("Preemption is not modelled" in note for note in report["notes"]) == noted
