"""Metrics, logs and the webhook."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from restow.domains.kubernetes.synthetic import as_list
from tests.support.builders import node, pod
from tests.support.programs import wait_for
from tests.support.server import restow_up

SECRET = f"whsec_{base64.b64encode(bytes(range(32))).decode()}"
LIMITED = {
    "name": "calm",
    "filters": [{"name": "MetricLimit", "params": {"knowledge": "load", "column": "cpu", "max": 1}}],
}


@pytest.fixture
def hook():
    """Its address, and each delivery's id and verified event. It fails the first."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            calls.append((self.headers["webhook-id"], Webhook(SECRET).verify(body, dict(self.headers))))
            self.send_response(204 if calls[1:] else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{receiver.server_port}/", calls
        receiver.shutdown()


def test_finished_runs_and_lost_readiness_reach_the_webhook_and_the_log(tmp_path, hook):
    url, calls = hook
    with restow_up(tmp_path, RESTOW_WEBHOOK_URL=url, RESTOW_WEBHOOK_SECRET=SECRET) as server:
        server.api.put("knowledge/load/", json={"rows": [{"host": "n", "cpu": 0.1}]})
        server.api.post("pipelines/", json=LIMITED).raise_for_status()
        server.load("c", as_list([node("n"), pod("p")]))
        wait_for(lambda: calls)
        server.api.delete("knowledge/load/")
        wait_for(lambda: len(calls) == 3)
        wait_for(lambda: not server.metrics()[("restow_webhook_backlog",)])

    events = {event["type"]: event["data"] for _, event in calls}
    assert calls[0] in calls[1:]
    assert (events["run.finished"]["kind"], events["run.finished"]["state"]) == ("import", "succeeded")
    assert "knowledge 'load' is missing" in events["pipeline.unready"]["conditions"][0]["message"]
    logged = [json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")]
    assert [(each["level"], each["cluster"], each["state"]) for each in logged if "run" in each] == [
        ("INFO", "c", "succeeded")
    ]


def test_metrics_show_what_the_workers_did(server):
    server.api.post("pipelines/", json=LIMITED | {"name": "unmeasured"})
    server.api.post("pipelines/", json={"name": "timed", "filters": [{"name": "NodeResourcesFit"}]})
    server.load("metered", as_list([node("n"), pod("a"), pod("b"), pod("wide", "9")]))
    server.finish(
        server.api.post("runs/", json={"kind": "placement", "cluster": "metered", "pipeline": "timed"})
    )

    metrics = server.metrics()

    assert [metrics["restow_decisions_total", "metered", outcome] for outcome in ("placed", "pending")] == [
        2,
        1,
    ]
    assert metrics["restow_step_seconds_count", "NodeResourcesFit", "filter", "timed"] >= 3
    assert metrics["restow_step_seconds_sum", "NodeResourcesFit", "filter", "timed"] > 0
    assert [metrics["restow_pipeline_ready", name] for name in ("timed", "unmeasured")] == [1, 0]
    assert metrics["restow_queue_depth", "demo", "research"] == len(
        server.api.get("clusters/demo/queues/research/pending/").json()["items"]
    )
