"""Weighted points in feature space, stored compactly for the clustering kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentd.core import simd
from segmentd.core.arrays import Doubles1, Floats1, Floats2, Ints1, Longs1, Shorts2
from segmentd.core.jit import kernel
from segmentd.core.maps.tables import count_each

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Points:
    """Point i lies at `values[:, i] * scales`. Rows are zero-padded to whole vectors."""

    values: Shorts2
    scales: Floats1
    count: int
    weights: Floats1 = field(default_factory=lambda: np.empty(0, np.float32))  # Empty: all 1.

    @classmethod
    def of(cls, rows: Sequence[NDArray[Any]] | NDArray[Any]) -> "Points":
        """From one row for each axis, of values that fit 16 bits."""
        values = np.zeros((len(rows), simd.padded(count := len(rows[0]))), np.int16)
        for padded, row in zip(values, rows, strict=True):
            padded[:count] = row
        return cls(values, np.ones(len(rows), np.float32), count)

    @property
    def fields(self) -> tuple[Shorts2, Floats1, int, Floats1]:
        return self.values, self.scales, self.count, self.weights

    def coordinates(self, indices: Longs1) -> Floats2:
        return np.ascontiguousarray(self.values[:, indices].T * self.scales)

    def take(self, indices: Longs1, weights: Floats1 | None = None, factor: float = 1) -> "Points":
        """These points, with their own weights or the given ones, times `factor`."""
        if weights is None:
            weights = self.weights.take(indices) if len(self.weights) else self.weights
        values, new_weights = _gather(self.values, indices, weights, factor)
        return Points(values, self.scales, len(indices), new_weights)

    def sample_evenly(self, size: int, rng: np.random.Generator) -> "Points":
        """One point from each of `size` equal stretches, weighted to stand for its stretch."""
        indices = _one_from_each_stretch(self.count, size, rng.random())
        return self.take(indices, factor=self.count / size)

    def sample_by_importance(
        self, size: int, labels: Ints1, sizes: Doubles1, errors: Floats1, rng: np.random.Generator
    ) -> "Points":
        """An unbiased sample that favours the far points and small clusters of a clustering.

        Bachem, Lucic & Krause (2017), "Practical Coreset Constructions for Machine Learning".
        """
        per_error = size / 2 / max(float(errors[: self.count].sum()), 1e-30)
        per_weight = size / 2 / len(sizes) / np.maximum(sizes, 1e-30)
        draw = _draw(self.weights, labels, per_weight, errors, per_error, 2 * size, rng.random())
        return self.take(*draw)


@dataclass(frozen=True, kw_only=True)
class Distinct(Points):
    """Each point of `whole` once, weighted by its repeats."""

    whole: Points
    places: Ints1  # Of each of those among these.

    @classmethod
    def among(cls, whole: Points) -> "Distinct | None":
        """For unweighted points of up to three 8-bit axes, which repeat much in a large image."""
        if len(whole.values) > 3 or len(whole.weights) or whole.values.view(np.uint16).max() > 255:
            return None
        places, firsts = np.empty(whole.count, np.int32), np.empty(whole.count, np.int64)
        table = np.zeros(256 ** len(whole.values), np.int32)
        count = _number_distinct(whole.values, table, places, firsts)
        few = whole.take(firsts[:count], count_each(places, count).astype(np.float32))
        return cls(*few.fields, whole=whole, places=places)

    def sample_evenly(self, size: int, rng: np.random.Generator) -> Points:
        return self.whole.sample_evenly(size, rng)  # Or it might miss the heaviest point.


@kernel
def _number_distinct(values: Shorts2, table: Ints1, places: Ints1, firsts: Longs1) -> int:
    count = 0
    for i in range(len(places)):
        code = np.uint32(0)
        for axis in range(len(values)):
            code = np.uint32(code << 8 | values[axis, i])
        if not table[code]:
            firsts[count], table[code], count = i, count + 1, count + 1
        places[i] = table[code] - 1
    return count


@kernel
def _gather(
    values: Shorts2, indices: Longs1, weights: Floats1, factor: float
) -> tuple[Shorts2, Floats1]:
    length = simd.padded(len(indices))
    out, new_weights = np.zeros((len(values), length), np.int16), np.zeros(length, np.float32)
    for axis in range(len(values)):
        for i in range(len(indices)):
            out[axis, i] = values[axis, np.uint64(indices[i])]
    for i in range(len(indices)):
        new_weights[i] = factor * (weights[i] if len(weights) else 1)
    return out, new_weights


@kernel
def _one_from_each_stretch(count: int, size: int, phase: float) -> Longs1:
    indices, stretch = np.empty(size, np.int64), count / size
    for i in range(np.int32(size)):
        offset = phase + i * _GOLDEN  # Irrational, so no stripe or row length can align with it.
        indices[i] = np.int32(min((i + offset - np.int32(offset)) * stretch, count - 1.0))
    return indices


@kernel
def _draw(
    weights: Floats1, labels: Ints1, per_weight: Doubles1, errors: Floats1, per_error: float,
    most: int, phase: float,
) -> tuple[Longs1, Floats1]:  # fmt: skip
    """Systematic sampling: take a point whenever the running sum of chances passes an integer."""
    indices, drawn_weights = np.empty(most, np.int64), np.empty(most, np.float32)
    count, reached = 0, phase
    for i in range(len(labels)):
        weight = weights[i] if len(weights) else 1.0
        chance = min(weight * per_weight[np.uint32(labels[i])] + errors[i] * per_error, 1.0)
        reached += chance
        if reached >= count + 1 and count < most:
            indices[count], drawn_weights[count] = i, weight / chance
            count += 1
    return indices[:count], drawn_weights[:count]
