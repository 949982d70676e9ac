"""The scores that need no truth."""

import cv2
import numpy as np

from segmentd.core.arrays import Labels, Longs2, Rgb
from segmentd.core.jit import kernel
from segmentd.core.maps.colors import color_sums


def compactness(labels: Labels, count: int) -> float:
    """Schick, Fischer & Stiefelhagen (2012), with perimeters counted in pixel edges."""
    measures = np.zeros((count, 2), np.int64)
    _measure(labels, measures)
    areas, perimeters = measures[measures[:, 0] > 0].T
    return float(4 * np.pi * ((areas / perimeters) ** 2).sum() / labels.size)


def explained_variation(labels: Labels, count: int, rgb: Rgb) -> float | None:
    """Moore et al. (2008): the share of the colour variance that the mean colours keep."""
    mean, deviation = (each.ravel() for each in cv2.meanStdDev(rgb))
    total = labels.size * (deviation**2).sum()
    if total < 0.25:  # One pixel one level off would give more.
        return None
    sums = color_sums(labels, count, rgb)
    areas = np.maximum(sums[:, 3:], 1)
    return min(float((sums[:, 3:] * (sums[:, :3] / areas - mean) ** 2).sum() / total), 1.0)


@kernel
def _measure(labels: Labels, measures: Longs2) -> None:
    """Each pixel has four edges, less the two that it shares with each like neighbour."""
    height, width = labels.shape
    for y in range(height):
        row, above = labels[y], labels[max(y - 1, 0)]
        start = joined = 0
        for x in range(width):
            joined += (row[x] == above[x]) & (y > 0)
            if x + 1 == width or row[x + 1] != row[x]:
                measures[row[x], 0] += x + 1 - start
                measures[row[x], 1] += 2 * (x + 1 - start - joined) + 2
                start, joined = x + 1, 0
