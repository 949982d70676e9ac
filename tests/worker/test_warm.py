import time

import pytest

from tests.samples import finished, noise, post, refusal, saved, submit
from tests.servers import is_alive, until, until_idle

SLOW = {"image": saved(noise(400, 400, 3)), "method": "kmeans", "k": 1024, "restarts": 2}


def running(client, response):
    def check():
        return client.get(response.headers["location"]).json()["status"] == "running"

    until(check)
    time.sleep(0.1)  # For the job to pass from the worker to its horse.
    return response


def test_one_process_serves_many_jobs_in_flat_memory(start):
    server = start().ready()
    horse, sizes = server.horse("interactive"), []
    until_idle(horse)
    for _ in range(3):
        for _ in range(100):
            assert post(server.client, "slic").status_code == 200
        sizes.append(horse.memory_info().rss)
    assert server.horse("interactive") == horse
    assert sizes[2] < 1.02 * sizes[1]
    assert server.horse("bulk").nice() > horse.nice()


def test_the_time_limit_ends_only_that_job(start):
    server = start(job_seconds=4).ready()
    horse = server.horse("bulk")
    # The clock stops while kernels load, so the job must find them loaded, and be under way.
    until_idle(horse)
    slow = running(server.client, submit(server.client, **SLOW))
    spent = horse.cpu_times().user
    until(lambda: horse.cpu_times().user > spent + 0.1)
    following = submit(server.client, method="slic")

    horse.suspend()
    time.sleep(4)
    horse.resume()

    error = finished(server.client, slow)["error"]
    assert (error["status"], "time limit of 4 s" in error["detail"]) == (422, True)
    assert finished(server.client, following)["status"] == "succeeded"


def held_job(server):
    horse = server.horse("bulk")
    horse.suspend()
    return horse, running(server.client, submit(server.client, method="slic"))


@pytest.mark.parametrize("victim", ["horse", "worker"])
def test_a_job_is_run_again_after_a_kill(start, victim):
    server = start().ready()
    horse, job = held_job(server)

    (horse if victim == "horse" else server.child("bulk")).kill()

    assert finished(server.client, job)["segments"] == 400
    assert not is_alive(horse)


def test_a_job_that_kills_two_horses_fails_and_the_next_goes_on(start):
    server = start().ready()
    job = submit(server.client, **SLOW)
    for _ in range(2):
        running(server.client, job)
        horse = server.horse("bulk")
        horse.kill()
        until(lambda horse=horse: server.horse("bulk") != horse)

    assert "died 2 times" in finished(server.client, job)["error"]["detail"]
    assert finished(server.client, submit(server.client, method="slic"))["status"] == "succeeded"


def test_a_stop_queues_the_running_job_again_and_does_not_count_against_it(start):
    server = start(stop_seconds=0).ready()
    _, job = held_job(server)

    server.stop()

    assert "Traceback" not in server.log
    later = start()
    assert finished(later.client, job)["status"] == "succeeded"
    record = "segmentd:" + job.headers["location"].removeprefix("/v1/")
    assert later.redis().hget(record, "attempts") == b"1"


def test_without_a_worker_requests_time_out_queue_up_and_are_not_lost(start):
    server = start(wait_seconds=0.3, max_waiting_interactive=2).ready()
    client, worker = server.client, server.child("interactive")
    worker.suspend()
    until(lambda: "interactive lane" in client.get("/readyz").text)

    late = [post(client, "slic") for _ in range(2)]
    full = post(client, "slic")

    assert late[1].headers["location"] in refusal(late[1], 504)
    assert client.get(late[1].headers["location"]).json()["queue_position"] == 1
    assert "queued" in refusal(client.get(late[1].headers["location"] + "/labels.png"), 409)
    assert "wait" in refusal(full, 429)
    assert full.headers["retry-after"]
    worker.resume()
    job = finished(client, late[1])
    assert job["status"] == "succeeded"
    assert job["expires_at"][:10] > job["created_at"][:10]  # Kept for a day, as it is undelivered.


def test_expired_jobs_and_uploads_are_erased(start):
    server = start(keep_seconds=1, keep_delivered_seconds=1).ready()
    url = post(server.client, "slic").headers["location"]
    server.client.post("/v1/images", files={"image": SLOW["image"]}).raise_for_status()

    until(lambda: not any(path.is_file() for path in (server.data_dir / "store").rglob("*")))

    refusal(server.client.get(url), 404)
    until(lambda: not server.redis().keys("segmentd:[ji]*"))
    assert not server.redis().keys("rq:job:*")
