import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program
from tests.support.server import PASSWORD, restow_up

expect.set_options(timeout=30_000)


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
def log_in(chromium, server):
    """Opens a browser and logs in. The test fails on a console error, or on a request that leaves the server."""
    contexts, faults = [], []

    def log_in(user="admin", password=PASSWORD, **options):
        contexts.append(
            chromium.new_context(
                base_url=server.url, **{"viewport": {"width": 1280, "height": 900}, **options}
            )
        )
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda sent: sent.url.startswith((server.url, "data:", "blob:")) or faults.append(sent.url),
        )
        page.on(
            "dialog",
            lambda dialog: faults.append(dialog.message) if dialog.type == "alert" else dialog.accept(),
        )
        page.goto("/")
        page.get_by_label("Username").fill(user)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        return page

    yield log_in
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(log_in):
    return log_in()
