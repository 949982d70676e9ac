import json
import re

import pytest
from playwright.sync_api import expect

from segmentd.core.analysis import VIEWS
from segmentd.core.registry import METHODS
from tests.samples import CAT, CAT_PNG, saved


@pytest.fixture
def execute(browser, client):
    """Sends an operation's untouched form with only an image chosen."""
    page, requested, base = browser.new_page(), [], str(client.base_url)
    page.on("request", lambda request: requested.append(request.url))

    def execute(operation, adjust=None):
        page.goto(f"{base}/docs")
        block = page.locator(f'[id$="-{operation}"]')
        block.locator(".opblock-summary-control").click()
        file = {"name": "cat.png", "mimeType": "image/png", "buffer": CAT_PNG}
        block.locator('[data-property-name="image"] input[type=file]').set_input_files(file)
        if adjust:
            adjust(block)
        page.wait_for_timeout(500)  # Swagger UI takes in its fields after a pause.
        with page.expect_response(re.compile("/v1/")) as reply:
            block.get_by_role("button", name="Execute").click()
        return reply.value, block

    yield execute
    page.close()
    assert all(url.startswith((base, "data:", "blob:")) for url in requested)


@pytest.mark.parametrize("method", METHODS)
def test_the_untouched_form_shows_the_picture(execute, method):
    reply, block = execute(f"segment_{method}")

    assert reply.status == 200, reply.text()
    assert reply.url.endswith("?output=mean.png")
    expect(block.locator(".live-responses-table img")).to_have_js_property("naturalWidth", 451)


@pytest.mark.parametrize(
    "operation", ["submit_job", "upload_image", *(f"analyze_{v}" for v in VIEWS)]
)
def test_the_other_untouched_forms_succeed(execute, operation):
    reply, _ = execute(operation)
    assert reply.ok, reply.text()


def test_a_truth_can_be_attached_and_k_set_to_auto(execute, client):
    def adjust(block):
        block.locator('[data-property-name="k"] input[type=text]').fill("auto")
        truths = block.locator('[data-property-name="truth"]')
        truths.get_by_role("button").click()
        file = {"name": "t.png", "mimeType": "image/png", "buffer": saved(CAT[..., 0] > 150)}
        truths.locator("input[type=file]").set_input_files(file)

    reply, _ = execute("segment_kmeans", adjust)

    job = client.get(reply.headers["location"]).json()
    assert "k_curve" in job["details"]
    assert job["metrics"]["best_segment_accuracy"] > 0.5


def test_every_reference_in_the_openapi_document_resolves(client):
    document = client.get("/openapi.json").json()
    named = set(re.findall(r"#/components/schemas/([^\"]+)", json.dumps(document)))
    assert "Problem" in named
    assert named <= set(document["components"]["schemas"])
