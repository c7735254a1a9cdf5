import json

from playwright.sync_api import expect

from tests.support.builders import controller, dumped, node, taint


def upload(page, cluster, *objects):
    page.goto("/upload/")
    page.get_by_label("Cluster name").fill(cluster)
    files = [
        {"name": f"{n}.json", "mimeType": "text/plain", "buffer": json.dumps(each).encode()}
        for n, each in enumerate(objects)
    ]
    page.get_by_label("Files").set_input_files(files)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("status")).to_contain_text("succeeded", timeout=60_000)


def test_from_upload_to_the_scores_of_a_decision(page):
    upload(
        page,
        "lab",
        dumped(node("big", "16"), node("small"), node("off", taints=[taint("x")])),
        controller("web", 5),
    )
    page.get_by_role("link", name="lab", exact=True).click()
    page.get_by_role("button", name="Place pending workloads").click()
    page.get_by_role("link", name="default/web-").first.click()

    expect(page.locator("#verdict")).to_contain_text(
        "went to big, 1 point ahead of small; NodeResourcesFit decided it"
    )
    expect(page.locator("#funnel tr", has_text="TaintToleration")).to_contain_text(
        "1 node(s) had untolerated"
    )
    expect(page.locator("[data-chart] .legendtext", has_text="NodeResourcesFit")).to_be_visible()
    expect(page.locator("#score-table tbody tr").first).to_contain_text("99")


def test_a_pipeline_shows_why_a_step_is_not_ready(page, server):
    score = {"name": "MetricScore", "params": {"knowledge": "absent", "column": "cpu"}}
    server.api.post("pipelines/", json={"name": "hungry", "weighers": [score]}).raise_for_status()

    page.goto("/pipelines/hungry/")

    expect(page.get_by_text("knowledge 'absent' is missing")).to_be_visible()


def test_the_api_reference_loads(page):
    page.goto("/api/docs/")

    expect(page.get_by_text("/api/v1/pipelines/import/")).to_be_visible()
