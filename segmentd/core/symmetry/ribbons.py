"""Histogram features: a strip along a would-be axis, compared with the strips on its two sides.

Tsogkas and Kokkinos (2012), "Learning-Based Symmetry Detection in Natural Images". One template,
three cells wide and nine long, is laid in eight directions on each level of a pyramid.
"""

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats2, Floats3
from segmentd.core.jit import helper, kernel
from segmentd.core.pixels.planes import blurred, resized
from segmentd.core.symmetry.cues import AXIS, BINS, CHANNELS, Cues
from segmentd.core.symmetry.perceptron import logits
from segmentd.core.symmetry.skeletons import Skeletons
from segmentd.core.threads import map_in_threads

LEVELS = 9
_CELLS = 2 ** (np.arange(1, LEVELS + 1) / 2)  # A cell's side on each level, in pixels.
RADII = 1.5 * _CELLS
# The (dx, dy) from one strip to the next.
NORMALS = (3, 0), (3, 1), (2, 2), (1, 3), (0, 3), (-1, 3), (-2, 2), (-3, 1)
MARGIN = 7
# After the histograms come this many plain planes, then this many edge tensors.
_PLAIN, _TENSORS = 5, 2
_FEATURES = 4 * CHANNELS + 3 * (1 + _PLAIN + _TENSORS)


def pyramid(cues: Cues, skeletons: Skeletons) -> list[Floats3]:
    """Each level's planes, with a margin."""
    lightness = (cues.channels[0] - cues.channels[0].mean()) / 30
    plain = lightness, cues.rarity, skeletons.figure, skeletons.ridges, cues.logits[AXIS] / 3 + 1
    planes, levels = [*cues.histograms, *plain, *cues.tensor, *cues.boundaries], []
    for cell in _CELLS:
        height, width = (max(round(side / cell), 1) for side in lightness.shape)
        levels.append(np.empty((len(planes), height + 2 * MARGIN, width + 2 * MARGIN), np.float32))
        for index, framed in enumerate(levels[-1]):
            planes[index] = blurred(resized(planes[index], (height, width)), 0.6)
            cv2.copyMakeBorder(planes[index], *(MARGIN,) * 4, cv2.BORDER_REPLICATE, framed)
    return levels


def measure(levels: list[Floats3], level: int, direction: int) -> Floats2:
    """As (features, cells), where the cells include the margin."""
    count, height, width = levels[level].shape
    features = np.zeros((_FEATURES, simd.padded(height * width)), np.float32)
    _measure(levels[level].reshape(count, -1), width, *NORMALS[direction], features)
    features[-1] = level
    return features


def evidence(levels: list[Floats3], units: Floats2, shape: tuple[int, ...]) -> Floats3:
    """For each level, the logit of an axis in the likeliest direction."""

    def best(level: int) -> Floats2:
        _, height, width = levels[level].shape
        each = [logits(measure(levels, level, way), units) for way in range(len(NORMALS))]
        top = np.max(each, axis=0)[: height * width].reshape(height, width)
        inner = top[MARGIN:-MARGIN, MARGIN:-MARGIN]
        return np.asarray(cv2.resize(inner, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)

    return np.array(map_in_threads(best, range(LEVELS)))


@helper
def _sum_along(plane: Floats1, far: int, near: int, strip: Floats1) -> None:
    out = strip[far : len(plane) - far]
    a, b, c, d = plane[far - near :], plane[far:], plane[far + near :], plane[2 * far :]
    for i in range(len(out)):
        out[i] = (plane[i] + a[i] + b[i] + c[i] + d[i]) * np.float32(0.2)


@helper
def _add_chi_squared(strip: Floats1, before: int, after: int, sums: Floats1) -> None:
    out, other = sums[before : len(strip) - after], strip[before + after :]
    for i in range(len(out)):
        gap = strip[i] - other[i]
        out[i] += gap * gap / (strip[i] + other[i] + np.float32(0.01))


@helper
def _sort_sides(values: Floats1, before: int, after: int, low: Floats1, high: Floats1) -> None:
    lows, highs, other = low[before : len(values) - after], high[before:], values[before + after :]
    for i in range(len(lows)):
        lows[i], highs[i] = min(values[i], other[i]), max(values[i], other[i])


@helper
def _take_roots(values: Floats1) -> None:
    for i in range(len(values)):
        values[i] = np.sqrt(values[i])


@kernel
def _measure(planes: Floats2, width: int, dx: int, dy: int, out: Floats2) -> None:
    """A feature of one side is sorted with the other side's, so that a half turn changes none."""
    cells = planes.shape[1]
    side, half = dy * width + dx, round(dy * 0.51) * width + round(dx * 0.51)
    third = abs(round(dy / 3) * width + round(dx / 3))
    far, near = abs(dx * width - dy), abs(round(dx * 0.45) * width - round(dy * 0.45))
    work = np.zeros((4, cells), np.float32)
    strip, step, steps, edges = work[0], work[1], work[2], work[3]
    for channel in range(CHANNELS):
        rows = out[4 * channel :]
        for plane in range(channel * BINS, (channel + 1) * BINS):
            _sum_along(planes[plane], far, near, strip)
            _add_chi_squared(strip, 0, side, step)
            _add_chi_squared(strip, side, side, rows[0])
            _add_chi_squared(strip, third, third, rows[1])
        _sort_sides(step, side, 0, rows[2], rows[3])
        for i in range(cells):
            steps[i], step[i] = steps[i] + step[i], 0
    rows, others = out[4 * CHANNELS :], planes[CHANNELS * BINS :]
    _sort_sides(steps, side, 0, rows[0], rows[1])
    for feature in range(4 * CHANNELS + 2):
        _take_roots(out[feature])
    length = dx * dx + dy * dy
    cosine, sine = np.float32((dx * dx - dy * dy) / length), np.float32(2 * dx * dy / length)
    for kind in range(_PLAIN + _TENSORS):
        source, reach = others[kind], side
        if kind >= _PLAIN:
            tensor, source, reach = others[3 * kind - 2 * _PLAIN :], edges, half
            for i in range(cells):
                edges[i] = tensor[0, i] + cosine * tensor[1, i] + sine * tensor[2, i]
        centre = rows[2 + 3 * kind, :cells]
        _sum_along(source, far, near, centre)
        _sort_sides(centre, reach, reach, rows[3 + 3 * kind], rows[4 + 3 * kind])
