import json

import numpy as np
from PIL import Image
from scipy import ndimage

from segmentd.core.stages.l0 import l0_smooth
from tests.samples import CAT, CAT_PNG, opened, planted, post, refusal, saved


def analyze(client, view, image=CAT_PNG, **fields):
    return client.post(f"/v1/analyze/{view}", files={"image": image}, data=fields)


def test_smoothed(client):
    found = opened(analyze(client, "smoothed", l0_lambda=0.04).content)
    np.testing.assert_array_equal(found, l0_smooth(CAT, 0.04, 2))


def test_gradient_matches_scipy(client):
    slopes = [
        [ndimage.sobel(c * 1.0, axis, mode="mirror") for axis in (0, 1)]
        for c in CAT.transpose(2, 0, 1)
    ]
    expected = np.linalg.norm(slopes, axis=1).max(0) / 4
    np.testing.assert_allclose(
        opened(analyze(client, "gradient").content), expected.clip(0, 255), atol=0.51
    )


def test_the_contact_sheet_holds_each_channel(client):
    sheet = opened(analyze(client, "color_spaces", max_side=500).content)
    red = sheet[24:324, 6:457, 0]
    assert np.corrcoef(red.ravel(), CAT[..., 0].ravel())[0, 1] > 0.999
    assert (sheet.shape[0] // 300, sheet.shape[1] // 451) == (5, 3)


def test_the_k_curve_is_what_k_auto_uses(client):
    image = saved(planted(4)[0])
    curve = analyze(client, "k_curve", image, k_criterion="gap").json()
    job = post(client, "kmeans", image, "job.json", k="auto", k_criterion="gap").json()

    assert curve == job["details"]["k_curve"]
    assert curve["chosen_k"] == job["config"]["k"] == len(job["details"]["centers"]) == 4
    assert opened(analyze(client, "k_curve?format=png", image).content).shape == (360, 960, 3)


def test_warnings_come_as_a_header(client):
    response = analyze(client, "gradient", l0_lambda=0.5)
    assert "l0_lambda" in json.loads(response.headers["segmentd-warnings"])[0]


def test_refusals(client):
    assert "smoothed" in refusal(analyze(client, "magic"), 404)
    assert "format" in refusal(analyze(client, "gradient?format=json"), 422)
    assert "l0_kappa" in refusal(analyze(client, "smoothed", l0_kappa=1.000001), 422)
    assert "k_min" in refusal(analyze(client, "k_curve", k_min=9, k_max=3), 422)
    huge = saved(Image.new("1", (7000, 7000)))
    assert "l0_kappa" in refusal(analyze(client, "smoothed", huge, l0_kappa=1.05), 422)
