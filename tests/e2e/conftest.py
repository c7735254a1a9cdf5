import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import program
from tests.support.server import PASSWORD, restow_up


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with restow_up(tmp_path_factory.mktemp("server"), "--demo") as server:
        yield server


@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("RESTOW_TEST_CHROMIUM") or program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(chromium, server):
    """Logged in as admin. The test fails on a script error, or on a request that leaves the server."""
    context = chromium.new_context(base_url=server.url, viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith((server.url, "data:", "blob:")) or faults.append(request.url),
    )
    page.goto("/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    yield page
    context.close()
    assert not faults
