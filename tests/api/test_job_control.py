import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.samples import finished, noise, post, refusal, saved, submit
from tests.servers import figures, is_alive, log_lines, status_of, suspended, until

PHOTO = saved(noise(24, 24, 3))


def listed(client, **query):
    return client.get("/v1/jobs", params=query).raise_for_status().json()


def test_pages_hold_while_jobs_come_and_go_and_filters_apply(client):
    methods = ["slic", "kmeans"] * 3
    ids = [post(client, name, PHOTO, "job.json").json()["id"] for name in methods][::-1]
    client.get(f"/v1/jobs/{ids[0]}/mean.png").raise_for_status()  # A job that clients do not see.

    first = listed(client, limit=3)
    broken = finished(client, submit(client, PHOTO[:200], method="slic"))
    client.delete(f"/v1/jobs/{ids[2]}")
    second = listed(client, limit=3, cursor=first["next_cursor"])

    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids
    assert [job["id"] for job in listed(client, method="kmeans", limit=2)["jobs"]] == ids[::4]
    assert listed(client, status="failed", limit=1)["jobs"] == [broken]
    assert listed(client, status="running") == {"jobs": [], "next_cursor": None}
    assert "status" in refusal(client.get("/v1/jobs?status=done"), 422)
    assert set(client.put("/v1/jobs").headers["allow"].split(", ")) == {"GET", "HEAD", "POST"}
    assert client.put(f"/v1/jobs/{ids[0]}/cancel").headers["allow"] == "POST"
    assert "cursor" in refusal(client.get("/v1/jobs?cursor=x"), 422)


def test_cancel_stops_queued_and_running_jobs_within_a_second(server, client):
    with suspended(server.horse("bulk")) as horse, ThreadPoolExecutor() as pool:
        running = submit(client, PHOTO, method="slic")
        until(lambda: status_of(client, running) == "running")
        queued, last = (submit(client, PHOTO, method="slic") for _ in range(2))
        waiting = pool.submit(finished, client, running)
        assert last.json()["queue_position"] == 1

        assert client.post(queued.headers["location"] + "/cancel").json()["status"] == "canceled"
        assert client.get(last.headers["location"]).json()["queue_position"] == 0
        assert client.post(running.headers["location"] + "/cancel").json()["status"] == "canceled"

        until(lambda: not is_alive(horse), 1)
        assert waiting.result(1)["expires_at"]
    assert finished(client, last)["status"] == "succeeded"
    assert client.post(running.headers["location"] + "/cancel").json()["status"] == "canceled"
    assert "canceled" in refusal(client.get(running.headers["location"] + "/labels.png"), 409)
    assert "succeeded" in refusal(client.post(last.headers["location"] + "/cancel"), 409)


def test_a_client_that_hangs_up_frees_its_place_in_the_queue(server, client):
    with suspended(server.horse("bulk")):
        ahead = submit(client, PHOTO, method="slic")
        until(lambda: status_of(client, ahead) == "running")
        impatient = httpx.Client(base_url=client.base_url, timeout=1)

        with pytest.raises(httpx.ReadTimeout):
            post(impatient, "kmeans", k=1024)  # Costly enough for the bulk lane.

        until(lambda: listed(client, limit=1)["jobs"][0]["status"] == "canceled")
    assert finished(client, ahead)["status"] == "succeeded"


def test_delete_erases_a_job_with_its_files(server, client):
    job = finished(client, submit(client, PHOTO, method="slic"))
    url, folder = f"/v1/jobs/{job['id']}", server.data_dir / "store/jobs" / job["id"]
    (folder / "labels.npy.zst#1").touch()  # As a writer that was killed leaves it.

    assert client.delete(url).status_code == 204

    assert not folder.exists()
    for response in client.get(url), client.get(f"{url}/labels.png"), client.delete(url):
        refusal(response, 404)


def test_one_idempotency_key_makes_one_job(server, client):
    def send(image=PHOTO, method="slic"):
        fields, key = {"config": json.dumps({"method": method})}, {"idempotency-key": "order 17"}
        return client.post("/v1/jobs", files={"image": image}, data=fields, headers=key)

    before = set((server.data_dir / "store").glob("jobs/*"))
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: send(), range(8)))

    (url,) = {reply.headers["location"] for reply in replies}
    assert sum("idempotent-replayed" in reply.headers for reply in replies) == 7
    assert len(set((server.data_dir / "store").glob("jobs/*")) - before) == 1
    assert finished(client, replies[0]) == send().json()
    assert "Idempotency-Key" in refusal(send(method="kmeans"), 409)
    refusal(send(image=saved(noise(24, 24, 3, seed=1))), 409)
    client.delete(url)
    assert finished(client, send(method="kmeans"))["config"]["method"] == "kmeans"


def test_metrics_count_waits_runs_and_failures(client):
    before, start = figures(client), time.monotonic()
    for image in PHOTO, PHOTO, PHOTO[:200]:
        post(client, "slic", image)

    elapsed = time.monotonic() - start
    gained = {name: value - before.get(name, 0) for name, value in figures(client).items()}

    assert gained["segmentd_jobs_total slic succeeded"] == 2
    assert gained["segmentd_job_failures_total input"] == 1
    assert gained["segmentd_http_requests_total segment_slic 422"] == 1
    assert gained["segmentd_job_run_seconds_bucket +Inf slic"] == 3
    assert gained["segmentd_job_wait_seconds_count interactive"] == 3
    assert 0 < gained["segmentd_job_run_seconds_sum slic"] < elapsed
    assert (before["segmentd_workers bulk"], before["segmentd_queue_depth interactive"]) == (1, 0)


def test_a_request_id_joins_the_log_lines_of_the_api_and_the_worker(server, client):
    headers = {"x-request-id": "trace-42"}
    response = client.post("/v1/segment/slic", files={"image": PHOTO}, headers=headers)

    def lines():
        found = [line for line in log_lines(server.log) if line.get("request_id") == "trace-42"]
        return len(found) == 2 and {line["message"]: line["job_id"] for line in found}

    job_id = response.headers["location"].rpartition("/")[2]
    assert until(lines) == {"Job succeeded.": job_id, "Request answered.": job_id}
    assert response.headers["x-request-id"] == "trace-42"
    assert (
        client.get("/v1/none", headers={"x-request-id": 'a "b"'}).headers["x-request-id"].isalnum()
    )
