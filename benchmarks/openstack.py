"""A whole external-scheduler call, stored, beside Nova's default filters and weighers in its own process.

python -m benchmarks.openstack [--hosts 1000]
"""

import argparse
import http.client
import json
import random
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import msgspec

from restow.domains.openstack.nova.synthetic import synthetic_cloud
from tests.support.openstack import ask_nova
from tests.support.server import restow_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hosts", type=int, default=1000)
    count, draws = parser.parse_args().hosts, random.Random(1)
    records = json.loads(msgspec.json.encode(synthetic_cloud(count, 15 * count)))
    servers, hosts = (
        [each["name"] for each in records if each["kind"] == kind] for kind in ("Server", "Hypervisor")
    )
    requests = [
        {
            "name": str(uuid.uuid4()),
            "project": f"project-{number}",
            "extra_specs": {"capabilities:hypervisor_type": "QEMU", "trait:HW_CPU_X86_AVX2": "required"},
            "image": {"img_hv_type": "kvm", "hw_architecture": "x86_64"},
            "group": {"policy": "anti-affinity", "members": draws.sample(servers, 3), "_rules": {}}
            if number % 2
            else None,
        }
        for number in range(6)
    ]
    answers = ask_nova(records, requests, timed=True)
    theirs, times = statistics.median(each["seconds"] for each in answers), []
    with tempfile.TemporaryDirectory() as name, restow_up(Path(name)) as server:
        server.load("cloud", records, domain="nova")
        token = server.command(
            "token", "create", "nova", "--role", "scheduler", "--pipeline", "default-nova"
        ).strip()
        for number in range(600):
            draws.shuffle(hosts)
            offered = [{"host": host, "hypervisor_hostname": f"{host}.cloud.example"} for host in hosts]
            weights = {host: 3 * draws.random() for host in hosts}
            body = json.dumps(
                {"spec": answers[number % 6]["spec"], "hosts": offered, "weights": weights}
            ).encode()
            start = time.perf_counter()
            connection = http.client.HTTPConnection(
                "127.0.0.1", server.port
            )  # as the callers do, each time anew
            connection.request(
                "POST", "/scheduler/nova/external?cluster=cloud", body, {"Authorization": f"Bearer {token}"}
            )
            reply = connection.getresponse().read()
            times.append(time.perf_counter() - start)
            connection.close()
            assert len(json.loads(reply)["hosts"]) > count / 2
    ours = statistics.median(times)
    print(f"Nova, in process {theirs * 1000:6.1f} ms")
    print(
        f"Restow, by HTTP  {ours * 1000:6.1f} ms, p99 {sorted(times)[-6] * 1000:.1f} ms: {theirs / ours:.1f} times as fast"
    )


if __name__ == "__main__":
    main()
