"""Symmetry axes, from a random forest whose leaves are 8x8 pictures of an axis.

The structured forest follows Dollár and Zitnick (2015), "Fast Edge Detection Using Structured
Forests".
"""

from typing import NamedTuple

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Bytes3, Floats1, Floats2, Floats3, Ints2
from segmentd.core.jit import kernel
from segmentd.core.learned.files import Model
from segmentd.core.pixels.planes import blurred, slopes
from segmentd.core.symmetry.features import STRIDE, WINDOW, Survey, window_features

_GAIN = 2  # The forest's votes rarely pass one half.
_LEAST_STRENGTH = 8
_BINOMIAL, _SHARPENING = np.array([0.25, 0.5, 0.25], np.float32), 0.8


class Axes(NamedTuple):
    """Both maps have the detector's own small size."""

    strength: Floats2  # From 0 to 1.
    radii: Floats2  # How far the region of an axis here would reach to each side.

    @classmethod
    def of(cls, survey: Survey, model: Model) -> "Axes":
        shape, pixels = survey.shape, survey.pixel_features(model["ribbon_units"])
        windows = window_features(pixels, shape, model["pixel_units"])
        (height, width), forest = shape, model["forest"]
        leaves = forest.values.take(forest.leaves(windows)).astype(np.int32)
        sums = np.zeros((3, height + WINDOW, width + WINDOW), np.float32)
        _add_votes(leaves, -(-width // STRIDE), model["patches"], model["log_radii"], sums)
        votes, radii, voters = sums[:, WINDOW // 2 : -WINDOW // 2, WINDOW // 2 : -WINDOW // 2]
        # The windows' stride leaves stripes, which this filter removes; then ridges are sharpened.
        even = cv2.sepFilter2D(votes / voters * (_GAIN / 255), -1, _BINOMIAL, _BINOMIAL)
        strength = (even + _SHARPENING * (even - blurred(even, 1.5))).clip(0, 1)
        return cls(strength, np.exp(radii / (votes + 1e-3)))

    def thinned(self, shape: tuple[int, int]) -> Bytes2:
        """The strength along its ridges at any size: one pixel in each row, or in each column."""
        dx, dy = slopes(blurred(self.strength, 1))
        steep = (slopes(dx)[0] < slopes(dy)[1]).view(np.uint8)
        out = np.zeros(shape, np.uint8)
        large = cv2.resize(self.strength, shape[::-1], interpolation=cv2.INTER_CUBIC)
        _keep_ridges(np.asarray(large, np.float32), steep, out)
        return out


@kernel
def _add_votes(
    leaves: Ints2, columns: int, patches: Bytes3, log_radii: Floats1, sums: Floats3
) -> None:
    votes, radii = np.empty(WINDOW**2, np.float32), np.empty(WINDOW**2, np.float32)
    flat = patches.reshape(len(patches), -1)
    for window in range(leaves.shape[1]):
        votes[:], radii[:] = 0, 0
        for leaf in leaves[:, window]:
            patch, radius = flat[leaf], log_radii[leaf]
            for i in range(len(patch)):
                votes[i] += np.float32(patch[i])
                radii[i] += np.float32(patch[i]) * radius
        top, left = window // columns * STRIDE, window % columns * STRIDE
        for i in range(WINDOW**2):
            y, x = np.uint64(top + i // WINDOW), np.uint64(left + i % WINDOW)
            sums[0, y, x] += votes[i]
            sums[1, y, x] += radii[i]
            sums[2, y, x] += len(leaves)


@kernel
def _keep_ridges(strength: Floats2, steep: Bytes2, out: Bytes2) -> None:
    (height, width), (rows, columns) = strength.shape, steep.shape
    for y in range(1, height - 1):
        ways = steep[y * rows // height]
        for x in range(1, width - 1):
            value = strength[y, x]
            in_row = strength[y, x - 1] < value >= strength[y, x + 1]
            in_column = strength[y - 1, x] < value >= strength[y + 1, x]
            if (in_row or in_column) and (in_row if ways[x * columns // width] else in_column):
                out[y, x] = min(255 * value + 0.5, 255) * (255 * value >= _LEAST_STRENGTH)
