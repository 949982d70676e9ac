"""Shi and Malik (2000), "Normalized Cuts and Image Segmentation"."""

import numpy as np

from segmentd.core.arrays import Bools1, Doubles1, Doubles2, Ints1
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.cuts.graph import Graph

_DENSE_NODES = 100
_SHIFT = -1e-10  # Just below the smallest eigenvalue, 0, so that the matrix can be factorised.


def eigenvectors(graph: Graph, count: int) -> tuple[Doubles1, Doubles2]:
    """The `count` smallest solutions of (D - W) y = lambda D y, with y in columns."""
    from scipy import linalg, sparse

    nodes, scale = np.arange(len(graph)), np.maximum(graph.volumes, 1e-30) ** -0.5
    first, second = graph.edges.T
    links = -graph.weights * scale[first] * scale[second]
    entries = np.concatenate([links, links, graph.degrees() * scale**2])
    places = np.concatenate([first, second, nodes]), np.concatenate([second, first, nodes])
    laplacian = sparse.csc_array((entries, places))
    if len(graph) <= max(_DENSE_NODES, 3 * count):
        values, vectors = linalg.eigh(laplacian.toarray(), subset_by_index=(0, count - 1))
    else:
        start = np.random.default_rng(0).random(len(graph))
        values, vectors = sparse.linalg.eigsh(laplacian, count, sigma=_SHIFT, v0=start, tol=1e-9)
    order = np.argsort(values)
    return values[order], vectors[:, order] * scale[:, None]


def two_way(graph: Graph) -> tuple[float, Bools1]:
    """The best threshold on the second eigenvector, with both sides made connected."""
    vector = eigenvectors(graph, 2)[1][:, 1]
    order = np.argsort(vector if vector[0] < 0 else -vector, kind="stable")
    ranks = np.argsort(order)
    low, high = np.sort(ranks[graph.edges]).T
    opened, closed = (np.bincount(end, graph.weights, len(graph)) for end in (low, high))
    volumes = graph.volumes[order]
    before, after = np.cumsum(volumes)[:-1], np.cumsum(volumes[::-1])[-2::-1]
    side = ranks <= np.argmin(np.cumsum(opened - closed)[:-1] * (1 / before + 1 / after))
    for _ in range(2):  # Strays change sides: first those of one, then those of the other.
        pieces = graph.components(~graph.is_cut(side))
        side = pieces != np.bincount(pieces, graph.volumes * side).argmax()
    return float(shares_cut(graph, side.astype(np.int32)).sum()), ~side


def k_way(vectors: Doubles2, rng: np.random.Generator) -> Ints1:
    """k-means on the directions of the nodes' rows (Ng, Jordan and Weiss 2002)."""
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
    points = Points.of((rows.T * 10_000).astype(np.float32))
    return clustering.kmeans(points, vectors.shape[1], 8, rng).labels


def shares_cut(graph: Graph, groups: Ints1) -> Doubles1:
    """The share of each group's weight that leaves it. Their sum is the normalised cut."""
    parts = graph.contracted(groups)
    return parts.degrees() / np.maximum(parts.volumes, 1e-300)
