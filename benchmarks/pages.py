"""How long the server takes for each page, with 5,000 hosts, 100,000 workloads and 1,000,000 decisions.

    python -m benchmarks.pages

One run really places 2,000 pods. Its rows are then copied, under other workloads' names and earlier times.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from restow.domains.kubernetes.synthetic import SyntheticCluster, as_list
from tests.support.builders import pod
from tests.support.pages import every_page
from tests.support.server import Server, restow_up

PLACED = 2000
MULTIPLY = """
from datetime import timedelta
from django.db import connection
from apps.descheduling.models import Eviction
from apps.placement.models import Decision

for model, total in ((Decision, {decisions}), (Eviction, {evictions})):
    count, last = model.objects.count(), model.objects.first()
    columns = [f'"{{field.column}}"' for field in model._meta.concrete_fields if not field.primary_key]
    values = ", ".join({{'"created"': "%s", '"workload"': "workload || %s"}}.get(each, each) for each in columns)
    statement = f"INSERT INTO {{model._meta.db_table}} ({{', '.join(columns)}}) SELECT {{values}} FROM {{model._meta.db_table}} WHERE id <= %s"
    with connection.cursor() as cursor:
        for copy in range(-(-total // count) - 1, 0, -1):
            created = connection.ops.adapt_datetimefield_value(last.created - timedelta(hours=copy))
            cursor.execute(statement, [f"-{{copy}}", created, last.pk])
    print(model.objects.count(), model._meta.verbose_name_plural)
"""


def fill(server: Server, options: argparse.Namespace) -> dict[str, str]:
    made, api = SyntheticCluster(options.nodes, options.workloads - PLACED), server.api
    pending = [*made.pending(PLACED - 1), pod("too-big", "999")]
    server.load("big", json.dumps(as_list(made.objects + pending)).encode())
    api.put(
        "knowledge/load/",
        json={"rows": [{"host": each["metadata"]["name"], "cpu": 0.5} for each in made.nodes]},
    )
    low = {
        "name": "LowNodeUtilization",
        "params": {"thresholds": {"cpu": 60}, "targetThresholds": {"cpu": 85}},
    }
    api.post("pipelines/", json={"name": "relieve", "detectors": [low], "limits": {"total": 1000}})
    for body in (
        {"kind": "compare", "question": {"pipelines": ["spread", "pack"]}},
        {"kind": "capacity", "question": {"workloads": ["too-big"]}},
        {"kind": "drain", "question": {"hosts": [each["metadata"]["name"] for each in made.nodes[:50]]}},
        {"kind": "placement"},
        {"kind": "descheduling", "pipeline": "relieve"},
    ):
        assert server.finish(api.post("runs/", json=body | {"cluster": "big"}), 900)["state"] == "succeeded"
    pages = every_page(lambda path: api.get(path).json(), "big", "default-scheduler", "relieve", "load")
    print(api.get("clusters/big/").json()["workloads"], "workloads")
    print(server.command("manage", "shell", "-v0", "-c", MULTIPLY.format(**vars(options))), end="")
    searches = ("host=node-0007", "workload=none", "step=NodePorts", "step=TaintToleration", "pipeline=none")
    searches += (
        "cluster=big&outcome=failed",
        "until=2020-01-01T00:00Z",
        "since=2020-01-01T00:00Z&cluster=big",
        "since=2020-01-01T00:00Z&outcome=failed",
        "host=node-0007&cluster=big&outcome=placed",
    )
    pages |= {
        f"{kind}?{query}": f"/{kind}/?{query}" for kind in ("decisions", "evictions") for query in searches
    }
    return pages | {
        "why-not": f"{pages['decision']}why-not/?host=node-0007",
        "search workloads": "/search/?q=a",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (
        ("nodes", 5000),
        ("workloads", 100_000),
        ("decisions", 1_000_000),
        ("evictions", 50_000),
    ):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, restow_up(Path(scratch)) as server:
        pages = fill(server, options)
        browser = server.browser()
        for name, path in pages.items():
            times = []
            for _ in range(6):
                start = time.perf_counter()
                browser.get(path).raise_for_status()
                times.append(1000 * (time.perf_counter() - start))
            print(f"{name:52} median {statistics.median(times[1:]):5.0f} ms, first {times[0]:5.0f} ms")


if __name__ == "__main__":
    main()
