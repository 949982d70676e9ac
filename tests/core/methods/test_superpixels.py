"""What holds for every method that makes superpixels, and what sets the better ones apart."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmentd.core.metrics.intrinsic import compactness, explained_variation
from segmentd.core.reading.photo import read_picture
from tests.samples import (
    CAT,
    NO_LIMIT,
    PHOTOS,
    count_pieces,
    halves,
    noise,
    run,
    same_partition,
    saved,
)

each_method = pytest.mark.parametrize("method", ["slic", "slic_kmeans", "superpixels", "watershed"])


@each_method
@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 300), st.sampled_from([0, 10, 1000]))
def test_labels_are_connected_and_gap_free(method, height, width, n_segments, compactness):
    result = run(noise(height, width, 3), method, n_segments=n_segments, compactness=compactness)

    np.testing.assert_array_equal(np.unique(result.labels), np.arange(result.count))
    assert count_pieces(result.labels) == result.count
    assert result.count <= n_segments or method == "slic_kmeans"


@pytest.mark.parametrize("method", ["slic", "superpixels", "watershed"])
@pytest.mark.parametrize("n_segments", [1, 7, 400, 20_000])
@pytest.mark.parametrize("image", [CAT, np.zeros_like(CAT), noise(*CAT.shape)])
def test_as_many_as_were_asked_for(method, image, n_segments):
    result = run(image, method, n_segments=n_segments)
    assert count_pieces(result.labels) == result.count == n_segments


@each_method
@pytest.mark.parametrize("n_segments", [4, 16, 50, 100, 400])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "image",
    [halves(60, 190), halves((200, 40, 40), (40, 90, 200)), halves(1000, 50_000, dtype=np.uint16)],
    ids=["grey", "rgb", "16-bit"],
)
def test_no_superpixel_crosses_a_step(method, image, turned, n_segments):
    picture = read_picture(saved(image.swapaxes(0, 1).copy() if turned else image), NO_LIMIT)

    labels = run(picture, method, n_segments=n_segments).labels

    labels = labels.T if turned else labels
    assert not set(labels[:, :27].ravel()) & set(labels[:, 27:].ravel())


def test_a_reduced_photo_keeps_its_count():
    result = run(cv2.resize(CAT, None, fx=3, fy=3), "superpixels")
    assert max(result.details["working_size"]) < 500
    assert count_pieces(result.labels) == result.count == 400


def test_compactness_makes_superpixels_compact():
    found = [compactness(run(CAT, "superpixels", compactness=c).labels, 400) for c in (0, 10, 300)]
    assert found == sorted(found)
    assert found[-1] > 0.7  # A square scores pi / 4.


@pytest.mark.parametrize("method", ["slic_kmeans", "superpixels"])
@pytest.mark.parametrize("name", PHOTOS)
def test_more_of_a_photo_is_kept_than_by_slic(method, name):
    plain, better = (run(PHOTOS[name], each) for each in ("slic", method))
    kept = [explained_variation(r.labels, r.count, PHOTOS[name]) for r in (plain, better)]
    assert kept[0] < kept[1]


@pytest.mark.parametrize(("scale", "thickness"), [(1, 1), (1, 2), (6, 3)])
def test_branches_against_the_sky_are_kept(scale, thickness):
    branches = np.zeros((300 * scale, 400 * scale), np.uint8)
    for end in (20, 20), (200, 5), (395, 140), (340, 159), (150, 40):
        cv2.line(branches, (200 * scale, 299 * scale), np.multiply(end, scale), 1, thickness)
    sky = np.linspace((120, 170, 240), (180, 210, 250), len(branches))[:, None]
    rgb = np.where(branches[..., None], (50, 40, 30), sky) + noise(*branches.shape, 3, levels=5)

    def kept(result):
        sizes = np.bincount(result.labels.ravel())
        # A diagonal line of single pixels needs as many again to be connected.
        is_branch = np.bincount(result.labels.ravel(), branches.ravel()) > 0.4 * sizes
        return is_branch[result.labels][branches > 0].mean()

    result = run(rgb.astype(np.uint8), "slic_kmeans")

    assert kept(result) > 0.95
    assert kept(result) > kept(run(rgb.astype(np.uint8), "slic"))
    assert result.details["superpixels"] == 400 > result.details["split"] > 0


def test_the_threshold_is_a_distance_in_rgb():
    rgb = halves((100, 100, 100), (130, 140, 100))  # 50 apart.
    found = [run(rgb, "slic_kmeans", n_segments=1, threshold=each) for each in (46, 54)]
    assert [(result.count, result.details["split"]) for result in found] == [(2, 1), (1, 0)]


def test_without_a_split_it_is_slic():
    assert same_partition(run(CAT, "slic_kmeans", threshold=442).labels, run(CAT, "slic").labels)
