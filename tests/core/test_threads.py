import numpy as np
import pytest
from scipy import ndimage

from segmentd.core import threads
from segmentd.core.pixels import filters, spaces
from tests.samples import CAT, noise, run


@pytest.mark.parametrize("reach", [0, 1, 7])
@pytest.mark.parametrize("shape", [(1, 300_000), (3, 300_000), (1200, 700)])
def test_bands_give_what_the_whole_image_would(shape, reach):
    image = noise(*shape)

    def sums(band):
        return ndimage.convolve1d(band.astype(int), np.ones(2 * reach + 1, int), axis=0)

    np.testing.assert_array_equal(threads.in_bands(sums, image, reach), sums(image))


@pytest.mark.parametrize(
    "stage",
    [
        filters.gradient,
        filters.texture,
        lambda rgb: spaces.coordinates(rgb, "hsv"),
        lambda rgb: run(rgb, "kmeans", opening=2, closing=3).labels,
        lambda rgb: run(rgb, "kmeans", smoothing="median", smoothing_radius=4).labels,
    ],
)
def test_no_stage_shows_seams(stage, monkeypatch):
    whole = stage(CAT)
    monkeypatch.setattr(threads, "_BAND_PIXELS", 2000)
    np.testing.assert_array_equal(stage(CAT), whole)
