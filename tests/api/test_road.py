import numpy as np
import pytest

from tests.samples import finished, opened, post, refusal, saved, submit
from tests.streets import iou, street

STREET, ROAD = street()
PHOTO = saved(STREET)


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_a_photo_gives_a_mask_a_probability_and_scores(client, mode):
    truth = [("truth", ("truth.png", saved(ROAD * np.uint8(255))))]

    response = post(client, "road", PHOTO, "mask.png", truth, mode=mode)

    job, mask = finished(client, response), opened(response.content) > 0
    assert job["metrics"]["iou"] == pytest.approx(iou(mask, ROAD), abs=1e-4)
    assert job["metrics"]["accuracy"] > 0.95
    assert job["warnings"] == []
    assert isinstance(job["config"]["k"], int)
    assert job["config"]["smoothing"] == {"auto": "none", "manual": "l0"}[mode]
    probability = opened(client.get(job["outputs"]["probability.png"]).content)
    assert iou(probability > 127, mask) > 0.98
    assert opened(client.get(job["outputs"]["overlay.png"]).content).shape == STREET.shape


def test_the_rectangle_is_taken_as_text_or_as_a_list(client):
    responses = [
        post(client, "road", PHOTO, mode="manual", roi="0,0,1,0.1"),
        post(client, "road", PHOTO, mode="manual", roi="[0, 0, 1, 0.1]"),
        submit(client, PHOTO, method="road", mode="manual", roi=[0, 0, 1, 0.1]),
    ]
    for response in responses:
        assert finished(client, response)["config"]["roi"] == [0, 0, 1, 0.1]


def test_a_rectangle_in_pixels_is_refused(client):
    detail = refusal(post(client, "road", PHOTO, mode="manual", roi="120,200,360,240"), 422)
    assert detail.startswith("roi")
    assert "fractions" in detail
