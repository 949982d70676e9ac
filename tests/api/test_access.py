import re

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.batches import send
from tests.samples import CAT_PNG, finished, post, refusal
from tests.servers import Server, require

SLIC = {"method": "slic"}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"])
def test_loopback_names_are_answered(client, host):
    assert client.get("/v1/methods", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "[", ""])
def test_other_names_are_refused(client, host):
    assert "SEGMENTD_ALLOWED_HOSTS" in refusal(
        client.get("/v1/methods", headers={"host": host}), 400
    )


def test_other_sites_pages_are_refused(client):
    for origin in "https://example.com", "null":
        assert "Origin" in refusal(client.get("/v1/methods", headers={"origin": origin}), 403)
    assert client.get("/v1/methods", headers={"origin": str(client.base_url)}).status_code == 200


def test_cors_is_off_by_default(client):
    asking = {"origin": "https://app.example", "access-control-request-method": "POST"}
    assert "access-control-allow-origin" not in client.options("/v1/jobs", headers=asking).headers


def test_listed_names_and_origins_are_answered(start):
    hosts = "segments.example, other.example"
    client = start(allowed_hosts=hosts, cors_origins="https://App.example/").client
    assert client.get("/healthz", headers={"host": "other.example:81"}).status_code == 200
    assert client.get("/v1/methods", headers={"origin": "https://app.example"}).status_code == 200
    refusal(client.get("/v1/methods", headers={"origin": "https://app.example.com"}), 403)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"api_keys": "first-key,second-key", "cors_origins": "https://app.example"}
    with Server(tmp_path_factory.mktemp("keyed"), interactive_workers=1, **settings) as server:
        yield server.ready()


def holder(server, key):
    headers = {"authorization": f"Bearer {key}"}
    return httpx.Client(base_url=server.client.base_url, headers=headers, timeout=300)


def test_a_key_is_needed_for_all_but_health_docs_and_the_playground(keyed):
    for path in "/", "/docs", "/openapi.json", "/healthz", "/readyz":
        assert keyed.client.get(path).status_code == 200
    for client in keyed.client, holder(keyed, "wrong-key"):
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method in operations if path not in ("/healthz", "/readyz") else ():
                assert "Bearer" in refusal(client.request(method, path), 401)


def test_a_key_sees_only_its_own_and_reaches_no_log(keyed):
    first, second = holder(keyed, "first-key"), holder(keyed, "second-key")
    same_key = {"idempotency-key": "1"}
    job = post(first, "slic").headers["location"]
    image = first.post("/v1/images", files={"image": CAT_PNG}).json()["id"]
    batch = finished(first, send(first, SLIC, image_id=image, headers=same_key))
    url, inner = f"/v1/batches/{batch['id']}", first.get(batch["jobs"]).json()["jobs"][0]["id"]

    for path in job, f"{job}/mean.png", url, batch["jobs"], f"/v1/jobs/{inner}":
        refusal(second.get(path), 404)
        assert first.get(path).status_code == 200
    for response in (
        *map(second.get, batch["outputs"].values()),
        *map(second.post, [f"{job}/cancel", f"{url}/cancel", f"{url}/retry"]),
        *map(second.delete, [job, url, f"/v1/images/{image}"]),
        post(second, "slic", None, image_id=image),
        send(second, SLIC, image_id=image, headers=same_key),
    ):
        refusal(response, 404)
    assert (
        second.get("/v1/jobs").json()["jobs"] == second.get("/v1/batches").json()["batches"] == []
    )

    first.get("/v1/jobs/first-key?api_key=first-key")
    stored = b"".join(path.read_bytes() for path in keyed.data_dir.rglob("*.aof"))
    assert stored
    assert b"first-key" not in stored + keyed.log.encode()


def test_a_listed_origin_may_send_a_key_and_read_the_replys_headers(keyed):
    origin = {"origin": "https://app.example"}
    asking = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
    }
    assert keyed.client.options("/v1/jobs", headers=origin | asking).status_code == 200
    headers = holder(keyed, "first-key").get("/v1/jobs", headers=origin).headers
    assert headers["access-control-allow-origin"] == origin["origin"]
    assert "Location" in headers["access-control-expose-headers"]


def test_swaggers_authorize_button_sends_the_key(keyed):
    program = require("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(f"{keyed.client.base_url}/docs")
        page.get_by_role("button", name="Authorize").first.click()
        page.locator(".auth-container input").fill("second-key")
        page.locator(".auth-container button.authorize").click()
        page.locator(".auth-container button.btn-done").click()
        block = page.locator('[id$="-list_jobs"]')
        block.locator(".opblock-summary-control").click()
        with page.expect_response(re.compile("/v1/jobs")) as reply:
            block.get_by_role("button", name="Execute").click()
        assert reply.value.status == 200


def test_swaggers_batch_form_works_with_only_an_image_added(client):
    program = require("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(f"{client.base_url}/docs")
        block = page.locator('[id$="-submit_batch"]')
        block.locator(".opblock-summary-control").click()
        images = block.locator('[data-property-name="image"]')
        images.get_by_role("button", name="Add").click()
        file = {"name": "cat.png", "mimeType": "image/png", "buffer": CAT_PNG}
        images.locator("input[type=file]").last.set_input_files(file)
        page.wait_for_timeout(500)  # Swagger UI takes in its fields after a pause.
        with page.expect_response(re.compile("/v1/batches")) as reply:
            block.get_by_role("button", name="Execute").click()
        assert reply.value.json()["total"] == 4
        client.delete(reply.value.headers["location"])
