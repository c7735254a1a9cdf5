"""Single sign-on, in Chromium, against a provider on loopback."""

import threading

import httpx
import pytest
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from tests.support.provider import CLIENT, SECRET, Provider
from tests.support.server import restow_up

pytestmark = pytest.mark.any_database


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    options = {
        "ISSUER": provider.issuer,
        "CLIENT_ID": CLIENT,
        "CLIENT_SECRET": SECRET,
        "OPERATORS": "platform,sre",
        "VIEWERS": "staff",
    }
    with restow_up(
        tmp_path_factory.mktemp("sso"), **{f"RESTOW_OIDC_{key}": value for key, value in options.items()}
    ) as server:
        yield server


@pytest.fixture
def sign_on(chromium, server, provider):
    def sign_on(subject, **claims):
        provider.claims = {"sub": subject, **claims}
        page = chromium.new_context(base_url=server.url).new_page()
        page.goto("/pipelines/")
        page.get_by_role("link", name="single sign-on").click()
        return page

    return sign_on


def test_the_role_follows_the_groups_at_each_sign_on(sign_on, server):
    for groups, role in ((["staff", "sre"], "operator"), (["staff"], "viewer")):
        page = sign_on("1815", preferred_username="ada", groups=groups)
        expect(page.get_by_role("heading", name="Pipelines", exact=True)).to_be_visible()
        expect(page.locator("header")).to_contain_text(f"Your role is {role}")

    expect(
        sign_on("1815", preferred_username="ada", groups=["guests"]).get_by_text("none of your groups")
    ).to_be_visible()
    assert [each["detail"] for each in server.results("audit/?action=saved&target=user ada")] == [
        "role viewer",
        "role operator",
    ]


def test_a_name_from_the_provider_never_takes_over_an_account(sign_on):
    page = sign_on("other", preferred_username="admin", groups=["staff"])

    expect(page.locator("header summary")).to_contain_text("admin-")
    assert page.goto("/access/").status == 403


def test_an_answer_that_nobody_asked_for_is_refused(server):
    assert (
        httpx.get(f"{server.url}/accounts/sso/callback/?code=a&state=b", trust_env=False).status_code == 403
    )


def arrival(server, path="/accounts/sso/"):
    with httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True) as client:
        response = client.get(path)
        return response.status_code, response.url.path, client.get("/api/v1/steps/").status_code


@pytest.mark.parametrize(
    "fault",
    [
        {"aud": "another"},
        {"aud": "another", "azp": "another"},
        {"iss": "another"},
        {"nonce": "another"},
        {"exp": 1000},
        "signature",
    ],
)
def test_a_token_that_is_not_for_this_sign_on_is_refused(server, provider, monkeypatch, fault):
    provider.claims = {"sub": "1", "groups": ["sre"]} | ({} if fault == "signature" else fault)
    if fault == "signature":
        monkeypatch.setattr(provider, "signer", RSAKey.generate_key(2048))

    assert arrival(server) == (403, "/accounts/sso/callback/", 401)


def test_groups_may_come_from_userinfo_and_the_way_back_stays_on_the_server(server, provider, monkeypatch):
    provider.claims = {"sub": "2"}
    monkeypatch.setattr(provider, "userinfo", {"groups": ["staff"]})

    assert arrival(server, f"/accounts/sso/?next={provider.issuer}/keys") == (200, "/", 200)
