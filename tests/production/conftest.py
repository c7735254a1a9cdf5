import pytest

from tests.support.compose import composed
from tests.support.server import restow_up


@pytest.fixture(scope="package")
def compose(tmp_path_factory):
    with composed(tmp_path_factory.mktemp("compose"), RESTOW_LEASE_SECONDS="4") as server:
        yield server


@pytest.fixture(scope="package")
def up(tmp_path_factory):
    with restow_up(
        tmp_path_factory.mktemp("up"), RESTOW_LEASE_SECONDS="4", DATABASE_URL="", REDIS_URL=""
    ) as server:
        yield server
