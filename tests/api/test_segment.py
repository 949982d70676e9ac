import io
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from segmentd.core.registry import METHODS
from tests.samples import (
    CAT,
    CAT_PNG,
    exif,
    halves,
    noise,
    opened,
    post,
    prompts_for,
    refusal,
    run,
    run_any,
    saved,
)


@pytest.mark.parametrize("method", METHODS)
def test_a_photo_goes_through_the_queue_and_back(client, method):
    response, expected = post(client, method, **prompts_for(method)), run_any(CAT, method)

    assert response.headers["content-type"] == "image/png"
    np.testing.assert_array_equal(opened(response.content), expected.labels)
    stages = re.findall(r"(\w+);dur=[\d.]+", response.headers["server-timing"])
    assert stages == ["queue", "decode", "compute", "encode"]
    job = client.get(response.headers["location"]).json()
    assert (job["status"], job["lane"], job["width"], job["height"]) == (
        "succeeded",
        "interactive",
        451,
        300,
    )
    defaults = METHODS[method].params().model_dump(mode="json")
    assert job["config"] == {"method": method, **defaults, **expected.chosen}
    assert job["segments"] == expected.count


def test_parameters_reach_the_method(client):
    labels = opened(post(client, "kmeans", k=3, features="color_position", random_seed=4).content)
    expected = run(CAT, "kmeans", k=3, features="color_position", random_seed=4)
    np.testing.assert_array_equal(labels, expected.labels)


def test_concurrent_clients_get_their_own_results(client):
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: post(client, "slic", n_segments=n), range(10, 50))
        assert [opened(reply.content).max() + 1 for reply in replies] == list(range(10, 50))


def test_results_are_upright_and_the_content_decides_the_format(client):
    file = saved(noise(20, 40, 3), "JPEG", exif=exif(6))
    response = client.post("/v1/segment/slic", files={"image": ("notes.txt", file, "text/plain")})
    assert opened(response.content).shape == (40, 20)


def test_warnings_reach_the_job(client):
    job = post(
        client, "kmeans", saved(halves(1000, 50_000, dtype=np.uint16)), "job.json", k=5
    ).json()
    assert job["segments"] == 2
    assert "k is 5" in job["warnings"][0]


def test_the_catalogue_has_each_methods_schema(client):
    methods = {entry["name"]: entry for entry in client.get("/v1/methods").json()["methods"]}
    assert list(methods) == list(METHODS)
    assert methods["slic"]["parameters"]["properties"]["n_segments"]["default"] == 400


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"n_segments": 0}, "n_segments"),
        ({"n_segments": "many"}, "n_segments"),
        ({"n_segments": [5, 6]}, "2 times"),
        ({"compactness": "nan"}, "compactness"),
        ({"compactness": "inf"}, "compactness"),
        ({"k": 3}, "k: there is no such parameter"),
        ({"ignore": 128}, "ignore"),
        ({"image_id": "0" * 32}, "not both"),
        ({"output": "labels.gif"}, "labels.png"),
        ({"output": {"n_segments": 5}}, "go in the form"),
        ({"output": {"segments": 1}}, "applies to mask.png"),
        ({"output": {"output": "mask.png", "segments": "a"}}, "segments"),
        ({"image": None}, "image"),
        ({"image": b""}, "empty"),
        ({"image": CAT_PNG[:20]}, "truncated"),
        ({"image": CAT_PNG[:90_000]}, "truncated"),
    ],
    ids=range(16),
)
def test_bad_input_is_named(client, fields, named):
    assert named in refusal(post(client, "slic", **fields), 422)


def test_other_refusals(client):
    assert "kmeans" in refusal(post(client, "magic"), 404)
    assert "/docs" in refusal(client.get("/v2"), 404)
    assert "GET" in refusal(client.get("/v1/segment/slic"), 405)
    assert "not an image" in refusal(post(client, "slic", b"<html>"), 415)
    assert "image" in refusal(client.post("/v1/segment/slic", json={"image": "cat.png"}), 422)
    assert "curl -F" in refusal(client.post("/v1/segment/slic", data={"image": "cat.png"}), 422)
    broken = {"content-type": "multipart/form-data; boundary=x"}
    assert "form" in refusal(client.post("/v1/segment/slic", content=b"?", headers=broken), 422)


def test_too_many_pixels_are_refused_from_the_header(client):
    header_only = saved(Image.new("1", (9000, 8000)))[:200]
    assert "9000x8000" in refusal(post(client, "slic", header_only), 413)


def test_too_many_bytes_are_refused_before_they_are_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), 5) as connection:
        connection.sendall(
            b"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 101000000\r\n\r\n"
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


def test_the_byte_limit_holds_for_each_file_and_for_chunked_bodies(start):
    client = start(max_image_bytes=5000).client
    assert "0.005 MB" in refusal(post(client, "slic", saved(noise(50, 50, 3))), 413)
    head = b'--x\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=x"}
    assert "0.005 MB" in refusal(
        client.post("/v1/jobs", content=iter([head, CAT_PNG]), headers=headers), 413
    )


def test_the_estimate_picks_the_lane_and_refuses_the_hopeless(client):
    assert post(client, "kmeans", output="job.json", k=1024).json()["lane"] == "bulk"
    huge = saved(Image.new("1", (8000, 8000)))
    assert "time limit is 120 s" in refusal(post(client, "kmeans", huge, k=1024), 422)


def test_an_impossible_output_leaves_the_job_usable(client):
    response = post(client, "slic", saved(noise(300, 300, 3)), n_segments=70_000)

    assert "labels.npy" in refusal(response, 422)
    labels = np.load(io.BytesIO(client.get(response.headers["location"] + "/labels.npy").content))
    assert labels.max() == 69_999
