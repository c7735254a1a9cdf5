import os

import pytest
from hypothesis import settings

from restow.runtime import registry
from tests.support.control_plane import control_plane

pytest_plugins = ["tests.support.browser"]
settings.register_profile("restow", deadline=None, database=None, derandomize=bool(os.environ.get("CI")))
settings.load_profile("restow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("RESTOW_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where no test may be: {report.longrepr}"
    return report


@pytest.fixture
def install(monkeypatch):
    """Adds steps to the catalogue for one test."""
    installed = list(registry.steps())
    monkeypatch.setattr(registry, "steps", lambda: installed)
    return lambda *steps: installed.extend(steps)


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane
