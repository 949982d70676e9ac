"""`cutout` and `graph_cut`, which both part an object from its background."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from segmentd.core.errors import InputError
from segmentd.core.picture import Picture
from tests.samples import CAT, PHOTOS, clicks, noise, opened, post, refusal, run, saved
from training.objects import iou

both = pytest.mark.parametrize("method", ["cutout", "graph_cut"])


def pasted(scale=1.0, radii=(110, 70)):
    """An oval of one photo on another, and its mask."""
    photo, fur = (
        cv2.resize(p, (round(480 * scale), round(320 * scale))) for p in (PHOTOS["rocket"], CAT)
    )
    oval = cv2.ellipse(
        np.zeros(photo.shape[:2], np.uint8),
        ((250 * scale, 150 * scale), np.multiply(radii, 2.0 * scale), 0),
        1,
        -1,
    )
    return np.where(oval[..., None], fur, photo), oval > 0


RGB, OVAL = pasted()
STROKES = np.zeros(OVAL.shape, np.int32)
(
    STROKES[148:152, 160:340],
    STROKES[20:300, 30:33],
    STROKES[290:293, 30:450],
    STROKES[30:33, 30:450],
) = 1, 2, 2, 2
BOX = 134.5, 74.5, 366, 226


@both
@pytest.mark.parametrize(
    "prompts",
    [{"seeds": STROKES}, {"box": BOX}, {"box": BOX, "points": [(250, 150, 1), (140, 80, 0)]}],
    ids=["strokes", "box", "mix"],
)
def test_a_pasted_object_comes_out(method, prompts):
    assert iou(run(RGB, method, **prompts).labels == 1, OVAL) > 0.95


@both
def test_one_click_for_each_side(method):
    disc = np.hypot(*(np.indices((90, 120)) - 45)) < 30
    rgb = (
        np.where(disc[..., None], (200, 60, 50), (40, 90, 160)) + noise(90, 120, 3, levels=9)
    ).astype(np.uint8)
    np.testing.assert_array_equal(run(rgb, method, points=[(45, 45, 1), (110, 5, 0)]).labels, disc)


@pytest.mark.parametrize(
    "prompts",
    [{"points": [(250, 150, 1), (190, 150, 1), (310, 150, 1)]}, {"box": (0, 0, 480, 320)}],
    ids=["object-clicks", "whole-box"],
)
def test_no_background_mark_is_needed(prompts):
    assert iou(run(RGB, "cutout", **prompts).labels == 1, OVAL) > 0.8


@both
def test_marks_keep_their_labels_and_nothing_else_leaves_the_box(method):
    points = [(250, 150, 0), (251, 150, 1), (5, 5, 1), (200, 120, 0)]

    labels = run(RGB, method, points=points, box=(150, 100, 300, 200), scale=0.4).labels

    assert [labels[y, x] for x, y, _ in points] == [label for *_, label in points]
    assert labels.sum() == labels[100:200, 150:300].sum() + 1


def test_graph_cut_returns_the_labels_given_and_cutout_only_two():
    points = [(250, 150, 7), (20, 20, 3)]
    assert set(np.unique(run(RGB, "graph_cut", points=points).labels)) == {3, 7}
    assert set(np.unique(run(RGB, "cutout", points=[*points, (240, 100, 1)]).labels)) == {0, 1}
    with pytest.raises(InputError, match="random_walker"):
        run(RGB, "graph_cut", points=[*points, (240, 100, 1)])


@both
def test_with_every_pixel_marked_the_result_is_the_marks(method):
    seeds = noise(20, 30, levels=2).astype(np.int32) + 1
    np.testing.assert_array_equal(run(noise(20, 30, 3), method, seeds).labels == 1, seeds == 1)


def test_a_small_box_in_a_large_photo_keeps_its_detail():
    rgb, oval = pasted(6, radii=(14, 9))

    result = run(rgb, "cutout", box=(1405, 835, 1595, 965))

    assert iou(result.labels == 1, oval) > 0.95
    assert "working_size" not in result.details
    assert iou(cv2.resize(result.soft[1], rgb.shape[1::-1]) > 127, oval) > 0.95


def test_confidence_is_lower_where_there_is_nothing_to_cut_out():
    clear, vague = (run(rgb, "cutout", box=BOX) for rgb in (RGB, noise(*RGB.shape)))
    assert 1 >= clear.details["confidence"] > 0.85 > vague.details["confidence"] >= 0


def test_further_clicks_prepare_nothing():
    kept, made = {}, []

    def memory(name, make):
        if name not in kept:
            made.append(name)
            kept[name] = make()
        return kept[name]

    picture = Picture(pasted(2)[0], memory=memory)
    run(picture, "cutout", points=[(500, 300, 1)])
    first, points = list(made), [(500, 300, 1), (20, 20, 0)]

    labels = run(picture, "cutout", points=points).labels

    assert made == first != []
    np.testing.assert_array_equal(
        labels, run(replace(picture, memory=None), "cutout", points=points).labels
    )


def test_an_upload_gives_what_the_file_does_and_takes_its_preparation_along(server):
    client, file = server.client, saved(np.dstack([RGB, (STROKES != 2) * np.uint8(255)]))
    image_id = client.post("/v1/images", files={"image": file}).json()["id"]
    folder = server.data_dir / "store/images" / image_id

    for more in {}, {"box": json.dumps(BOX)}, {"smoothing": "median"}, {"scale": 0.5}, {}:
        fields = {"points": clicks((250.5, 150.2, 1)), "output": "cutout.png", **more}
        assert (
            post(client, "cutout", None, image_id=image_id, **fields).content
            == post(client, "cutout", file, **fields).content
        )

    assert len(list(folder.iterdir())) > 2
    client.delete(f"/v1/images/{image_id}")
    assert not folder.exists()


def test_the_outputs_agree(client):
    job = post(client, "cutout", saved(RGB), "job.json", box=json.dumps(BOX)).json()
    mask, soft, rgba = (
        opened(client.get(job["outputs"][f"{n}.png"]).content)
        for n in ("mask", "probability", "cutout")
    )

    np.testing.assert_array_equal(soft > 127, mask > 0)
    assert not rgba[mask == 0].any()
    assert ((rgba[..., 3] > 0) & (rgba[..., 3] < 255)).any()


@pytest.mark.parametrize(
    ("method", "fields", "named"),
    [
        ("cutout", {}, "needs at least one"),
        ("cutout", {"points": clicks((5, 5, 0))}, "nothing marks the object"),
        ("graph_cut", {"points": clicks((5, 5, 1))}, "label of its own"),
        ("cutout", {"box": "[10, 10, 10, 50]"}, "is empty"),
        ("cutout", {"box": "[10, 10, 452, 50]"}, "451x300"),
        ("cutout", {"box": "[1, 2, 3]"}, "box"),
        ("cutout", {"box": "[1, 2, 3, NaN]"}, "finite"),
    ],
    ids=range(7),
)
def test_prompts_that_will_not_do(client, method, fields, named):
    assert named in refusal(post(client, method, **fields), 422)
