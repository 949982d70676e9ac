"""Two APIs and three workers that share Redis and an S3 server, and no disk."""

import numpy as np
import pytest
from obstore.store import S3Store

from tests.batches import results, send
from tests.cluster import Cluster, await_ready
from tests.samples import (
    CAT,
    CAT_PNG,
    PROMPTED,
    finished,
    noise,
    opened,
    post,
    prompts_for,
    refusal,
    run,
    run_any,
    saved,
    submit,
)
from tests.servers import figures, log_lines, require, until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("weed")
    with Cluster(tmp_path_factory.mktemp("machines")) as cluster:
        cluster.start_s3()
        cluster.workers = [cluster.worker(lane) for lane in ("interactive", "bulk", "bulk")]
        cluster.apis = [cluster.api(), cluster.api(keep_seconds=3)]
        await_ready(cluster.apis[0].client)
        until(lambda: figures(cluster.apis[0].client)["segmentd_workers bulk"] == 2, 120)
        yield cluster


def blobs(cluster):
    options = {name.lower(): value for name, value in cluster.variables.items()}
    del options["aws_allow_http"]
    bucket = S3Store("segments", config=options, client_options={"allow_http": True})
    return {blob["path"]: blob["size"] for blob in bucket.list().collect()}


def test_what_one_api_accepts_any_worker_runs_and_the_other_api_serves(cluster):
    first, second = (api.client for api in cluster.apis)
    large = saved(noise(1500, 1500, 3))  # Over 5 MB, so it is stored in parts.
    image_id, large_id = (
        first.post("/v1/images", files={"image": file}).json()["id"] for file in (CAT_PNG, large)
    )

    job = finished(second, submit(first, method="kmeans", k=3))
    images = {f"{index}.png": CAT_PNG for index in range(20)}
    batch = finished(second, send(first, {"method": "slic"}, images, image_id=large_id))

    labels = opened(second.get(job["outputs"]["labels.png"]).content)
    np.testing.assert_array_equal(labels, run(CAT, "kmeans", k=3).labels)
    assert batch["counts"]["succeeded"] == 21
    assert results(second, batch, output="overlay.png")["7.overlay.png"] == (
        post(first, "slic", output="overlay.png").content
    )
    for method in ["slic", *PROMPTED] * 2:  # The second round finds what the first prepared.
        response = post(second, method, None, image_id=image_id, **prompts_for(method))
        np.testing.assert_array_equal(opened(response.content), run_any(CAT, method).labels)
    for worker in cluster.workers[1:]:
        assert batch["id"] in [line.get("batch_id") for line in log_lines(worker.log)]
    for role in cluster.apis + cluster.workers:
        assert [path.name for path in role.folder.iterdir()] == ["log"]
    assert figures(second)["segmentd_store_bytes"] == sum(blobs(cluster).values())

    assert second.delete(f"/v1/batches/{batch['id']}").status_code == 204
    assert [path for path in blobs(cluster) if batch["id"] in path] == []


def test_an_expired_batch_leaves_the_bucket_and_redis(cluster):
    client = cluster.apis[1].client
    batch = finished(client, send(client, {"method": "slic"}, {"cat.png": CAT_PNG}))
    assert any(batch["id"] in path for path in blobs(cluster))

    until(lambda: not cluster.redis.keys(f"*batches/{batch['id']}*"))

    assert not any(batch["id"] in path for path in blobs(cluster))
    assert client.get("/v1/batches").json()["batches"] == []


def test_without_the_store_requests_and_readiness_give_503(cluster):
    client = cluster.apis[0].client
    cluster.s3_server.kill()
    for response in post(client, "slic"), client.get("/readyz"):
        assert "blob store" in refusal(response, 503)
    assert cluster.variables["AWS_SECRET_ACCESS_KEY"] not in cluster.apis[0].log
