"""An undirected weighted graph, and splitting it again and again."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Bools1, Doubles1, Ints1, Ints2
from segmentd.core.maps.merge_tree import groups_after
from segmentd.core.maps.region_graph import distinct_pairs


@dataclass(frozen=True)
class Graph:
    edges: Ints2
    weights: Doubles1
    volumes: Doubles1  # Each node's total weight, with that of any edges inside it.

    @classmethod
    def of(cls, count: int, edges: Ints2, weights: Doubles1) -> "Graph":
        return cls(edges, weights, _add_up(edges.ravel(), weights.repeat(2), count))

    def __len__(self) -> int:
        return len(self.volumes)

    def degrees(self) -> Doubles1:
        return Graph.of(len(self), self.edges, self.weights).volumes

    def components(self, joined: Bools1 | slice = slice(None)) -> Ints1:
        """Each node's component along the `joined` edges, numbered from 0."""
        first_nodes = groups_after(len(self), self.edges[joined])
        numbers = np.cumsum(first_nodes == np.arange(len(self))) - 1
        return np.asarray(numbers[first_nodes], np.int32)

    def contracted(self, groups: Ints1) -> "Graph":
        count = int(groups.max()) + 1
        edges, places = distinct_pairs(groups[self.edges], count)
        weights = _add_up(places + 1, self.weights, len(edges) + 1)[1:]
        return Graph(edges, weights, _add_up(groups, self.volumes, count))

    def part(self, kept: Bools1) -> "Graph":
        inside = kept[self.edges]
        within, leaving = inside.all(1), inside[:, 0] != inside[:, 1]
        lost = Graph.of(len(self), self.edges[leaving], self.weights[leaving]).volumes
        edges = np.cumsum(kept, dtype=np.int32)[self.edges[within]] - 1
        return Graph(edges, self.weights[within], (self.volumes - lost)[kept])

    def is_cut(self, side: Bools1) -> Bools1:
        return np.not_equal(side[self.edges[:, 0]], side[self.edges[:, 1]])


def _add_up(groups: Ints1, values: Doubles1, count: int) -> Doubles1:
    return np.bincount(groups, values, count).astype(np.float64)


Cutter = Callable[[Graph], tuple[float, Bools1]]  # A connected graph's cut: its cost, and one side.


def split(
    graph: Graph, cut: Cutter, parts: int, limit: float = np.inf
) -> tuple[Ints1, list[float]]:
    """Make the cheapest cut of any part, until there are enough or it costs more than `limit`."""
    groups, costs = graph.components(), list[float]()
    count, offers = int(groups.max()) + 1, list[tuple[float, int, Bools1]]()
    untried = list(range(count))
    while count < parts:
        for group in untried:
            if np.count_nonzero(members := groups == group) > 1:
                cost, side = cut(graph.part(members))
                heapq.heappush(offers, (cost, group, side))
        if not offers or offers[0][0] > limit:
            break
        cost, group, side = heapq.heappop(offers)
        groups[np.flatnonzero(groups == group)[side]] = count
        costs.append(cost)
        untried, count = [group, count], count + 1
    return groups, costs
