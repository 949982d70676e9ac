"""Ensembles of decision trees, as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Floats1, Floats2, Ints1, Ints2
from segmentd.core.jit import helper, parallel_kernel, prange, signed

_BLOCK = 64  # Samples that descend together, so that their loads overlap.


@dataclass(frozen=True)
class Trees:
    """Node n leads to `lefts[n]`, or to the next node if its feature exceeds its threshold.

    A leaf leads to itself under an infinite threshold, so every sample takes `depths[tree]` steps.
    """

    roots: Ints1
    depths: Ints1
    features: Ints1
    thresholds: Floats1
    lefts: Ints1
    values: Floats1  # At the leaves.

    def sum(self, samples: NDArray[np.floating[Any]]) -> Floats1:
        """For each row of `samples`, the sum of the values of its leaves."""
        sums = np.zeros(len(samples), np.float32)
        _add_leaves(np.ascontiguousarray(samples, np.float32), *self._nodes(), self.values, sums)
        return sums

    def probability(self, samples: NDArray[np.floating[Any]]) -> Floats1:
        """For boosted trees, whose sum is a logit."""
        return sigmoid(self.sum(samples))

    def leaves(self, samples: NDArray[np.floating[Any]]) -> Ints2:
        """The node at which each sample ends in each tree, as (trees, samples)."""
        nodes = np.empty((len(self.roots), len(samples)), np.int32)
        _find_leaves(np.ascontiguousarray(samples, np.float32), *self._nodes(), nodes)
        return nodes

    def _nodes(self) -> tuple[Ints1, Ints1, Ints1, Floats1, Ints1]:
        return self.roots, self.depths, self.features, self.thresholds, self.lefts


def sigmoid(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)


@helper
def _descend(
    samples: Floats2, root: int, depth: int, features: Ints1, thresholds: Floats1, lefts: Ints1,
    nodes: Ints1,
) -> None:  # fmt: skip
    for i in range(len(samples)):
        nodes[i] = root
    for _ in range(depth):
        for i in range(len(samples)):
            node = np.uint32(nodes[i])
            nodes[i] = lefts[node] + (samples[i, np.uint32(features[node])] > thresholds[node])


@parallel_kernel
def _add_leaves(
    samples: Floats2, roots: Ints1, depths: Ints1, features: Ints1, thresholds: Floats1,
    lefts: Ints1, values: Floats1, sums: Floats1,
) -> None:  # fmt: skip
    for block in prange(-(-len(samples) // _BLOCK)):
        start = signed(block) * _BLOCK
        rows, totals = samples[start : start + _BLOCK], sums[start : start + _BLOCK]
        nodes = np.empty(_BLOCK, np.int32)
        for tree in range(len(roots)):
            _descend(rows, roots[tree], depths[tree], features, thresholds, lefts, nodes)
            for i in range(len(rows)):
                totals[i] += values[np.uint32(nodes[i])]


@parallel_kernel
def _find_leaves(
    samples: Floats2, roots: Ints1, depths: Ints1, features: Ints1, thresholds: Floats1,
    lefts: Ints1, nodes: Ints2,
) -> None:  # fmt: skip
    for block in prange(-(-len(samples) // _BLOCK)):
        start = signed(block) * _BLOCK
        for tree in range(len(roots)):
            _descend(
                samples[start : start + _BLOCK], roots[tree], depths[tree], features, thresholds,
                lefts, nodes[tree, start : start + _BLOCK],
            )  # fmt: skip
