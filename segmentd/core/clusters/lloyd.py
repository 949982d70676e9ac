"""The kernels of k-means: greedy k-means++ seeding and Lloyd's iteration.

Arthur & Vassilvitskii (2007), "k-means++: The Advantages of Careful Seeding".
The first four parameters of each kernel are the fields of `Points`.
"""

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import (
    Doubles1,
    Doubles2,
    Doubles3,
    Floats1,
    Floats2,
    Ints1,
    Shorts2,
)
from segmentd.core.jit import helper, parallel_kernel, prange, signed, subroutine

_MAX_ITERATIONS = 300
_MIN_CHUNK, _MAX_CHUNKS = 2048, 64
_BLOCK = 256  # Points handled together, in the first-level cache.
_OVERSHOOT = 1.8  # Any stride below 2 still lowers the error.
_CALM = 1e-5  # Steps that gain less than this share of the error are exact.


@helper
def _weight(weights: Floats1, start: int, count: int) -> simd.Vector:
    if len(weights):
        return simd.load(weights, start)
    return simd.if_less(simd.ramp(), count - start, 1, 0)


@helper
def _place(values: Shorts2, scales: Floats1, start: int, stop: int, block: Floats2) -> None:
    for axis in range(len(scales)):
        scale = scales[axis]
        for i in range(0, stop - start, simd.LANES):
            simd.store(block, (axis, i), simd.load(values, (axis, start + i)) * scale)


@helper
def _squared_distance(block: Floats2, i: int, centres: Floats2, index: int) -> simd.Vector:
    gap = simd.load(block, (0, i)) - centres[index, 0]
    distance = gap * gap
    if centres.shape[1] == 3:  # A known trip count lets LLVM keep a colour in registers.
        for axis in range(1, 3):
            gap = simd.load(block, (axis, i)) - centres[index, axis]
            distance += gap * gap
        return distance
    for axis in range(1, centres.shape[1]):
        gap = simd.load(block, (axis, i)) - centres[index, axis]
        distance += gap * gap
    return distance


@helper
def _add_cluster(
    block: Floats2, length: int, nearest: Floats1, weight: Floats1, j: int, centre: Floats1,
    lane_sums: Floats2,
) -> None:  # fmt: skip
    axes = len(centre)
    for first in range(0, axes, 3):  # Three axes at a time; a short group repeats its last.
        second, third = min(first + 1, axes - 1), min(first + 2, axes - 1)
        a, b = simd.load(lane_sums, (first, 0)), simd.load(lane_sums, (second, 0))
        c, size = simd.load(lane_sums, (third, 0)), simd.splat(0)
        for i in range(0, length, simd.LANES):
            share = simd.if_equal(simd.load(nearest, i), j, simd.load(weight, i), 0)
            a += (simd.load(block, (first, i)) - centre[first]) * share
            b += (simd.load(block, (second, i)) - centre[second]) * share
            c += (simd.load(block, (third, i)) - centre[third]) * share
            size += share
        simd.store(lane_sums, (first, 0), a)
        simd.store(lane_sums, (second, 0), b)
        simd.store(lane_sums, (third, 0), c)
    simd.store(lane_sums, (axes, 0), simd.load(lane_sums, (axes, 0)) + size)


@subroutine
def _sweep(
    values: Shorts2, scales: Floats1, count: int, weights: Floats1, first: int, stop: int,
    centres: Floats2, labels: Ints1, errors: Floats1, sums: Doubles2,
) -> float:  # fmt: skip
    """Assign a range of points to their nearest centres, and return their squared error.

    `sums[j]` gets cluster j's weighted offsets from its centre, then its weight. Unlike
    coordinates, offsets sum to exactly zero in a cluster of one colour.
    """
    k, axes = centres.shape
    scratch = np.empty((axes + 2, _BLOCK), np.float32)
    block, nearest, weight = scratch[:axes], scratch[axes], scratch[axes + 1]
    lane_sums = np.zeros((k, axes + 1, simd.LANES), np.float32)
    error = simd.splat(0)
    for start in range(first, stop, _BLOCK):
        length = min(_BLOCK, stop - start)
        _place(values, scales, start, start + length, block)
        low, minus_high = simd.splat(k), simd.splat(0)
        for i in range(0, length, simd.LANES):
            best, label, number = simd.splat(np.inf), simd.splat(0), simd.splat(0)
            for j in range(k):
                distance = _squared_distance(block, i, centres, j)
                label = simd.if_less(distance, best, number, label)
                best, number = simd.minimum(distance, best), number + 1
            low, minus_high = simd.minimum(low, label), simd.minimum(minus_high, 0 - label)
            share = _weight(weights, start + i, count)
            error += best * share
            simd.store(nearest, i, label)
            simd.store(weight, i, share)
            if len(labels):
                simd.store(labels, start + i, label)
            if len(errors):
                simd.store(errors, start + i, best * share)
        # Neighbouring pixels mostly fall in a few clusters, which are numbered in order.
        for j in range(int(simd.lowest(low)), 1 - int(simd.lowest(minus_high))):
            _add_cluster(block, length, nearest, weight, j, centres[j], lane_sums[j])
    for j in range(k):
        for axis in range(axes + 1):
            sums[j, axis] = simd.total(simd.load(lane_sums, (j, axis, 0)))
    return float(simd.total(error))


@helper
def _gain(sums: Doubles2) -> float:
    """How much error goes if each centre moves to its cluster's mean."""
    gain = 0.0
    for cluster in sums:
        for offset in cluster[:-1]:
            gain += offset * offset / cluster[-1] if cluster[-1] else 0.0
    return gain


@helper
def _move(centres: Floats2, sums: Doubles2, stride: float) -> None:
    for j in range(len(centres)):
        for axis in range(centres.shape[1] if sums[j, -1] else 0):
            centres[j, axis] += stride * sums[j, axis] / sums[j, -1]


@helper
def _step(centres: Floats2, sums: Doubles2, error: float, tolerance: float, steps: int) -> float:
    """Move the centres. Return the final error once they have converged, and -1 until then."""
    gain = _gain(sums)
    done = gain <= tolerance * (error - gain) or tolerance == np.inf or steps == _MAX_ITERATIONS
    # Overshooting halves the steps of a slow drift. Exact means come first and last.
    _move(centres, sums, 1.0 if done or steps == 1 or gain < _CALM * error else _OVERSHOOT)
    return max(error - gain, 0.0) if done else -1.0


@parallel_kernel
def converge(
    values: Shorts2, scales: Floats1, count: int, weights: Floats1, centres: Floats2,
    tolerance: float, labels: Ints1, errors: Floats1, sizes: Doubles1,
) -> float:  # fmt: skip
    """Iterate until a step removes at most `tolerance` of the error, and return that error.

    `labels` and `errors` are filled unless they are empty. Chunks depend on the point count alone,
    so any number of threads gives the same sums.
    """
    length = simd.padded(max(_MIN_CHUNK, -(-count // _MAX_CHUNKS)))
    chunks = -(-count // length)
    sums, parts = np.empty((chunks, len(centres), len(scales) + 1)), np.empty(chunks)
    error, steps = -1.0, 0
    while error < 0:
        steps += 1
        for chunk in prange(chunks):
            first = signed(chunk) * length
            parts[chunk] = _sweep(
                values, scales, count, weights, first, min(first + length, count),
                centres, labels, errors, sums[chunk],
            )  # fmt: skip
        _fold_chunks(sums, parts)
        error = _step(centres, sums[0], parts[0], tolerance, steps)
    for j in range(len(centres)):
        sizes[j] = sums[0, j, -1]
    return error


@helper
def _fold_chunks(sums: Doubles3, parts: Doubles1) -> None:
    for chunk in range(1, len(sums)):
        parts[0] += parts[chunk]
        for j in range(sums.shape[1]):
            for axis in range(sums.shape[2]):
                sums[0, j, axis] += sums[chunk, j, axis]


@helper
def _draw(errors: Floats1, tallies: Doubles1, luck: float) -> int:
    """A point drawn in proportion to its error, given the running totals of those."""
    target, group = luck * tallies[-1], 0
    while tallies[group + 1] <= target:
        group += 1
    reached, chosen = tallies[group], 0
    for i in range(group * _BLOCK, min((group + 1) * _BLOCK, len(errors))):
        if errors[i] > 0 and reached <= target:
            chosen = i
        reached += errors[i]
    return chosen


@subroutine
def _seed(
    values: Shorts2, scales: Floats1, count: int, weights: Floats1, luck: Doubles2,
    centres: Floats2,
) -> int:  # fmt: skip
    """Choose centres, each the best of `luck.shape[1]` draws; return how many there can be."""
    trials, errors = luck.shape[1], np.empty(values.shape[1], np.float32)
    block = np.empty((len(scales), values.shape[1]), np.float32)
    _place(values, scales, 0, count, block)
    candidates = np.empty((trials, len(scales)), np.float32)
    outcomes = np.empty((trials, simd.LANES), np.float32)
    tallies = np.zeros(-(-count // _BLOCK) + 1)
    for start in range(0, count, simd.LANES):
        simd.store(errors, start, _weight(weights, start, count) * 1e20)
    for j in range(len(centres)):
        for group in range(len(tallies) - 1):
            tally = simd.splat(0)
            for start in range(group * _BLOCK, min((group + 1) * _BLOCK, count), simd.LANES):
                tally += simd.load(errors, start)
            tallies[group + 1] = tallies[group] + simd.total(tally)
        if tallies[-1] == 0:
            return j
        tried = trials if j else 1
        for trial in range(tried):
            point = _draw(errors, tallies, luck[j, trial])
            for axis in range(len(scales)):
                candidates[trial, axis] = np.float32(values[axis, point]) * scales[axis]
            simd.store(outcomes, (trial, 0), 0)
        for start in range(0, count if tried > 1 else 0, simd.LANES):
            error, weight = simd.load(errors, start), _weight(weights, start, count)
            for trial in range(tried):
                left = simd.minimum(
                    error, _squared_distance(block, start, candidates, trial) * weight
                )
                simd.store(outcomes, (trial, 0), simd.load(outcomes, (trial, 0)) + left)
        best = 0
        for trial in range(1, tried):
            outcome = simd.total(simd.load(outcomes, (trial, 0)))
            best = trial if outcome < simd.total(simd.load(outcomes, (best, 0))) else best
        for axis in range(len(scales)):
            centres[j, axis] = candidates[best, axis]
        for start in range(0, count, simd.LANES):
            left = _squared_distance(block, start, centres, j) * _weight(weights, start, count)
            simd.store(errors, start, simd.minimum(simd.load(errors, start), left))
    return len(centres)


@parallel_kernel
def restart(
    values: Shorts2, scales: Floats1, count: int, weights: Floats1, luck: Doubles3, tolerance: float
) -> tuple[Floats2, float]:  # fmt: skip
    """Seed once for each entry of `luck`, and converge unless `tolerance` is infinite.

    Returns the best run's centres, in ascending order of their coordinates' sum, and its error.
    """
    runs, k, _ = luck.shape
    centres = np.empty((runs, k, len(scales)), np.float32)
    found, results = np.empty(runs, np.int32), np.empty(runs)
    for run in prange(runs):
        found[run] = _seed(values, scales, count, weights, luck[run], centres[run])
        own = centres[run, : found[run]]
        sums, steps = np.empty((len(own), len(scales) + 1)), 0
        results[run] = -1 if tolerance < np.inf else 0
        while results[run] < 0:
            steps += 1
            error = _sweep(
                values, scales, count, weights, 0, count, own, found[:0], scales[:0], sums
            )
            results[run] = _step(own, sums, error, tolerance, steps)
    winner = 0
    for other in range(runs):
        winner = other if results[other] < results[winner] else winner
    best = centres[winner, : found[winner]]
    _sort(best)
    return best, results[winner]


@helper
def _sort(centres: Floats2) -> None:
    for j in range(1, len(centres)):
        while j > 0 and centres[j].sum() < centres[j - 1].sum():
            for axis in range(centres.shape[1]):
                centres[j, axis], centres[j - 1, axis] = centres[j - 1, axis], centres[j, axis]
            j -= 1
