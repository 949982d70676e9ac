"""Weighted k-means at any size.

Restarts compete on a small sample, the winner converges on a larger one, and Lloyd's iteration
then finishes on all points, which usually takes a single pass.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from segmentd.core.arrays import Doubles1, Floats1, Floats2, Ints1
from segmentd.core.clusters import lloyd
from segmentd.core.clusters.points import Distinct, Points
from segmentd.core.maps.tables import look_up

_RESTART_POINTS, _LEAST_SAMPLE, _FULL_SAMPLE = 160, 768, 2048  # For each cluster.
_MAX_SAMPLE, _POINTS_PER_SAMPLED = 2**18, 25
_MAX_EXACT = 2**15  # More points need hundreds of rounds to reach a fixed point.
_RESTART_SURPRISE, _SAMPLE_SURPRISE = 1.15, 1.05
_RESTART_TOLERANCE, _SAMPLE_TOLERANCE, _FULL_TOLERANCE, _EXACT_TOLERANCE = 3e-4, 2e-4, 4e-3, 1e-9
_RETRIES, _MANY_CLUSTERS = 3, 48

_NO_LABELS, _NO_ERRORS = np.empty(0, np.int32), np.empty(0, np.float32)


@dataclass(frozen=True)
class Clustering:
    """Each centre is the mean of its points, and `sse` their squared distance from it."""

    labels: Ints1
    centres: Floats2
    sizes: Doubles1
    sse: float


class _Stage(NamedTuple):
    sample_size: int
    surprise: float  # An error this many times the sample's means that it missed something.
    tolerance: float  # The first step that removes less than this share of the error is the last.
    with_labels: bool


def kmeans(points: Points, k: int, restarts: int, rng: np.random.Generator) -> Clustering:
    """At most k clusters, none empty; fewer only if there are fewer distinct points."""
    if distinct := _distinct(points, k):
        found = kmeans(distinct, k, restarts, rng)
        return replace(found, labels=look_up(found.labels, distinct.places))
    few_points = _RESTART_POINTS * max(k, 4)

    def compete(few: Points) -> tuple[Floats2, float]:
        luck = rng.random((restarts, k, 2 + int(math.log(k))))
        return lloyd.restart(*few.fields, luck, _RESTART_TOLERANCE)

    def settle(sample: Points) -> tuple[Floats2, float]:
        middle = _Stage(few_points, _RESTART_SURPRISE, _SAMPLE_TOLERANCE, with_labels=False)
        found = _through_sample(sample, middle, compete, rng)
        return found.centres, found.sse

    if points.count <= min(_sample_size(k), _MAX_EXACT):
        last = _Stage(few_points, _RESTART_SURPRISE, _EXACT_TOLERANCE, with_labels=True)
        return _without_gaps(points, _through_sample(points, last, compete, rng), k)
    size = min(max(points.count // _POINTS_PER_SAMPLED, _LEAST_SAMPLE * max(k, 4)), _sample_size(k))
    last = _Stage(size, _SAMPLE_SURPRISE, _FULL_TOLERANCE, with_labels=True)
    return _without_gaps(points, _through_sample(points, last, settle, rng), k)


def refine(points: Points, centres: Floats2) -> Clustering:
    """Converge from the given centres. Clusters keep their numbers, even if they end up empty."""
    rng, size = np.random.default_rng(0), _sample_size(len(centres))
    if points.count <= min(size, _MAX_EXACT):
        return _converge(points, centres, _EXACT_TOLERANCE)
    near = _converge(_important_points(points, centres, size, rng), centres, _SAMPLE_TOLERANCE)
    return _converge(points, near.centres, _FULL_TOLERANCE)


def quantize(
    points: Points, count: int, rng: np.random.Generator, tolerance: float = math.inf
) -> Ints1:
    """Group the points around well-spread seeds, in a single pass unless some are missed.

    With a `tolerance`, the seeds first settle that far on a sample.
    """
    if distinct := _distinct(points, count):
        return look_up(quantize(distinct, count, rng, tolerance), distinct.places)
    sample = points if points.count <= 32 * count else points.sample_evenly(32 * count, rng)
    seeds, _ = lloyd.restart(*sample.fields, rng.random((1, count, 1)), tolerance)
    return _without_gaps(points, _converge(points, seeds, math.inf), count).labels


def _distinct(points: Points, k: int) -> Distinct | None:
    """Finding the repeats costs about as much as one pass with `_MANY_CLUSTERS`."""
    return Distinct.among(points) if k > _MANY_CLUSTERS and points.count > _MAX_SAMPLE else None


def _sample_size(k: int) -> int:
    return min(_FULL_SAMPLE * max(k, 4), _MAX_SAMPLE)


def _through_sample(
    points: Points, stage: _Stage, solve: Callable[[Points], tuple[Floats2, float]],
    rng: np.random.Generator,
) -> Clustering:  # fmt: skip
    """Converge from the centres that `solve` finds on a sample."""
    whole = points.count <= stage.sample_size
    start, expected = solve(points if whole else points.sample_evenly(stage.sample_size, rng))
    best = _converge(points, start, stage.tolerance, with_labels=stage.with_labels)
    for _ in range(0 if whole else _RETRIES):
        if best.sse <= stage.surprise * expected:
            break
        # Something rare and far away, such as a red dot on a white page, needs to be sampled.
        start, expected = solve(_important_points(points, best.centres, stage.sample_size, rng))
        again = _converge(points, start, stage.tolerance, with_labels=stage.with_labels)
        best = min(best, again, key=lambda clustering: clustering.sse)
    return best


def _converge(
    points: Points, start: Floats2, tolerance: float, errors: Floats1 = _NO_ERRORS,
    with_labels: bool = True,
) -> Clustering:  # fmt: skip
    centres, sizes = start.copy(), np.empty(len(start))
    labels = np.empty(points.values.shape[1], np.int32) if with_labels else _NO_LABELS
    sse = lloyd.converge(*points.fields, centres, tolerance, labels, errors, sizes)
    return Clustering(labels[: points.count], centres, sizes, sse)


def _assign(points: Points, centres: Floats2) -> tuple[Clustering, Floats1]:
    errors = np.empty(points.values.shape[1], np.float32)
    return _converge(points, centres, math.inf, errors), errors[: points.count]


def _important_points(
    points: Points, centres: Floats2, size: int, rng: np.random.Generator
) -> Points:
    rough, errors = _assign(points, centres)
    return points.sample_by_importance(size, rough.labels, rough.sizes, errors, rng)


def _without_gaps(points: Points, result: Clustering, k: int) -> Clustering:
    """Restart missing clusters at the worst-served points, and drop any that stay empty."""
    if len(result.sizes) == k and result.sizes.all():
        return result
    for _ in range(_RETRIES):
        centres = result.centres[result.sizes > 0]
        missing = min(k - len(centres), points.count)
        if missing == 0 or result.sse == 0:
            break
        worst = np.argpartition(_assign(points, centres)[1], -missing)[-missing:]
        result = _converge(points, np.vstack([centres, points.coordinates(worst)]), _FULL_TOLERANCE)
    used = result.sizes > 0
    if used.all():
        return result
    labels = (np.cumsum(used, dtype=np.int32) - 1)[result.labels]
    return replace(result, labels=labels, centres=result.centres[used], sizes=result.sizes[used])
