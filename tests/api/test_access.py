import pytest

from tests.samples import CAT_PNG, post, refusal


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


def test_listed_names_are_answered(start):
    client = start(allowed_hosts="segments.example, other.example").client
    assert client.get("/healthz", headers={"host": "other.example:81"}).status_code == 200


def test_a_key_is_needed_and_sees_only_its_own(start):
    server = start(api_keys="first-key,second-key").ready()
    client = server.client
    assert client.get("/docs").status_code == client.get("/healthz").status_code == 200
    assert "Bearer" in refusal(post(client, "slic"), 401)
    client.headers["authorization"] = "Bearer wrong-key"
    assert "Bearer" in refusal(post(client, "slic"), 401)

    client.headers["authorization"] = "Bearer first-key"
    job = post(client, "slic").headers["location"]
    image = client.post("/v1/images", files={"image": CAT_PNG}).json()["id"]
    assert client.get(f"{job}/mean.png").status_code == 200

    client.headers["authorization"] = "Bearer second-key"
    refusal(client.get(job), 404)
    refusal(client.get(f"{job}/mean.png"), 404)
    refusal(post(client, "slic", None, image_id=image), 404)
    refusal(client.delete(f"/v1/images/{image}"), 404)
    stored = b"".join(path.read_bytes() for path in server.data_dir.rglob("*.aof"))
    assert stored
    assert b"first-key" not in stored + server.log.encode()
