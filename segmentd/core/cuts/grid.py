"""The cheapest way to part an image's free pixels into object and background.

Boykov and Jolly (2001), "Interactive Graph Cuts for Optimal Boundary & Region Segmentation".
"""

import cv2
import numpy as np

from segmentd.core.arrays import Floats2, Ints1, Ints2, Labels, Mask, Rgb
from segmentd.core.cuts.flow import source_side
from segmentd.core.jit import kernel, parallel_kernel, prange, signed

FREE, ABSENT = -1, -2  # Beside 0 and 1, for pixels whose side is given.
UNITS = 64  # Costs are rounded to whole numbers of 1 / UNITS, so that the cut is exact.
STEPS = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)
_TABLE, _TABLE_REACH = 1024, 8  # exp(-x) is tabled up to x = 8.
_FLOOR = 0.02  # Of a cut's cost, which keeps outlines short even along strong edges.


def cut_grid(rgb: Rgb, sides: Labels, gains: Floats2, smoothness: float, sigma: float) -> Mask:
    """Maximise the object's `gains`, less a cost for each pair of 8-neighbours that are parted.

    That cost is `smoothness` exp(-d² / 2 sigma²) over their distance, for a difference d in RGB.
    """
    found = np.equal(sides, 1)
    found[sides == FREE] = source_side(*network(rgb, sides, gains, smoothness, sigma))
    return found


def network(
    rgb: Rgb, sides: Labels, gains: Floats2, smoothness: float, sigma: float
) -> tuple[Ints2, Ints2, Ints1]:
    """The arguments of `source_side`, with the free pixels as nodes in raster order."""
    numbers, count = _number(sides)
    heads, spare = np.empty((2, count, len(STEPS)), np.int32)
    supply, decay = np.empty(count, np.int32), np.exp(-np.linspace(0, _TABLE_REACH, _TABLE))
    costs = np.outer([1, 0.5**0.5], UNITS * smoothness * (decay + _FLOOR)).round().astype(np.int32)
    _connect(
        rgb,
        sides,
        numbers,
        gains,
        costs,
        _TABLE / _TABLE_REACH / (2 * sigma**2),
        heads,
        spare,
        supply,
    )
    return heads, spare, supply


def typical_step(rgb: Rgb) -> float:
    """The root mean square of the differences between neighbours, as GrabCut sets its sigma."""
    pairs = (rgb[1:], rgb[:-1]), (rgb[:, 1:], rgb[:, :-1])
    squares = sum(cv2.norm(one, other, cv2.NORM_L2SQR) for one, other in pairs if one.size)
    return max(float(np.sqrt(1.5 * squares / rgb.size)), 1)


@kernel
def _number(sides: Labels) -> tuple[Labels, int]:
    numbers, count = np.empty_like(sides), 0
    for y in range(len(sides)):
        for x in range(sides.shape[1]):
            numbers[y, x] = count
            count += sides[y, x] == FREE
    return numbers, count


@parallel_kernel
def _connect(
    rgb: Rgb, sides: Labels, numbers: Labels, gains: Floats2, costs: Ints2, scale: float,
    heads: Ints2, spare: Ints2, supply: Ints1,
) -> None:  # fmt: skip
    height, width = sides.shape
    for y in prange(height):
        for x in range(width):
            if sides[y, x] != FREE:
                continue
            node, gain = np.uint32(numbers[y, x]), int(np.rint(UNITS * gains[y, x]))
            for arc in range(len(STEPS)):
                v, u = np.uint64(signed(y) + STEPS[arc][0]), np.uint64(x + STEPS[arc][1])
                heads[node, arc], spare[node, arc] = node, 0
                if v >= height or u >= width or sides[v, u] == ABSENT:
                    continue
                squared = 0
                for channel in range(3):
                    squared += (signed(rgb[y, x, channel]) - signed(rgb[v, u, channel])) ** 2
                cost = costs[arc // 4, min(int(squared * scale), _TABLE - 1)]
                if sides[v, u] == FREE:
                    heads[node, arc], spare[node, arc] = numbers[v, u], cost
                else:
                    gain += cost if sides[v, u] else -cost
            supply[node] = gain
