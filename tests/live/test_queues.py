from tests.support.builders import controller, node, pod
from tests.support.control_plane import address_of
from tests.support.kubelet import kubelet
from tests.support.programs import wait_for
from tests.support.queues import LABEL, flavor, queue


def job(name, pods, completions):
    fields = {"parallelism": pods, "completions": completions, "selector": None}
    made = controller(name, kind="Job", cpu="2", fields=fields, schedulerName="restow", restartPolicy="Never")
    return made | {"metadata": {"name": name, "namespace": "default", "labels": {LABEL: "q"}}}


def test_real_jobs_are_bound_whole_on_their_flavor_and_free_their_quota_when_they_complete(live, plane):
    plane.create_all([node("batch", "7", labels={"pool": "batch"}), node("other", "64")])
    live.connect("schedule")
    settings = [
        flavor(nodeLabels={"pool": "batch"}),
        *queue("q", flavors={"default": {"cpu": 99, "memory": "9Gi"}}),
    ]
    live.server.finish(live.api.post(f"{live.path}import/", json=settings))

    def running():
        return plane.list("Pod", fieldSelector="status.phase=Running")

    def complete(pods):
        for each in pods:
            plane.patch(f"{address_of(each)}/status", {"status": {"phase": "Succeeded"}})

    def pending():
        return [
            (each["metadata"]["name"], each["message"])
            for each in live.api.get(f"{live.path}queues/q/pending/").json()["items"]
        ]

    with plane.controllers(), kubelet(plane):
        plane.create(job("first", 2, 3))
        wait_for(lambda: len(running()) == 2)
        plane.create(job("second", 2, 2))
        wait_for(lambda: pending() and "1 of its 2 pods find a host" in pending()[0][1])
        plane.create(pod("small", schedulerName="restow", labels={LABEL: "q"}))
        wait_for(lambda: len(running()) == 3)
        assert not any(host for name, host in live.real_hosts().items() if "second" in name)

        complete(running()[:1])
        wait_for(lambda: len(running()) == 3)  # the Job's third pod, within its quota
        complete(running())
        wait_for(lambda: [each["metadata"]["name"][:6] for each in running()] == ["second"] * 2)
        wait_for(lambda: live.api.get(f"{live.path}queues/q/").json()["quotas"][0]["used"] == "4")

    assert set(live.real_hosts().values()) == {"batch"}
