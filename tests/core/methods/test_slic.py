import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import segmentation

from segmentd.core.metrics.intrinsic import compactness, explained_variation
from segmentd.core.picture import Picture
from segmentd.core.reading.photo import read_picture
from tests.samples import CAT, NO_LIMIT, PHOTOS, count_pieces, halves, noise, renumbered, run, saved


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 300), st.sampled_from([0, 10, 1000]))
def test_labels_are_connected_and_gap_free(height, width, n_segments, compactness):
    result = run(noise(height, width, 3), "slic", n_segments=n_segments, compactness=compactness)

    np.testing.assert_array_equal(np.unique(result.labels), np.arange(result.count))
    assert count_pieces(result.labels) == result.count <= n_segments


@pytest.mark.parametrize("n_segments", [1, 7, 400, 20_000])
@pytest.mark.parametrize("image", [CAT, np.zeros_like(CAT), noise(*CAT.shape)])
def test_as_many_as_were_asked_for(image, n_segments):
    result = run(image, "slic", n_segments=n_segments)
    assert count_pieces(result.labels) == result.count == n_segments


@pytest.mark.parametrize("n_segments", [4, 16, 50, 100, 400])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "image",
    [halves(60, 190), halves((200, 40, 40), (40, 90, 200)), halves(1000, 50_000, dtype=np.uint16)],
    ids=["grey", "rgb", "16-bit"],
)
def test_no_superpixel_crosses_a_step(image, turned, n_segments):
    picture = read_picture(saved(image.swapaxes(0, 1).copy() if turned else image), NO_LIMIT)

    labels = run(picture, "slic", n_segments=n_segments).labels

    labels = labels.T if turned else labels
    assert not set(labels[:, :27].ravel()) & set(labels[:, 27:].ravel())


@pytest.mark.parametrize("name", PHOTOS)
def test_keeps_as_much_of_a_photo_as_scikit_image(name):
    rgb = PHOTOS[name]
    theirs = renumbered(segmentation.slic(rgb, 400))
    count = int(theirs.max()) + 1

    ours = run(rgb, "slic", n_segments=count).labels

    assert explained_variation(ours, count, rgb) > explained_variation(theirs, count, rgb) - 0.005


def test_compactness_makes_superpixels_compact():
    found = [compactness(run(CAT, "slic", compactness=c).labels, 400) for c in (2, 10, 100)]
    assert found == sorted(found)
    assert found[-1] > 0.7  # A square scores pi / 4.


def test_transparent_gaps_leave_superpixels_connected():
    alpha = np.full(CAT.shape[:2], 255, np.uint8)
    alpha[:, 100:103] = alpha[50:52] = 0

    result = run(Picture(CAT, alpha), "slic")

    assert count_pieces(result.labels) == result.count
