"""Pictures of a result, to be looked at."""

import numpy as np

from segmentd.core.arrays import Bytes2, Bytes3, Labels, Rgb
from segmentd.core.jit import kernel
from segmentd.core.maps.colors import color_sums, mean_colors
from segmentd.core.method import Segmentation
from segmentd.core.outputs.png import Painter

LINE_COLOR = (255, 230, 0)
_SIDE_PER_LINE_PIXEL = 1500  # Lines thicken with the photo, to stay visible when it fits a screen.


def overlay(result: Segmentation, rgb: Rgb) -> Painter:
    thickness = max(round(result.labels.size**0.5 / _SIDE_PER_LINE_PIXEL), 1)
    return lambda rows: _with_boundaries(result.labels[rows.start :], rgb[rows], thickness)


def mean(result: Segmentation, rgb: Rgb) -> Painter:
    colors = mean_colors(color_sums(result.labels, result.count, rgb))
    return lambda rows: _filled(result.labels[rows], colors)


@kernel
def _with_boundaries(labels: Labels, rgb: Rgb, thickness: int) -> Bytes3:
    """`labels` go on below the last row of `rgb`, if the image does."""
    (height, width), canvas = labels.shape, np.empty(rgb.shape, np.uint8)
    for y in range(len(rgb)):
        row, on_line = labels[y], np.zeros(width, np.bool_)
        for reach in range(1, thickness + 1):
            below, right = labels[min(y + reach, height - 1)], row[reach:]
            for x in range(width):
                on_line[x] |= row[x] != below[x]
            for x in range(len(right)):
                on_line[x] |= row[x] != right[x]
        photo, out = rgb[y].reshape(-1), canvas[y].reshape(-1)
        for x in range(width):
            red, green, blue = photo[3 * x], photo[3 * x + 1], photo[3 * x + 2]
            out[3 * x] = LINE_COLOR[0] if on_line[x] else red
            out[3 * x + 1] = LINE_COLOR[1] if on_line[x] else green
            out[3 * x + 2] = LINE_COLOR[2] if on_line[x] else blue
    return canvas


@kernel
def _filled(labels: Labels, colors: Bytes2) -> Bytes3:
    canvas = np.empty((*labels.shape, 3), np.uint8)
    flat, out = labels.reshape(-1), canvas.reshape(-1)
    for i in range(len(flat)):
        label = np.uint32(flat[i])
        red, green, blue = colors[label, 0], colors[label, 1], colors[label, 2]
        out[3 * i], out[3 * i + 1], out[3 * i + 2] = red, green, blue
    return canvas
