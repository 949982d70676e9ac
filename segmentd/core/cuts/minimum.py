"""The global minimum cut.

Nagamochi, Ono and Ibaraki (1994), "Implementing an efficient minimum capacity cut algorithm".
"""

import heapq

import numpy as np

from segmentd.core.arrays import Bools1, Doubles1, Ints1, Ints2
from segmentd.core.cuts.graph import Graph
from segmentd.core.jit import kernel, signed
from segmentd.core.maps.region_graph import half_edges


def minimum_cut(graph: Graph) -> tuple[float, Bools1]:
    """Each round notes the lightest node, and contracts the edges that no lighter cut crosses."""
    best, side = np.inf, np.zeros(len(graph), np.bool_)
    groups: Ints1 = np.arange(len(graph), dtype=np.int32)
    while len(graph) > 1:
        degrees = graph.degrees()
        if degrees.min() < best:
            best, side = float(degrees.min()), groups == degrees.argmin()
        bounds = _connectivity_bounds(len(graph), graph.edges, graph.weights)
        merged = graph.components(bounds >= min(best, bounds.max()))
        graph, groups = graph.contracted(merged), merged[groups]
    return best, side


@kernel
def _connectivity_bounds(count: int, edges: Ints2, weights: Doubles1) -> Doubles1:
    """No cut that crosses an edge weighs less than its bound."""
    ends = edges.reshape(-1)
    heads, following = half_edges(ends, count)
    bounds, attached, seen = np.zeros(len(edges)), np.zeros(count), np.zeros(count, np.bool_)
    heap = [(0.0, 0)]
    while heap:  # Always the node that is most strongly attached to those already seen.
        _, node = heapq.heappop(heap)
        half, seen[node] = -1 if seen[node] else heads[node], True
        while half >= 0:
            other = signed(ends[half ^ 1])
            if not seen[other]:
                attached[other] += weights[half // 2]
                bounds[half // 2] = attached[other]
                heapq.heappush(heap, (-attached[other], other))
            half = following[half]
    return bounds
