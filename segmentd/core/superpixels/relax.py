"""Moving the borders of connected segments pixel by pixel, to where colour says they lie.

Each segment is a Gaussian in colour, as in Conrad et al. (2013), "Contour-Relaxed Superpixels". A
pixel moves only if that keeps its segment in one piece, as in Yao et al. (2015), "Real-Time
Coarse-to-fine Topologically Preserving Segmentation".
"""

import numpy as np

from segmentd.core.arrays import Doubles2, Floats2, Floats3, Labels
from segmentd.core.jit import helper, kernel, parallel_kernel, prange, signed

_BANDS = 8
# A segment's row: sums, and then the model, for L, a, b, x and y.
_SIZE, _SUMS, _SQUARES = 0, 1, 6
_MEANS, _PRECISIONS, _OFFSET = 0, 5, 8


def _can_leave(ring: int) -> bool:
    """Bit i of `ring` says whether the i-th neighbour, clockwise from north, is of the segment."""
    has = [ring >> (i % 8) & 1 for i in range(9)]
    sides = sum(has[0:8:2])
    return sides - sum(has[i] & has[i + 1] & has[i + 2] for i in range(0, 8, 2)) == 1


_CAN_LEAVE = np.array([_can_leave(ring) for ring in range(256)])


def relax(
    labels: Labels, count: int, lab: Floats3, sweeps: int, smoothness: float, pull: float,
    noise: tuple[float, float] = (16, 3),
) -> Labels:  # fmt: skip
    """Label -1 stays as it is. A cost is twice a negative log-likelihood.

    Each unlike neighbour costs `smoothness`, and a squared pixel from the centre costs `pull`.
    """
    framed = np.pad(labels, 1, constant_values=-1)
    floors = np.array([[noise[0], noise[1], noise[1]]], np.float32)
    for sweep in range(sweeps):
        models = _fit(framed, count, lab, floors)
        _sweep(framed, lab, models, smoothness, pull, sweep % 2 == 1)
    return framed[1:-1, 1:-1].copy()


@kernel
def _fit(framed: Labels, count: int, lab: Floats3, floors: Floats2) -> Floats2:
    sums: Doubles2 = np.zeros((count + 1, 9))
    for y in range(lab.shape[1]):
        for x in range(lab.shape[2]):
            row = np.uint32(framed[y + 1, x + 1] + 1)
            sums[row, _SIZE] += 1
            sums[row, _SUMS + 3] += x
            sums[row, _SUMS + 4] += y
            for channel in range(3):
                value = lab[channel, y, x]
                sums[row, _SUMS + channel] += value
                sums[row, _SQUARES + channel] += value * value
    models = np.zeros((count, 9), np.float32)
    for label in range(count):
        size, volume = max(sums[label + 1, _SIZE], 1), 1.0
        for axis in range(5):
            models[label, _MEANS + axis] = mean = sums[label + 1, _SUMS + axis] / size
            if axis < 3:
                variance = sums[label + 1, _SQUARES + axis] / size - mean * mean + floors[0, axis]
                models[label, _PRECISIONS + axis] = 1 / variance
                volume *= variance
        models[label, _OFFSET] = np.log(volume)
    return models


@helper
def _cost(models: Floats2, label: int, lab: Floats3, y: int, x: int, pull: float) -> float:
    row = np.uint32(label)
    dx, dy = np.float32(x) - models[row, _MEANS + 3], np.float32(y) - models[row, _MEANS + 4]
    cost = models[row, _OFFSET] + np.float32(pull) * (dx * dx + dy * dy)
    for channel in range(3):
        gap = lab[channel, np.uint32(y), np.uint32(x)] - models[row, _MEANS + channel]
        cost += gap * gap * models[row, _PRECISIONS + channel]
    return float(cost)


@helper
def _ring(around: tuple[int, ...], label: int) -> tuple[int, int]:
    """Which neighbours have the label, as bits, and their number with corners counted half."""
    bits = halves = 0
    for i in range(8):
        bits |= (around[i] == label) << i
        halves += (around[i] == label) * (2 - i % 2)
    return bits, halves


@helper
def _sweep_row(
    framed: Labels, lab: Floats3, models: Floats2, smoothness: float, pull: float, y: int,
    backward: bool,
) -> None:  # fmt: skip
    above, row, below, width = framed[y], framed[y + 1], framed[y + 2], lab.shape[2]
    for step in range(width):
        x = width - 1 - step if backward else step
        west, here, east = np.uint32(x), np.uint32(x + 1), np.uint32(x + 2)
        own = row[here]
        if (own == above[here]) & (own == below[here]) & (own == row[west]) & (own == row[east]):
            continue
        around = (
            above[here], above[east], row[east], below[east],
            below[here], below[west], row[west], above[west],
        )  # fmt: skip
        bits, halves = _ring(around, own)
        if own < 0 or not _CAN_LEAVE[bits]:
            continue
        least, tried = _cost(models, own, lab, y, x, pull) - smoothness * halves / 2, own
        for other in around[0], around[2], around[4], around[6]:
            if (other != own) & (other != tried) & (other >= 0):
                cost = _cost(models, other, lab, y, x, pull)
                cost, tried = cost - smoothness * _ring(around, other)[1] / 2, other
                if cost < least:
                    least, row[here] = cost, other


@parallel_kernel
def _sweep(
    framed: Labels, lab: Floats3, models: Floats2, smoothness: float, pull: float, backward: bool
) -> None:
    height = lab.shape[1]
    bands = _BANDS if height >= 2 * _BANDS else 1
    for parity in range(2):  # Bands that touch never move at once.
        for half in prange((bands + 1 - parity) // 2):
            band = 2 * signed(half) + parity
            top, bottom = band * height // bands, (band + 1) * height // bands
            for step in range(bottom - top):
                y = bottom - 1 - step if backward else top + step
                _sweep_row(framed, lab, models, smoothness, pull, y, backward)
