"""Faults among separate processes, which no supervisor repairs."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image

from tests.batches import rows, send
from tests.cluster import Cluster, await_ready
from tests.samples import finished, noise, post, refusal, saved, submit
from tests.servers import figures, is_alive, status_of, suspended, until, until_idle

PHOTO = saved(noise(24, 24, 3))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with Cluster(folder, store_url=folder / "store", stop_seconds=2) as cluster:
        cluster.workers, cluster.client = {}, cluster.api().client
        yield cluster


@pytest.fixture
def cluster(running):
    """With one live worker in each lane, whatever the last test left."""
    for lane in "interactive", "bulk":
        if lane not in running.workers or running.workers[lane].poll() is not None:
            running.workers[lane] = running.worker(lane)
    until(lambda: figures(running.client)["segmentd_workers bulk"] == 1, 120)
    await_ready(running.client)
    assert finished(running.client, submit(running.client, PHOTO, method="slic"))["segments"]
    return running


def held_job(cluster, worker):
    worker.horse().suspend()
    job = submit(cluster.client, PHOTO, method="slic")
    until(lambda: status_of(cluster.client, job) == "running")
    return job


def test_redis_killed_and_away_for_ten_seconds_loses_no_accepted_job(cluster):
    client, worker = cluster.client, cluster.workers["bulk"]
    accepted, reruns = [held_job(cluster, worker)], figures(client)["segmentd_job_reruns_total"]

    def submit_until_refused():
        while (response := submit(client, PHOTO, method="slic")).status_code == 202:
            accepted.append(response)
        return response

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(submit_until_refused) for _ in range(4)]
        until(lambda: len(accepted) > 40)
        cluster.redis_server.kill()
    worker.horse().resume()  # The running job ends while nobody can be told.
    time.sleep(10)
    meanwhile = [post(client, "slic"), client.get("/readyz"), client.get("/v1/jobs")]
    cluster.start_redis()

    for response in *meanwhile, *(sender.result() for sender in senders):
        assert "Redis" in refusal(response, 503)
        assert response.headers["retry-after"]
    assert {finished(client, each)["status"] for each in accepted} == {"succeeded"}
    assert post(client, "slic").status_code == 200
    assert figures(client)["segmentd_job_reruns_total"] == reruns
    assert "Traceback" not in worker.log


def test_a_silent_redis_gives_503_too(cluster):
    with suspended(cluster.redis_server), ThreadPoolExecutor() as pool:
        reading = pool.submit(cluster.client.get, f"/v1/jobs/{'0' * 32}")
        assert "Redis" in refusal(post(cluster.client, "slic"), 503)
        assert "Redis" in refusal(reading.result(), 503)
    assert post(cluster.client, "slic").status_code == 200


def test_out_of_memory_fails_that_job_alone_and_a_batch_retries_it(cluster):
    client, horse = cluster.client, cluster.workers["bulk"].horse()
    until_idle(horse)
    images = {"large.png": saved(Image.new("1", (5000, 5000))), "small.png": PHOTO}
    horse.rlimit(psutil.RLIMIT_AS, (horse.memory_info().vms + (40 << 20), psutil.RLIM_INFINITY))

    response = send(client, {"method": "slic", "max_side": 50}, images)

    large, small = rows(client, finished(client, response))
    assert ("memory" in large["error"], small["status"]) == (True, "succeeded")
    refusal(client.get(f"/v1/jobs/{large['job_id']}/labels.png"), 409)
    if is_alive(horse):
        horse.rlimit(psutil.RLIMIT_AS, (psutil.RLIM_INFINITY,) * 2)
    batch = finished(client, client.post(response.headers["location"] + "/retry"))
    assert batch["counts"]["succeeded"] == 2
    assert rows(client, batch)[1] == small


def test_a_killed_workers_job_is_rerun_within_15_seconds_but_only_once(cluster):
    client, first = cluster.client, cluster.workers["bulk"]
    job = held_job(cluster, first)
    second = cluster.worker("bulk")
    assert finished(client, submit(client, PHOTO, method="slic"))["status"] == "succeeded"
    second.horse().suspend()
    record = "segmentd:" + job.headers["location"].removeprefix("/v1/")

    first.kill()
    until(lambda: cluster.redis.hget(record, "attempts") == b"2", 15)
    second.kill()

    following = submit(client, PHOTO, method="slic")
    until(lambda: "No worker is alive on the bulk lane" in client.get("/readyz").text)
    refusal(client.get("/readyz"), 503)
    cluster.workers["bulk"] = cluster.worker("bulk")
    assert "died 2 times (the worker was killed)" in finished(client, job)["error"]["detail"]
    assert finished(client, following)["status"] == "succeeded"


def test_sigterm_answers_waiting_clients_and_lets_a_job_finish(cluster):
    worker, api = cluster.workers["bulk"], cluster.api()
    job = held_job(cluster, worker)
    until(lambda: status_of(api.client, job))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(finished, api.client, job)
        until(lambda: cluster.redis.info("clients")["blocked_clients"] == 2)  # With a worker.
        api.terminate()
        assert waiting.result(5)["status"] == "running"

    worker.terminate()
    worker.horse().resume()

    assert worker.wait(10) == 0
    assert status_of(cluster.client, job) == "succeeded"
    assert "Traceback" not in api.log + worker.log


def test_one_sigterm_stops_a_worker_while_redis_is_away(running):
    worker = running.workers.get("interactive") or running.worker("interactive")
    until(lambda: figures(running.client)["segmentd_workers interactive"] == 1, 120)
    running.redis_server.kill()
    until(lambda: worker.log.splitlines() and "Waiting for Redis" in worker.log.splitlines()[-1])

    worker.terminate()

    assert worker.wait(5) == 0
    running.start_redis()
