"""Each part is killed with SIGKILL in mid-run: as compose runs them, and as `restow up` does."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from restow.domains.kubernetes.synthetic import as_list
from tests.support.builders import controller, node, pod
from tests.support.compose import SECRETS, compose_config, composed
from tests.support.programs import RESTOW, running, wait_for
from tests.support.server import restow_up

NODES, PODS = 100, 4000
FAULTS = [("compose", part) for part in ("worker", "web", "broker", "database")] + [
    ("up", "celery"),
    ("up", "gunicorn"),
]


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    with composed(tmp_path_factory.mktemp("compose"), RESTOW_LEASE_SECONDS="4") as server:
        yield server


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with restow_up(
        tmp_path_factory.mktemp("up"), RESTOW_LEASE_SECONDS="4", DATABASE_URL="", REDIS_URL=""
    ) as server:
        yield server


def read(server, path):
    def answered():
        with suppress(httpx.TransportError):
            return (
                response := server.api.get(path)
            ).status_code != 503 and response.raise_for_status().json()

    return wait_for(answered)


def ended(server, started):
    path = f"runs/{started.raise_for_status().json()['id']}/"
    return wait_for(lambda: (run := read(server, path))["finished"] and run, 120, 0.1)


def everything(server, path):
    page = read(server, f"{path}&limit=1000")
    rows = page["results"]
    while page["next"]:
        rows += (page := read(server, page["next"]))["results"]
    return rows


def big_cluster():
    return json.dumps(as_list([*(node(f"n{n}", "64", "1Ti") for n in range(NODES)), controller("web", PODS)]))


@pytest.mark.parametrize(("setting", "part"), FAULTS)
def test_every_run_ends_and_nothing_is_lost_or_doubled(request, setting, part):
    server, seen = request.getfixturevalue(setting), set()

    def kill():
        if setting == "up":
            server.kill(part)
        else:
            server.parts[part].kill()
            server.parts[part].start()

    def taken(started):
        return wait_for(lambda: read(server, f"runs/{started.json()['id']}/")["attempt"], pause=0.005)

    def imported():
        cluster = read(server, f"clusters/{part}/")
        seen.add((cluster["hosts"], cluster["workloads"]))
        return cluster["hosts"]

    server.load(part)
    taken(importing := server.api.post(f"clusters/{part}/import/", content=big_cluster()))
    kill()
    wait_for(imported)
    assert (ended(server, importing)["state"], seen - {(0, 0)}) == ("succeeded", {(NODES, PODS)})

    placing = server.api.post("runs/", json={"kind": "placement", "cluster": part})
    wait_for(lambda: server.results(f"decisions/?cluster={part}&host=n1"))
    kill()
    assert ended(server, placing)["result"] == {"placed": PODS, "pending": 0, "failed": 0}
    decisions = everything(server, f"decisions/?cluster={part}")
    decided = {each["workload"]: each["host"] for each in decisions}
    assert len(decisions) == PODS
    assert decided == {
        each["name"]: each["host"] for each in everything(server, f"clusters/{part}/workloads/?")
    }

    hosts = [f"n{n}" for n in range(20)]
    plan = ended(
        server,
        server.api.post("runs/", json={"kind": "drain", "cluster": part, "question": {"hosts": hosts}}),
    )
    taken(evicting := server.api.post(f"runs/{plan['id']}/approve/"))
    kill()
    assert ended(server, evicting)["state"] == "succeeded"
    evicted = Counter(
        each["workload"] for each in everything(server, f"evictions/?cluster={part}&outcome=evicted")
    )
    assert evicted == {name: 1 for name, host in decided.items() if host in hosts}
    assert server.metrics()[("restow_evictions_total", *sorted((part, "evicted")))] == len(evicted)
    assert not {each["host"] for each in everything(server, f"clusters/{part}/workloads/?")} & set(hosts)


def test_a_task_that_is_delivered_again_does_nothing(compose):
    compose.load("twice", big_cluster().encode())
    started = compose.api.post("runs/", json={"kind": "placement", "cluster": "twice"})
    send = (
        f"from apps.runs.services import _send; [_send(n) for n in [*range({started.json()['id']} + 1)] * 2]"
    )

    compose.command("manage", "shell", "-c", send)

    ended(compose, started)
    assert (
        ended(compose, compose.api.post("runs/", json={"kind": "placement", "cluster": "twice"}))["result"][
            "placed"
        ]
        == 0
    )
    assert [each["attempt"] for each in compose.results("runs/?cluster=twice")] == [1, 1, 1]
    assert len(everything(compose, "decisions/?cluster=twice")) == PODS


def test_a_process_that_hangs_in_a_transaction_loses_its_lock(compose, tmp_path):
    compose.load("held", node("n"))
    hang = """
from apps.clusters import services, store
with store.writing(services.find_cluster("held")):
    print("locked", flush=True)
    __import__("time").sleep(300)
"""
    with running([RESTOW, "manage", "shell", "-c", hang], log := tmp_path / "log", env=compose.environment):
        wait_for(lambda: "locked" in log.read_text())

        assert compose.api.post("clusters/held/place/", json=pod("p"), timeout=30).status_code == 201


@pytest.mark.parametrize(
    ("part", "status", "said", "waiting"),
    [
        ("worker", 200, "No worker is running", "no worker is running"),
        ("broker", 503, "The broker does not answer", "the broker does not answer"),
        ("tick", 200, "The periodic tick is not running", None),
        ("database", 503, "The database does not answer", None),
    ],
)
def test_readyz_the_dashboard_and_a_run_say_what_is_down(compose, part, status, said, waiting):
    compose.load(cluster := f"without-{part}", node("n"))
    browser = compose.browser()
    compose.parts[part].kill()
    try:
        wait_for(lambda: compose.health()[part] == "down")
        assert browser.get("/readyz").status_code == status
        assert said in browser.get("/").text
        started = compose.api.post("runs/", json={"kind": "placement", "cluster": cluster})
        assert started.status_code == (503 if part == "database" else 202)
        if waiting:
            assert started.json()["waiting"] == waiting
            assert waiting in browser.get(f"/runs/{started.json()['id']}/").text
    finally:
        compose.parts[part].start()

    wait_for(lambda: set(compose.health().values()) == {"ok"})
    assert said not in browser.get("/").text
    assert part == "database" or ended(compose, started)["state"] == "succeeded"


@pytest.mark.parametrize("setting", ["compose", "up"])
def test_sixteen_clients_and_four_workers_never_overfill_a_host(tmp_path, setting):
    old = [pod(f"old-{n}-{m}", "9", on=f"n{n}") for n in range(40) for m in range(10)]
    embedded = {"DATABASE_URL": "", "REDIS_URL": ""}
    with (
        composed(tmp_path, workers=4)
        if setting == "compose"
        else restow_up(tmp_path, "--workers", 4, **embedded) as server
    ):
        server.load(
            "c",
            as_list([*(node(f"n{n}", "100") for n in range(40)), *old, controller("web", 2000, cpu="500m")]),
        )

        def client(number):
            runs = (
                [server.api.post("runs/", json={"kind": "placement", "cluster": "c"})]
                if number % 4 == 0
                else []
            )
            calls = [
                server.api.post("clusters/c/place/", json=pod(f"p{number}-{n}", "500m")) for n in range(25)
            ]
            return [each.status_code for each in calls], [ended(server, each)["state"] for each in runs]

        with ThreadPoolExecutor(16) as pool:
            outcomes = Counter(
                each for statuses, states in pool.map(client, range(16)) for each in (*statuses, *states)
            )

        assert outcomes == {201: 400, "succeeded": 4}
        assert {host["requested"]["cpu"] for host in server.results("clusters/c/hosts/")} == {"100"}
        placed = [each["workload"] for each in everything(server, "decisions/?outcome=placed")]
        assert len(placed) == len(set(placed)) == 800


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_secret(missing):
    refused = compose_config({key: value for key, value in SECRETS.items() if key != missing})

    assert (refused.returncode, f"set {missing}" in refused.stderr) == (1, True)
