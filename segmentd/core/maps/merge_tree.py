"""Agglomerative clustering on a graph: the cheapest edge is contracted until none is left.

On a complete graph this is classical hierarchical clustering, with SciPy's heights. Each node
keeps a linked list of half-edges, and a heap holds one entry for each node. No edge costs less
than the entry of whichever of its ends changed last, so the first entry still true wins.
"""

import heapq
from dataclasses import dataclass
from typing import Literal

import numpy as np

from segmentd.core.arrays import Doubles1, Doubles2, Ints1, Ints2
from segmentd.core.jit import helper, kernel
from segmentd.core.maps.pieces import root
from segmentd.core.maps.region_graph import half_edges

Linkage = Literal["ward", "centroid", "average"]
_WARD, _CENTROID, _AVERAGE, _BORDERED = range(4)
_CODES = {"ward": _WARD, "centroid": _CENTROID, "average": _AVERAGE}
_IDENTICAL = 1e-6


@dataclass(frozen=True)
class MergeTree:
    """Step i joins the groups that hold the leaves `merges[i]`, at `heights[i]`."""

    leaves: int
    merges: Ints2
    heights: Doubles1

    @classmethod
    def grow(
        cls, means: Doubles2, sizes: Doubles1, edges: Ints2, weights: Doubles1, linkage: Linkage,
        small: float = 0,
    ) -> "MergeTree":  # fmt: skip
        """Average linkage is the mean length of the edges between two groups, by their `weights`.

        A group smaller than `small` merges more cheaply, by the root of its share of that.
        """
        lengths = np.linalg.norm(means[edges[:, 0]] - means[edges[:, 1]], axis=1)
        tallies = np.column_stack([lengths * weights, weights])
        return cls._of(means, sizes, edges, tallies, _CODES[linkage], small, (1, np.inf))

    @classmethod
    def of_costs(
        cls, sizes: Doubles1, edges: Ints2, costs: Doubles1, weights: Doubles1, small: float = 0,
        until: tuple[int, float] = (1, np.inf),
    ) -> "MergeTree":  # fmt: skip
        """Average linkage of given costs, `until` a number of groups is left or a height passed."""
        tallies = np.column_stack([costs * weights, weights])
        return cls._of(np.empty((len(sizes), 0)), sizes, edges, tallies, _AVERAGE, small, until)

    @classmethod
    def of_bordered(
        cls, means: Doubles2, sizes: Doubles1, edges: Ints2, costs: Doubles1, weights: Doubles1,
        groups: int,
    ) -> "MergeTree":  # fmt: skip
        """Ward's linkage, down to `groups`, with a border's mean cost added to the distance."""
        tallies = np.column_stack([costs * weights, weights])
        return cls._of(means, sizes, edges, tallies, _BORDERED, 0, (groups, np.inf))

    @classmethod
    def _of(
        cls, means: Doubles2, sizes: Doubles1, edges: Ints2, tallies: Doubles2, linkage: int,
        small: float, until: tuple[int, float],
    ) -> "MergeTree":  # fmt: skip
        steps = max(len(sizes) - until[0], 0)
        merges, heights = np.empty((steps, 2), np.int32), np.empty(steps)
        graph = means.copy(), sizes.astype(np.float64), edges.flatten(), tallies
        count = _grow(*graph, linkage, small, until[1], merges, heights)
        return cls(len(sizes), merges[:count], heights[:count])

    @classmethod
    def of_points(cls, points: Doubles2, linkage: Linkage) -> "MergeTree":
        """For a few thousand unweighted points, where SciPy is exact and faster than a graph."""
        from scipy.cluster import hierarchy

        count = len(points)
        table = hierarchy.linkage(points, linkage) if count > 1 else np.empty((0, 4))
        a_leaf_of = list(range(count))
        for first in table[:, 0].astype(int):
            a_leaf_of.append(a_leaf_of[first])
        return cls(count, np.array(a_leaf_of, np.int32)[table[:, :2].astype(int)], table[:, 2])

    def cut(self, groups: int = 1, height: float = np.inf) -> Ints1:
        """Each leaf's group, once few enough are left or a merge would pass `height`.

        Groups that are identical merge regardless.
        """
        wanted = (np.arange(len(self.heights)) < self.leaves - groups) & (self.heights <= height)
        steps = int(np.argmin(np.append(wanted | (self.heights < _IDENTICAL), False)))
        return groups_after(self.leaves, self.merges[:steps])

    def groups(self) -> Ints1:
        """Each leaf's group after the last merge. A group is named by its first leaf."""
        return groups_after(self.leaves, self.merges)

    def joining_heights(self, pairs: Ints2) -> Doubles1:
        """The height at which each pair of leaves comes together; infinite if it never does."""
        return np.asarray(
            np.append(self.heights, np.inf)[_joining_steps(self.leaves, self.merges, pairs)]
        )


@helper
def _cost(
    means: Doubles2, sizes: Doubles1, a: int, b: int, tally: Doubles1, linkage: int, small: float
) -> float:
    if linkage == _AVERAGE:
        cost = tally[0] / tally[1]
    else:
        squared = 0.0
        for axis in range(means.shape[1]):
            squared += (means[a, axis] - means[b, axis]) ** 2
        if linkage == _BORDERED:
            squared = (np.sqrt(squared) + tally[0] / tally[1]) ** 2
        if linkage != _CENTROID:
            squared *= 2 * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        cost = np.sqrt(squared)
    smaller = min(sizes[a], sizes[b])
    return float(cost * np.sqrt(smaller / small) if smaller < small else cost)


@kernel
def _grow(
    means: Doubles2, sizes: Doubles1, ends: Ints1, tallies: Doubles2, linkage: int, small: float,
    ceiling: float, merges: Ints2, heights: Doubles1,
) -> int:  # fmt: skip
    heads, following = half_edges(ends, len(sizes))
    costs, edge_to = np.empty(len(tallies)), np.full(len(sizes), -1, np.int32)
    for edge in range(len(tallies)):
        a, b = ends[2 * edge], ends[2 * edge + 1]
        costs[edge] = _cost(means, sizes, a, b, tallies[edge], linkage, small)
    # Ties go to the smaller group. One that swallowed a flat image piecemeal would be quadratic.
    heap, count = [(0.0, 0.0, node) for node in range(len(sizes))], 0
    while heap and count < len(merges) and heap[0][0] <= ceiling:
        bound, _, a = heapq.heappop(heap)
        cost, size, cheapest, half = np.inf, 0.0, -1, heads[a]
        while half >= 0:
            offer = costs[half // 2]
            if 0 <= offer < cost or (offer == cost and sizes[ends[half ^ 1]] < size):
                cost, size, cheapest = offer, sizes[ends[half ^ 1]], half
            half = following[half]
        if cheapest < 0:
            continue
        if cost <= bound:
            b, costs[cheapest // 2] = ends[cheapest ^ 1], -1
            merges[count, 0], merges[count, 1], heights[count] = a, b, cost
            count += 1
            sizes[a] += sizes[b]
            for axis in range(means.shape[1]):
                means[a, axis] += (means[b, axis] - means[a, axis]) * sizes[b] / sizes[a]
            _splice(a, b, ends, heads, following, tallies, costs, edge_to)
            cost, half = np.inf, heads[a]
            while half >= 0:
                edge, other = half // 2, ends[half ^ 1]
                costs[edge] = _cost(means, sizes, a, other, tallies[edge], linkage, small)
                cost, edge_to[other], half = min(cost, costs[edge]), -1, following[half]
        heapq.heappush(heap, (cost, sizes[a], a))
    return count


@helper
def _splice(
    a: int, b: int, ends: Ints1, heads: Ints1, following: Ints1, tallies: Doubles2,
    costs: Doubles1, edge_to: Ints1,
) -> None:  # fmt: skip
    """Give b's live edges to a. Two edges to one neighbour become one; the dead cost -1."""
    starts, heads[a], heads[b] = (heads[a], heads[b]), -1, -1
    for start in starts:
        upcoming = start
        while upcoming >= 0:
            half, upcoming = upcoming, following[upcoming]
            edge, other = half // 2, ends[half ^ 1]
            if costs[edge] < 0:
                continue
            if edge_to[other] >= 0:
                tallies[edge_to[other], 0] += tallies[edge, 0]
                tallies[edge_to[other], 1] += tallies[edge, 1]
                costs[edge] = -1
            else:
                edge_to[other], ends[half], following[half], heads[a] = edge, a, heads[a], half


@kernel
def groups_after(leaves: int, merges: Ints2) -> Ints1:
    """For each leaf, the first of those that the pairs in `merges` connect it to."""
    parents = np.arange(leaves, dtype=np.int32)
    for first, second in merges:
        one, other = root(parents, first), root(parents, second)
        parents[max(one, other)] = min(one, other)
    for leaf in range(leaves):
        parents[leaf] = parents[parents[leaf]]
    return parents


@kernel
def _joining_steps(leaves: int, merges: Ints2, pairs: Ints2) -> Ints1:
    # Paths are never shortened, so each link keeps its step; joining by size keeps them short.
    parents, sizes = np.arange(leaves), np.ones(leaves, np.int64)
    linked = np.full(leaves, len(merges), np.int32)
    for step in range(len(merges)):
        a, b = merges[step, 0], merges[step, 1]
        while parents[a] != a or parents[b] != b:
            a, b = parents[a], parents[b]
        a, b = (a, b) if sizes[a] < sizes[b] else (b, a)
        parents[a], linked[a] = b, step
        sizes[b] += sizes[a]
    steps = np.zeros(len(pairs), np.int32)
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        while a != b and steps[i] < len(merges):
            a, b = (a, b) if linked[a] <= linked[b] else (b, a)
            a, steps[i] = parents[a], linked[a]
    return steps
