import pytest

from tests.support.server import restow_up


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with restow_up(tmp_path_factory.mktemp("server"), "--demo") as server:
        yield server
