import pytest

from restow.framework import InputError
from tests.support.builders import cluster_of, placer_on


def record(kind, name, **resources):
    return {"kind": kind, "name": name, "resources": resources}


def test_places_by_named_resources_with_exact_sums():
    hosts = [record("Host", "plain", cpu=9), record("Host", "gpu", cpu=0.3, gpu=4)]
    cluster = cluster_of(*hosts, *(record("Workload", f"w{n}", cpu=0.1, gpu=1) for n in range(4)))
    placer = placer_on(cluster, domain="generic", filters=["ResourceFit"], weighers=["ResourceFit"])

    reports = [placer.place(workload)[1] for workload in cluster.pending()]

    assert [report["host"] for report in reports] == ["gpu", "gpu", "gpu", None]
    assert reports[-1]["message"] == "0/2 hosts are available: 1 Insufficient cpu, 1 Insufficient gpu."


def test_a_misspelt_field_is_refused():
    with pytest.raises(InputError, match=r"Host a: .*unknown field `resource`"):
        cluster_of({"kind": "Host", "name": "a", "resource": {}})
