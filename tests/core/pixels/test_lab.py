import numba
import numpy as np
from skimage.color import rgb2lab

from segmentd.core import simd
from segmentd.core.pixels.lab import convert_row
from tests.samples import noise


def test_lab_matches_scikit_image():
    rgb = noise(1, 5003, 3)
    rgb[0, :256] = np.arange(256)[:, None]
    lab = np.zeros((1, 3, simd.padded(5003)), np.float32)

    numba.njit(lambda rgb, lab: convert_row(rgb, 0, 0, 1, lab, 0))(rgb, lab)

    np.testing.assert_allclose(lab[0, :, :5003].T, rgb2lab(rgb)[0], atol=0.1)
