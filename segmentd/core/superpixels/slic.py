"""SLIC superpixels.

Achanta et al. (2012), "SLIC Superpixels Compared to State-of-the-Art Superpixel Methods".
The centres settle on a lattice of sampled pixels; one last pass then labels every pixel.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Doubles1, Doubles2, Floats1, Floats2, Floats3, Labels, Longs1, Rgb
from segmentd.core.jit import helper, parallel_kernel, prange
from segmentd.core.maps.pieces import Pieces
from segmentd.core.picture import Picture
from segmentd.core.pixels.lab import convert_row

_BAND = 8  # Rows labelled together: few enough to stay in cache.
_MAX_TASKS = 16
_MIN_SAMPLES, _MAX_SAMPLES = 6, 16  # Along a cell's side; large cells can afford more.
# In cells. Windows round outward to whole vectors and bands, which adds much to a small cell's.
_SMALL_REACH, _LARGE_REACH = 0.8, 1.1
LARGE_CELL = 32**2
# Colour differences count linearly, and chroma above lightness, which shading also changes.
_LIGHTNESS_WEIGHT, _CHROMA_WEIGHT = 6.0, 15.0


def slic(
    picture: Picture, n_segments: int, compactness: float, iterations: int
) -> tuple[Labels, int]:
    """Connected superpixels, numbered without gaps, and how many there are."""
    rgb, (height, width) = picture.rgb, picture.shape
    n_segments = min(n_segments, height * width)
    plan = _plan(height, width, n_segments)
    (step_x, step_y), (first_x, first_y), (columns, lines) = plan.step, plan.first, plan.samples
    lattice = np.zeros((-(-lines // _BAND) * _BAND, 3, simd.padded(columns)), np.float32)
    _sample(rgb, first_x, step_x, first_y, step_y, lattice[:lines])
    centres, pull = plan.centres.copy(), compactness / plan.side
    step = plan.step.astype(np.float64)
    _settle(lattice, lines, columns, centres, plan.reach / step, step * pull, iterations)
    centres[:, :2] = centres[:, :2] * plan.step + plan.first
    del lattice

    labels = np.empty((height, width), np.int32)
    _label_pixels(rgb, centres, plan.home_rows, plan.reach[0], plan.reach[1], pull, labels)
    return labels, _make_connected(labels, picture, n_segments)


class _Plan(NamedTuple):
    """The grid and the lattice. Pairs are (x, y)."""

    centres: Floats2  # x and y on the lattice, then room for L, a and b.
    home_rows: Floats1
    side: float
    reach: Doubles1
    step: Longs1
    first: Longs1
    samples: Longs1


@lru_cache(maxsize=2)
def _plan(height: int, width: int, n_segments: int) -> _Plan:
    rows = _count_rows(height, width, n_segments)
    cell = np.array([width / (n_segments // rows), height / rows])
    homes = grid_points(height, width, n_segments)
    reach = np.maximum(cell * (_LARGE_REACH if cell.prod() >= LARGE_CELL else _SMALL_REACH), 1)
    step = np.maximum(cell // np.clip(cell / 5, _MIN_SAMPLES, _MAX_SAMPLES), 1).astype(np.int64)
    first = (step - 1) // 2
    centres = np.zeros((n_segments, 5), np.float32)
    centres[:, :2] = (homes - first) / step
    side, samples = (
        max(math.sqrt(cell.prod()), cell.max() / 2),
        -((first - (width, height)) // step),
    )
    return _Plan(centres, homes[:, 1].astype(np.float32), side, reach, step, first, samples)


def _count_rows(height: int, width: int, count: int) -> int:
    return min(max(round(math.sqrt(count * height / width)), 1), height, count)


def grid_points(height: int, width: int, count: int) -> Doubles2:
    """Exactly `count` (x, y) points, spread evenly."""
    rows = _count_rows(height, width, count)
    row_starts = np.arange(rows + 1) * count // rows
    lengths = np.diff(row_starts)
    row = np.repeat(np.arange(rows), lengths)
    x = (np.arange(count) - row_starts[row] + 0.5) * width / lengths[row]
    return np.column_stack([x, (row + 0.5) * height / rows]) - 0.5


def _make_connected(labels: Labels, picture: Picture, count: int) -> int:
    """Keep the `count` largest pieces as superpixels, and let them absorb the others."""
    pieces = Pieces.of(labels, picture.hidden)
    sizes = np.where(pieces.hidden, 0, pieces.sizes)
    count = min(math.ceil(count * int(sizes.sum()) / labels.size), len(sizes))
    keep = np.zeros(len(sizes), np.bool_)
    keep[np.argpartition(sizes, -count)[-count:]] = True
    del sizes
    return pieces.paint_numbered(pieces.hosts(keep, picture.rgb), labels)


@helper
def _window(centre: float, reach: float, low: int, high: int) -> tuple[int, int]:
    return max(int(centre - reach + 1), low), min(int(centre + reach + 1), high)


@helper
def _claim_band(
    lab: Floats3, top: int, width: int, centres: Floats2, home_rows: Floats1,
    reach: tuple[float, float], pull: tuple[float, float], owners: Floats2,
) -> None:  # fmt: skip
    """Give each pixel of the band that starts at row `top` to the nearest centre, or to -1."""
    # A centre stays within one reach of its home row, so only these can touch the band.
    first = count_below(home_rows, top - 2 * reach[1] - 1)
    last = count_below(home_rows, top + _BAND + 2 * reach[1] + 1)
    # Each distance carries its centre in its lowest bits, so one minimum finds both.
    bits = 1
    while last - first >> bits:
        bits += 1
    for row in range(_BAND):
        for x in range(0, width, simd.LANES):
            simd.store(owners, (row, x), simd.tag(1e30, 0, bits))
    for index in range(first, last):
        cx, cy = centres[index, 0], centres[index, 1]
        y0, y1 = _window(cy, reach[1], top, top + _BAND)
        if y0 >= y1:
            continue
        x0, x1 = _window(cx, reach[0], 0, width)
        cl, ca, cb = centres[index, 2], centres[index, 3], centres[index, 4]
        for x in range(x0 - x0 % simd.LANES, x1, simd.LANES):
            dx = (simd.ramp() + (np.float32(x) - cx)) * pull[0]
            across = dx * dx + 1  # Never zero, which the tag would make subnormal.
            for row in range(_BAND):
                dy = (np.float32(top + row) - cy) * np.float32(pull[1])
                distance = across + dy * dy
                distance += simd.absolute(simd.load(lab, (row, 0, x)) - cl) * _LIGHTNESS_WEIGHT
                chroma = simd.absolute(simd.load(lab, (row, 1, x)) - ca)
                chroma += simd.absolute(simd.load(lab, (row, 2, x)) - cb)
                claim = simd.tag(distance + chroma * _CHROMA_WEIGHT, index - first + 1, bits)
                simd.store(owners, (row, x), simd.minimum(claim, simd.load(owners, (row, x))))
    for row in range(_BAND):
        for x in range(0, width, simd.LANES):
            tag = simd.tag_of(simd.load(owners, (row, x)), bits)
            tag = simd.if_less(simd.ramp(), width - x, tag, 0)  # The padding belongs to no one.
            simd.store(owners, (row, x), simd.if_less(0, tag, tag + (first - 1), -1))


@helper
def count_below(ascending: Floats1, value: float) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


@helper
def _recentre(
    lab: Floats3, owners: Floats2, width: int, reach: tuple[float, float], index: int,
    centre: Floats1,
) -> None:  # fmt: skip
    x0, x1 = _window(centre[0], reach[0], 0, width)
    y0, y1 = _window(centre[1], reach[1], 0, len(lab))
    count = sum_x = sum_y = sum_l = sum_a = sum_b = simd.splat(0)
    for x in range(x0 - x0 % simd.LANES, x1, simd.LANES):
        for y in range(y0, y1):
            mine = simd.if_equal(simd.load(owners, (y, x)), index, 1, 0)
            count += mine
            sum_x += mine * (simd.ramp() + (x - x0))
            sum_y += mine * (y - y0)
            sum_l += mine * simd.load(lab, (y, 0, x))
            sum_a += mine * simd.load(lab, (y, 1, x))
            sum_b += mine * simd.load(lab, (y, 2, x))
    size = simd.total(count)
    if size:
        centre[0], centre[1] = x0 + simd.total(sum_x) / size, y0 + simd.total(sum_y) / size
        centre[2] = simd.total(sum_l) / size
        centre[3], centre[4] = simd.total(sum_a) / size, simd.total(sum_b) / size


@helper
def _start_on_smooth_ground(lab: Floats3, width: int, centre: Floats1) -> None:
    """Take the colour of the nearby sample with the lowest gradient, which is off any edge."""
    flattest, height = np.inf, len(lab)
    home_x, home_y = min(int(centre[0] + 0.5), width - 1), min(int(centre[1] + 0.5), height - 1)
    for y in range(max(home_y - 1, 0), min(home_y + 2, height)):
        for x in range(max(home_x - 1, 0), min(home_x + 2, width)):
            gradient = 1e-3 * (abs(x - home_x) + abs(y - home_y))
            for c in range(3):
                gradient += abs(lab[y, c, min(x + 1, width - 1)] - lab[y, c, max(x - 1, 0)])
                gradient += abs(lab[min(y + 1, height - 1), c, x] - lab[max(y - 1, 0), c, x])
            if gradient < flattest:
                flattest = gradient
                centre[2], centre[3], centre[4] = lab[y, 0, x], lab[y, 1, x], lab[y, 2, x]


@parallel_kernel
def _sample(rgb: Rgb, x0: int, step_x: int, y0: int, step_y: int, lab: Floats3) -> None:
    for row in prange(len(lab)):
        convert_row(rgb, y0 + row * step_y, x0, step_x, lab, row)


@parallel_kernel
def _settle(
    lab: Floats3, height: int, width: int, centres: Floats2, reach: Doubles1, pull: Doubles1,
    iterations: int,
) -> None:  # fmt: skip
    reach_x, reach_y, pull_x, pull_y = reach[0], reach[1], pull[0], pull[1]
    home_rows = centres[:, 1].copy()
    owners = np.full((len(lab), lab.shape[2]), -1, np.float32)
    for index in prange(len(centres)):
        _start_on_smooth_ground(lab[:height], width, centres[index])
    for _ in range(iterations):
        for band in prange(len(lab) // _BAND):
            top, bottom = band * _BAND, (band + 1) * _BAND
            _claim_band(
                lab[top:bottom], top, width, centres, home_rows, (reach_x, reach_y),
                (pull_x, pull_y), owners[top:bottom],
            )  # fmt: skip
        for index in prange(len(centres)):
            _recentre(lab[:height], owners, width, (reach_x, reach_y), index, centres[index])
            home = home_rows[index]
            centres[index, 1] = min(max(centres[index, 1], home - reach_y), home + reach_y)


@parallel_kernel
def _label_pixels(
    rgb: Rgb, centres: Floats2, home_rows: Floats1, reach_x: float, reach_y: float, pull: float,
    labels: Labels,
) -> None:  # fmt: skip
    height, width = labels.shape
    bands = (height + _BAND - 1) // _BAND
    tasks = min(bands, _MAX_TASKS)
    for task in prange(tasks):
        lab = np.zeros((_BAND, 3, simd.padded(width)), np.float32)
        owners = np.empty((len(lab), lab.shape[2]), np.float32)
        for band in range(task * bands // tasks, (task + 1) * bands // tasks):
            top = band * _BAND
            rows = min(_BAND, height - top)
            for row in range(rows):
                convert_row(rgb, top + row, 0, 1, lab, row)
            reach = reach_x, reach_y
            _claim_band(lab, top, width, centres, home_rows, reach, (pull, pull), owners)
            for row in range(rows):
                for x in range(width):
                    labels[top + row, x] = owners[row, x]
