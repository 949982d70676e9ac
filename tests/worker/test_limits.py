import subprocess

import pytest

from tests.batches import send, zipped
from tests.samples import (
    CAT_PNG,
    PROMPTED,
    finished,
    noise,
    post,
    prompts_for,
    refusal,
    saved,
    submit,
)
from tests.servers import figures, require, suspended

SLIC = {"method": "slic"}
NOISE = saved(noise(400, 400, 3))  # 480 kB, however it is packed.


def test_the_store_counts_every_blob_refuses_past_its_limit_and_drops_nothing(start):
    server = start(max_store_bytes=30_000_000, max_image_bytes=10**6, max_batch_bytes=2 * 10**6)
    client = server.ready().client

    def upload(image):
        return client.post("/v1/images", files={"image": image})

    image_id = upload(CAT_PNG).json()["id"]
    for method in "slic", *PROMPTED:
        done = post(client, method, None, image_id=image_id, **prompts_for(method))
    client.get(done.headers["location"] + "/overlay.png").raise_for_status()
    batch = finished(client, send(client, SLIC, dict.fromkeys(["a", "b", "c"], NOISE)))
    files = [path for path in (server.data_dir / "store").rglob("*") if path.is_file()]
    assert figures(client)["segmentd_store_bytes"] == sum(path.stat().st_size for path in files)
    assert any(path.name.startswith("prepared-") for path in files) == bool(PROMPTED)

    while upload(NOISE).is_success:
        pass
    for response in upload(NOISE), post(client, "slic", NOISE), send(client, SLIC, {"a": NOISE}):
        assert "SEGMENTD_MAX_STORE_BYTES" in refusal(response, 503)
    assert client.get(done.headers["location"] + "/labels.png").content == done.content
    client.delete(f"/v1/batches/{batch['id']}")
    assert post(client, "slic", NOISE).status_code == 200

    for images in {"a.zip": zipped({"a.png": bytes(3 * 10**6)})}, dict.fromkeys("abcde", NOISE):
        assert "SEGMENTD_MAX_BATCH_BYTES" in refusal(send(client, SLIC, images), 413)


def test_a_full_disk_fails_the_upload_or_the_job_and_deleting_mends_it(start, tmp_path):
    (tmp_path / "data").mkdir()
    # A small disk that only this server sees. Redis shares it.
    private = [require("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*private, "mount", "-t", "tmpfs", "none", tmp_path / "data"]).returncode:
        pytest.skip("this system allows no private mounts")
    script = 'mount -t tmpfs -o size=6m none data && TMPDIR="$PWD/data" exec "$@"'
    server = start(wrapper=[*private, "sh", "-c", script, "sh"]).ready()
    client, uploads = server.client, []

    with suspended(server.horse("bulk")):
        job = submit(client, NOISE, method="kmeans", k=64)
        for image in NOISE, saved(noise(100, 100, 3)):
            while (response := client.post("/v1/images", files={"image": image})).is_success:
                uploads.append(response.json()["id"])

    assert "disk is full" in refusal(response, 503)
    too_large_for_memory = client.post("/v1/images", files={"image": NOISE * 4})
    assert "temporary files cannot be written" in refusal(too_large_for_memory, 503)
    assert "disk is full" in finished(client, job)["error"]["detail"]
    refusal(client.get(job.headers["location"] + "/labels.png"), 409)
    for image_id in uploads:
        assert client.delete(f"/v1/images/{image_id}").status_code == 204
    assert post(client, "kmeans", NOISE, k=64).status_code == 200
