import numpy as np

from tests.samples import clicks, opened, post, refusal, saved
from tests.shapes import bar

RGB, INSIDE, AXIS = bar()
PHOTO = saved(RGB)


def test_labels_and_probabilities_for_an_upload_that_is_clicked_twice(client):
    upload = client.post("/v1/images", files={"image": PHOTO}).json()["id"]
    fields = {"image_id": upload, "points": clicks((130.5, 160, 7), (9, 9, 3)), "max_side": 300}

    first, job = (post(client, "random_walker", None, "job.json", **fields).json() for _ in "12")

    assert first["details"] == job["details"]
    assert job["details"]["symmetry"]["added_seeds"] > 0
    labels = opened(client.get(job["outputs"]["labels.png"]).content)
    assert np.mean(labels != np.where(INSIDE, 7, 3)) < 0.001
    chances = opened(client.get(job["outputs"]["probability.png"], params={"label": 7}).content)
    assert np.mean((chances > 127) != INSIDE) < 0.005


def test_the_walker_says_which_marks_to_add(client):
    assert "points" in refusal(post(client, "random_walker", PHOTO), 422)
    alone = post(client, "random_walker", PHOTO, points=clicks((5, 5, 1)))
    assert "label of its own" in refusal(alone, 422)


def test_the_symmetry_view(client):
    def analyze(query="", **fields):
        return client.post(f"/v1/analyze/symmetry{query}", files={"image": PHOTO}, data=fields)

    strength, overlay = opened(analyze().content), opened(analyze(overlay=True).content)

    assert (strength.dtype, strength.shape) == (np.uint8, INSIDE.shape)
    assert abs(strength[:, 240].argmax() - 160) <= 2
    assert (overlay[strength > 100] == (255, 230, 0)).all()
    np.testing.assert_array_equal(overlay[:100], RGB[:100])
    assert len(analyze("?format=json").json()["axes"]) == 1
    assert "format=png" in refusal(analyze("?format=json", overlay=True), 422)
