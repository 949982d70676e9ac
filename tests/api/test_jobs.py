import json
from datetime import datetime

import numpy as np
import pytest

from segmentd.core.outputs.catalogue import OUTPUTS
from segmentd.core.registry import METHODS
from tests.samples import CAT, CAT_PNG, finished, opened, post, prompts_for, refusal, run, submit


def lifetime(job):
    created, expires = (datetime.fromisoformat(job[key]) for key in ("created_at", "expires_at"))
    return (expires - created).total_seconds()


def test_submit_wait_and_fetch(client):
    response = submit(client, method="kmeans", k=3)

    assert response.status_code == 202
    assert (response.json()["status"], response.json()["lane"]) == ("queued", "bulk")
    job = finished(client, response)
    labels = opened(client.get(job["outputs"]["labels.png"]).content)
    np.testing.assert_array_equal(labels, run(CAT, "kmeans", k=3).labels)
    assert client.get(job["outputs"]["job.json"]).json() == job


def test_delivered_results_expire_sooner(client):
    assert 86_400 <= lifetime(finished(client, submit(client, method="slic"))) < 86_460
    assert 900 <= lifetime(post(client, "slic", output="job.json").json()) < 960


@pytest.mark.parametrize("method", METHODS)
def test_each_output_is_the_same_at_once_and_later(client, method):
    job = finished(client, submit(client, method=method))
    assert {*job["outputs"], "probability.png"} == {*OUTPUTS, "job.json"}
    for name in set(job["outputs"]) - {"job.json"}:
        options = {"segments": "0,1"} if OUTPUTS[name].option == "segments" else {}
        later = client.get(job["outputs"][name], params=options)
        assert later.headers["content-type"] == OUTPUTS[name].media_type
        at_once = post(client, method, output={"output": name, **options}, **prompts_for(method))
        assert later.content == at_once.content
    assert client.get(f"/v1/jobs/{job['id']}").json() == job


def test_etags_follow_the_output_and_its_options(client):
    url = post(client, "kmeans").headers["location"] + "/mask.png"
    first, second = client.get(f"{url}?segments=1"), client.get(f"{url}?segments=1&segments=2")
    known = {"if-none-match": first.headers["etag"]}

    assert opened(first.content).sum() < opened(second.content).sum()
    assert client.get(f"{url}?segments=1", headers=known).status_code == 304
    assert client.get(f"{url}?segments=1,2", headers=known).content == second.content


def test_outputs_that_cannot_be_had(client):
    url = post(client, "kmeans").headers["location"]
    assert "segments" in refusal(client.get(f"{url}/mask.png"), 422)
    assert "soft map" in refusal(client.get(f"{url}/probability.png"), 422)
    assert "labels.png" in refusal(client.get(f"{url}/image"), 404)
    assert "wait" in refusal(client.get(f"{url}?wait=-1"), 422)
    for missing in "0" * 32, "nonsense":
        assert "no job" in refusal(client.get(f"/v1/jobs/{missing}"), 404)


def test_a_file_that_breaks_after_its_header_fails_its_job(client):
    response = submit(client, CAT_PNG[:90_000], method="slic")

    job = finished(client, response)

    assert (job["status"], job["outputs"]) == ("failed", {})
    assert "truncated" in job["error"]["detail"]
    assert "truncated" in refusal(client.get(response.headers["location"] + "/labels.png"), 409)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_config_may_be_a_file(client, encoding):
    config = json.dumps({"method": "kmeans", "k": 2}, indent=2).encode(encoding)
    response = client.post("/v1/jobs", files={"image": CAT_PNG, "config": config})
    assert response.json()["config"]["k"] == 2


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("{'method': 'slic'}", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "object"),
        ("{}", "kmeans"),
        ('{"method": ["slic"]}', "kmeans"),
        ('{"method": "slic", "k": 3}', "k: there is no such"),
        ('{"method": "slic", "\\ud800": 3}', "config"),
        ('{"method": "slic", "compactness": NaN}', "compactness"),
        ('{"method": "kmeans", "k": 3, "k": 4}', "2 times"),
        ("", "config: it is required"),
    ],
    ids=range(10),
)
def test_bad_configs(client, config, named):
    response = client.post("/v1/jobs", files={"image": CAT_PNG}, data={"config": config})
    assert named in refusal(response, 422)


def test_an_image_is_uploaded_once_used_and_deleted(server, client):
    image = client.post("/v1/images", files={"image": CAT_PNG}).json()
    assert (image["width"], image["height"]) == (451, 300)
    response = post(client, "slic", None, image_id=image["id"])
    assert response.content == post(client, "slic").content

    assert client.delete(f"/v1/images/{image['id']}").status_code == 204

    assert not (server.data_dir / "store/images" / image["id"]).exists()
    assert "image_id" in refusal(post(client, "slic", None, image_id=image["id"]), 404)
    assert "image_id" in refusal(client.delete(f"/v1/images/{image['id']}"), 404)
    assert opened(client.get(response.headers["location"] + "/mean.png").content).shape == CAT.shape
    assert "not an image" in refusal(client.post("/v1/images", files={"image": b"text"}), 415)
