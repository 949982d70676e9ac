"""Pictures of a result, to be looked at."""

import numpy as np

from segmentd.core.arrays import Bytes2, Bytes3, Labels, Rgb
from segmentd.core.jit import parallel_kernel, prange, signed
from segmentd.core.maps.colors import color_sums, mean_colors
from segmentd.core.method import Segmentation

_LINE_COLOR = (255, 230, 0)
_SIDE_PER_LINE_PIXEL = 1500  # Lines thicken with the photo, to stay visible when it fits a screen.


def overlay(result: Segmentation, rgb: Rgb) -> Rgb:
    canvas = np.empty(rgb.shape, np.uint8)
    thickness = max(round(result.labels.size**0.5 / _SIDE_PER_LINE_PIXEL), 1)
    _draw_boundaries(result.labels, rgb, thickness, canvas)
    return canvas


def mean(result: Segmentation, rgb: Rgb) -> Rgb:
    canvas = np.empty(rgb.shape, np.uint8)
    _fill(result.labels, mean_colors(color_sums(result.labels, result.count, rgb)), canvas)
    return canvas


@parallel_kernel
def _draw_boundaries(labels: Labels, rgb: Rgb, thickness: int, canvas: Bytes3) -> None:
    height, width = labels.shape
    for y in prange(height):
        row, on_line = labels[y], np.zeros(width, np.bool_)
        for reach in range(1, thickness + 1):
            below, right = labels[min(signed(y) + reach, height - 1)], row[reach:]
            for x in range(width):
                on_line[x] |= row[x] != below[x]
            for x in range(len(right)):
                on_line[x] |= row[x] != right[x]
        photo, out = rgb[y].reshape(-1), canvas[y].reshape(-1)
        for x in range(width):
            red, green, blue = photo[3 * x], photo[3 * x + 1], photo[3 * x + 2]
            out[3 * x] = _LINE_COLOR[0] if on_line[x] else red
            out[3 * x + 1] = _LINE_COLOR[1] if on_line[x] else green
            out[3 * x + 2] = _LINE_COLOR[2] if on_line[x] else blue


@parallel_kernel
def _fill(labels: Labels, colors: Bytes2, canvas: Bytes3) -> None:
    for y in prange(len(labels)):
        row, out = labels[y], canvas[y].reshape(-1)
        for x in range(len(row)):
            label = np.uint32(row[x])
            red, green, blue = colors[label, 0], colors[label, 1], colors[label, 2]
            out[3 * x], out[3 * x + 1], out[3 * x + 2] = red, green, blue
