import cv2
import numpy as np
import pytest

from tests.samples import clicks, exif, finished, npy, opened, planted, post, refusal, saved

RGB, TRUTH = planted(2)
PHOTO = saved(RGB)
STROKES = np.zeros(TRUTH.shape, np.uint8)
STROKES[20:140, 8:14], STROKES[20:140, 146:152] = 2, 1
EXPECTED = 2 - TRUTH


def colored(*colors):
    return np.array(colors, np.uint8)[STROKES]


@pytest.mark.parametrize(
    "seeds",
    [
        saved(STROKES),
        saved(STROKES.astype(np.uint16)),
        npy(STROKES),
        saved(colored((0, 0, 0), (255, 0, 0), (0, 0, 255))),
        saved(colored((255, 255, 255), (255, 0, 0), (0, 0, 255))),
        saved(colored((9, 9, 9, 0), (255, 0, 0, 128), (0, 0, 0, 255))),
        saved(cv2.GaussianBlur(colored((255, 255, 255), (255, 0, 0), (0, 0, 255)), (0, 0), 0.5)),
    ],
    ids=range(7),
)
def test_seeds_as_people_save_them(client, seeds):
    np.testing.assert_array_equal(
        opened(post(client, "kmeans", PHOTO, files=[("seeds", seeds)]).content), EXPECTED
    )


def test_colours_are_reported_and_the_client_names_the_object(client):
    files = [
        ("seeds", saved(colored((0, 0, 0, 0), (0, 0, 255, 255), (255, 0, 0, 255)))),
        ("truth", saved(TRUTH == 1)),
    ]
    assert post(client, "kmeans", PHOTO, "job.json", files).json()["details"]["seed_colors"] == {
        "#ff0000": 1,
        "#0000ff": 2,
    }

    job = post(client, "kmeans", PHOTO, "job.json", files, object_color="#0000ff").json()

    assert job["details"]["seed_colors"] == {"#0000ff": 1, "#ff0000": 2}
    assert (job["segments"], job["config"]["k"], job["metrics"]["iou"]) == (2, 2, 1)
    np.testing.assert_array_equal(
        opened(client.get(job["outputs"]["mask.png"]).content), TRUTH * 255
    )


def test_points_keep_their_labels_in_the_upright_frame(client):
    sideways = saved(np.rot90(RGB[:100]).copy(), exif=exif(6))
    fields = {
        "config": '{"method": "kmeans", "scale": 0.5}',
        "points": clicks((3.5, 9, 7), (159.9, 99, 3), (5, 50, 3)),
    }

    job = finished(client, client.post("/v1/jobs", files={"image": sideways}, data=fields))

    labels = opened(client.get(job["outputs"]["labels.png"]).content)
    expected = np.where(TRUTH[:100], 3, 7)
    expected[50, 5] = 3
    np.testing.assert_array_equal(labels, expected)
    for name, key in ("segments.json", "segments"), ("polygons.geojson", "features"):
        assert [each["id"] for each in client.get(job["outputs"][name]).json()[key]] == [3, 7]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"points": clicks((1, 1, 0), (160, 1, 1))}, "points[1]: (160, 1) lies outside"),
        ({"points": clicks((1, 1, 0), (1.5, 1, 1))}, "same pixel"),
        ({"points": clicks((1, 1, 1))}, "label of its own"),
        ({"points": '[{"x": 1}]'}, "points: 0.y"),
        ({"points": "1,2"}, "not valid JSON"),
        ({"points": clicks((1, 1, 0), (9, 1, 1)), "k": 5}, "Leave k out"),
        ({"points": clicks((1, 1, 0), (9, 1, 1)), "connected": True}, "connected"),
        ({"files": [("seeds", saved(STROKES * 0))]}, "0 different labels"),
        ({"files": [("seeds", saved(STROKES[:50]))]}, "160x50"),
    ],
    ids=range(9),
)
def test_bad_marks(client, fields, named):
    assert named in refusal(post(client, "kmeans", PHOTO, **fields), 422)


def test_a_method_without_marks_refuses_them(client):
    fields = {"config": '{"method": "slic"}', "points": clicks((1, 1, 0), (9, 1, 1))}
    assert "takes no marks" in refusal(
        client.post("/v1/jobs", files={"image": PHOTO}, data=fields), 422
    )
