"""Mean shift with a flat kernel, on weighted points.

Comaniciu & Meer (2002), "Mean Shift: A Robust Approach Toward Feature Space Analysis".
"""

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Doubles1, Doubles2, Floats1, Floats2
from segmentd.core.jit import helper, parallel_kernel, prange
from segmentd.core.superpixels.slic import count_below

_MAX_STEPS = 100
_SETTLED = 1e-4  # A squared step, in bandwidths.


def climb(places: Doubles2, colors: Doubles2, weights: Doubles1) -> Doubles2:
    """The colour of each point's mode. Places and colours are measured in bandwidths.

    A window holds the points within 1 in place and within 1 in colour.
    """
    order = np.argsort(places[:, 1], kind="stable")  # A window is then one stretch of the points.
    table = np.zeros((3 + colors.shape[1], len(order) + simd.LANES), np.float32)
    table[:, : len(order)] = np.column_stack([places, colors, weights])[order].T
    found = np.ascontiguousarray(table[:-1, : len(order)].T)
    _climb(table, found)
    modes = np.empty(colors.shape)
    modes[order] = found[:, 2:]
    return modes


@helper
def _squared_distance(
    table: Floats2, start: int, mode: Floats1, first: int, stop: int
) -> simd.Vector:
    distance = simd.splat(0)
    for axis in range(first, stop):
        gap = simd.load(table, (axis, start)) - mode[axis]
        distance += gap * gap
    return distance


@helper
def _shift(table: Floats2, rows: Floats1, mode: Floats1, sums: Floats2) -> float:
    axes, mass = len(mode), simd.splat(0)
    for axis in range(axes):
        simd.store(sums, (axis, 0), 0)
    for start in range(count_below(rows, mode[1] - 1), count_below(rows, mode[1] + 1), simd.LANES):
        apart = _squared_distance(table, start, mode, 0, 2)
        weight = simd.if_less(apart, 1, simd.load(table, (axes, start)), 0)
        weight = simd.if_less(_squared_distance(table, start, mode, 2, axes), 1, weight, 0)
        mass += weight
        for axis in range(axes):
            offset = (simd.load(table, (axis, start)) - mode[axis]) * weight
            simd.store(sums, (axis, 0), simd.load(sums, (axis, 0)) + offset)
    total, moved = simd.total(mass), 0.0
    for axis in range(axes if total else 0):
        step = simd.total(simd.load(sums, (axis, 0))) / total
        mode[axis] += step
        moved += step * step
    return moved


@parallel_kernel
def _climb(table: Floats2, modes: Floats2) -> None:
    rows = table[1, : len(modes)]
    for point in prange(len(modes)):
        sums = np.empty((modes.shape[1], simd.LANES), np.float32)
        for _ in range(_MAX_STEPS):
            if _shift(table, rows, modes[point], sums) < _SETTLED:
                break
