import numpy as np
import pytest
from skimage import segmentation

from segmentd.core.metrics.intrinsic import compactness, explained_variation
from segmentd.core.picture import Picture
from tests.samples import CAT, PHOTOS, count_pieces, renumbered, run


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
