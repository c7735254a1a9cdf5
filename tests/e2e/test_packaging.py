"""The wheel works away from the checkout, and finds steps in other packages."""

import json
import re
import subprocess
import sys
import sysconfig
import venv

import httpx
import pytest

from tests.support.builders import node, pod
from tests.support.programs import ROOT
from tests.support.server import restow_up

pytestmark = pytest.mark.any_database


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `restow` of an environment with our wheel, the documented plugin, and this one's libraries."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "env")
    guide = (ROOT / "docs/writing-a-step.md").read_text()
    (folder / "plugin").mkdir()
    for language, name in (("python", "restow_headroom.py"), ("toml", "pyproject.toml")):
        (folder / "plugin" / name).write_text(re.search(f"```{language}\n(.*?)```", guide, re.S)[1])
    pip = [sys.executable, "-m", "pip", "--quiet"]
    wheels = [
        *pip,
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--wheel-dir",
        folder,
        ROOT,
        folder / "plugin",
    ]
    subprocess.run(wheels, check=True)
    subprocess.run(
        [*pip, "--python", folder / "env", "install", "--no-deps", *folder.glob("*.whl")], check=True
    )
    [site] = (folder / "env").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return str(folder / "env/bin/restow")


def test_an_installed_wheel_serves_pages_and_another_packages_step(installed, tmp_path):
    pipeline = {"name": "roomy", "filters": [{"name": "MemoryHeadroom", "params": {"sparePercent": 50}}]}
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    objects = [node("a", memory="3Gi"), node("b", memory="4Gi"), pod("p", memory="2Gi")]

    with restow_up(tmp_path, restow=installed) as server:
        assert str(ROOT) not in server.command("manage", "findstatic", "site.css")
        for path in ("/accounts/login/", "/static/site.css", "/static/plotly/plotly.min.js"):
            assert httpx.get(server.url + path, trust_env=False).status_code == 200
        assert "MemoryHeadroom" in server.api.get("steps/").text
        assert "MemoryHeadroom" in server.command("pipeline", "steps")
        server.api.post("pipelines/", json=pipeline).raise_for_status()
        server.load("c", objects)
        run = server.finish(
            server.api.post("runs/", json={"kind": "placement", "cluster": "c", "pipeline": "roomy"})
        )

        assert server.api.get(f"decisions/?run={run['id']}").json()["results"][0]["host"] == "b"
        (tmp_path / "cluster.json").write_text(json.dumps(objects))
        assert "goes to b" in server.command("explain", "-f", "../cluster.json", "-p", "../pipeline.json")
