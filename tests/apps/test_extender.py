import base64
import json

import pytest
from django.test import Client

from apps.accounts.models import Token
from apps.clusters.models import Cluster
from apps.live.models import Link
from apps.placement.models import Decision
from apps.placement.replay import replay
from restow.domains.kubernetes.steps.node_resources_fit import NodeResourcesFit
from tests.support.builders import node, pod, taint

NAMES = ["large", "medium", "new", "small", "tainted", "tiny"]


@pytest.fixture(autouse=True)
def cluster(api):
    sizes = {"tiny": "1", "small": "4", "medium": "8", "large": "64", "unasked": "99"}
    api.load(*(node(name, cpu) for name, cpu in sizes.items()), node("tainted", taints=[taint("x")]))


def call(verb, role="scheduler", path="c/default-scheduler", secret=None, **scope):
    secret = secret or Token.issue("t", role, **{"pipeline": "default-scheduler"} | scope)
    body = {"Pod": pod("p", "2", meta={"creationTimestamp": None}), "Nodes": None, "NodeNames": NAMES}
    headers = {"Authorization": f"Basic {base64.b64encode(f'x:{secret}'.encode()).decode()}"}
    return Client(enforce_csrf_checks=True).post(
        f"/extender/{path}/{verb}", json.dumps(body), "application/json", headers=headers
    )


def test_filter_tells_what_preemption_could_cure_and_stores_a_decision_that_replays(api):
    reply = call("filter").json()

    assert (reply["NodeNames"], reply["FailedNodes"]) == (
        ["large", "medium", "small"],
        {"tiny": "Insufficient cpu"},
    )
    assert sorted(reply["FailedAndUnresolvableNodes"]) == ["new", "tainted"]
    decision = Decision.objects.get()
    assert (decision.host, replay(decision, decision.revision).reproduced) == ("large", True)
    assert api.read("clusters/c/")["workloads"] == 0


def test_prioritize_gives_whole_scores_of_which_only_the_best_is_ten():
    scores = {each["Host"]: each["Score"] for each in call("prioritize").json()}

    assert scores == dict.fromkeys(NAMES, 0) | {"large": 10, "medium": 5}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"secret": "wrong"}, 401),
        ({"role": "admin"}, 403),
        ({"pipeline": "other"}, 403),
        ({"cluster": "other"}, 403),
    ],
)
def test_it_serves_only_a_scheduler_token_for_this_pipeline_and_cluster(options, status):
    assert call("filter", **options).status_code == status


@pytest.mark.parametrize("fault", ["filter", "cluster", "stale"])
def test_any_fault_refuses_every_node_with_200(monkeypatch, fault):
    if fault == "filter":
        monkeypatch.setattr(NodeResourcesFit, "objections", lambda *_: 1 / 0)
    if fault == "stale":
        Cluster.objects.update(live=True)
        Link.objects.create(cluster=Cluster.objects.get(), address={})

    response = call("filter", path=f"{'absent' if fault == 'cluster' else 'c'}/default-scheduler")

    reply = response.json()
    assert (response.status_code, reply["Error"], reply["NodeNames"]) == (200, "", [])
    assert list(reply["FailedAndUnresolvableNodes"]) == NAMES
    assert fault in reply["FailedAndUnresolvableNodes"]["large"]
