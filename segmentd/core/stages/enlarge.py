"""From working-size labels to full-size ones whose edges follow the full-size image."""

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats2, Labels, Rgb
from segmentd.core.jit import helper, parallel_kernel, prange, signed
from segmentd.core.picture import Picture

_DISTANCE_WEIGHT = 120.0  # One small pixel away counts like this squared difference in colour.


def enlarge(labels: Labels, small: Picture, full: Picture) -> Labels:
    """Each pixel takes the label of the most alike among the 3x3 small pixels around it."""
    known = labels if small.hidden is None else np.where(small.hidden, -1, labels)
    out = np.empty(full.shape, np.int32)
    _enlarge(known, small.rgb, full.rgb, out)
    return out


@helper
def _is_plain(labels: Labels, y0: int, y1: int, x0: int, x1: int, label: int) -> bool:
    differs = False
    for y in range(y0, y1):
        for x in range(x0, x1):
            differs |= labels[y, x] != label
    return not differs


@helper
def _most_alike(
    labels: Labels, small: Rgb, window: tuple[int, int, int, int], down: float,
    across: simd.Vector, colors: Floats2,
) -> simd.Vector:  # fmt: skip
    """For a vector of pixels, the place in the window, as 4 * row + column."""
    red, green, blue = (
        simd.load(colors, (0, 0)),
        simd.load(colors, (1, 0)),
        simd.load(colors, (2, 0)),
    )
    best, choice = simd.splat(np.inf), simd.splat(0)
    for y in range(window[1] - window[0]):
        for x in range(window[3] - window[2]):
            row, column = np.uint64(window[0] + y), np.uint64(window[2] + x)
            if labels[row, column] >= 0:
                r, g = red - small[row, column, 0], green - small[row, column, 1]
                b, dx = blue - small[row, column, 2], across - x
                cost = (dx * dx + (down - y) ** 2) * _DISTANCE_WEIGHT + r * r + g * g + b * b
                choice = simd.if_less(cost, best, 4 * y + x, choice)
                best = simd.minimum(cost, best)
    return choice


@parallel_kernel
def _enlarge(labels: Labels, small: Rgb, full: Rgb, out: Labels) -> None:
    (rows, columns), (height, width) = labels.shape, out.shape
    step_y, step_x = rows / height, columns / width
    for index in prange(rows):
        row, right = signed(index), 0
        top = (2 * row * height + rows) // (2 * rows)
        bottom = (2 * (row + 1) * height + rows) // (2 * rows)
        colors, choices = np.zeros((3, simd.LANES), np.float32), np.empty(simd.LANES, np.int32)
        for column in range(columns):
            left, right = right, int((column + 1) / step_x + 0.5)
            y0, x0 = max(row - 1, 0), max(column - 1, 0)
            window = y0, min(row + 2, rows), x0, min(column + 2, columns)
            if _is_plain(labels, *window, labels[row, column]):
                for y in range(top, bottom):
                    for x in range(left, right, simd.LANES):
                        _fill(out, y, x, max(labels[row, column], 0))
                continue
            for y in range(top, bottom):
                down = (y + 0.5) * step_y - 0.5 - y0
                for start in range(left, right, simd.LANES):
                    count = min(right - start, simd.LANES)
                    for i in range(count):
                        for c in range(3):
                            colors[c, i] = full[np.uint64(y), np.uint64(start + i), c]
                    across = simd.ramp() * step_x + ((start + 0.5) * step_x - 0.5 - x0)
                    simd.store(choices, 0, _most_alike(labels, small, window, down, across, colors))
                    for i in range(count):
                        place = np.uint64(y0 + (choices[i] >> 2)), np.uint64(x0 + (choices[i] & 3))
                        out[np.uint64(y), np.uint64(start + i)] = labels[place]


@helper
def _fill(out: Labels, y: int, start: int, label: int) -> None:
    """A whole vector, where it fits. The next cells paint over the excess."""
    if start + simd.LANES <= out.shape[1]:
        simd.fill(out, (y, start), label)
    else:
        for x in range(start, out.shape[1]):
            out[y, x] = label
