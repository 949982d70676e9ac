"""The colour of each segment."""

import numpy as np

from segmentd.core.arrays import Labels, Longs2, Longs3, Rgb
from segmentd.core.jit import parallel_kernel, prange
from segmentd.core.maps.runs import bands_for


def color_sums(labels: Labels, count: int, rgb: Rgb) -> Longs2:
    """For each label: its sums of red, green and blue, and its area."""
    sums = np.zeros((bands_for(labels.size, count), count, 4), np.int64)
    _add_up(labels, rgb, sums)
    return np.asarray(sums.sum(axis=0))


def mean_colors(sums: Longs2) -> Rgb:
    return (sums[:, :3] / np.maximum(sums[:, 3:], 1)).round().astype(np.uint8)


@parallel_kernel
def _add_up(labels: Labels, rgb: Rgb, sums: Longs3) -> None:
    height, width = labels.shape
    for band in prange(len(sums)):
        for y in range(band * height // len(sums), (band + 1) * height // len(sums)):
            row, pixels = labels[y], rgb[y].reshape(-1)
            start = red = green = blue = 0
            for x in range(width):  # A run adds up in registers, and is stored once.
                red, green, blue = (
                    red + pixels[3 * x],
                    green + pixels[3 * x + 1],
                    blue + pixels[3 * x + 2],
                )
                if x + 1 == width or row[x + 1] != row[x]:
                    label = np.uint32(row[x])
                    sums[band, label, 0] += red
                    sums[band, label, 1] += green
                    sums[band, label, 2] += blue
                    sums[band, label, 3] += x + 1 - start
                    start, red, green, blue = x + 1, 0, 0, 0
