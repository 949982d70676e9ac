"""What is known about an image before any mark: the slow part, which further clicks reuse."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from segmentd.core.arrays import Floats1, Floats2, Ints1, Ints2, Labels
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.learned.files import Model
from segmentd.core.picture import Picture
from segmentd.core.regions.hierarchy import Hierarchy

LEVELS = 0.06, 0.13, 0.25, 0.42, 0.62  # Heights at which the merge tree's regions are taken.
VIEWS = len(LEVELS) + 8  # The ways in which `blending` averages over other superpixels.
_LAB_WEIGHTS = np.array([0.04, 0.1, 0.1], np.float32)
_STAGES, _CLUSTERS, _GRID_CELLS = 8, 48, 60


@dataclass(frozen=True)
class Scene:
    """Arrays alone, with a row for each superpixel unless they say otherwise."""

    labels: Labels
    shares: Floats1  # Of the image's area.
    places: Floats2  # x and y, in sides of a square of the image's area.
    looks: Floats2  # The network's embedding, then Lab.
    bins: Floats2  # Histograms of colour and of texture.
    traits: Floats2
    regions: Ints2  # For each level and superpixel; no number occurs at two levels.
    edges: Ints2
    barriers: Floats2  # For each of three measures and each edge.
    gather_starts: Ints1  # The two sparse matrices of `blending`.
    gather_columns: Ints1
    gather_values: Floats1
    spread_starts: Ints1
    spread_columns: Ints1
    spread_values: Floats1

    @classmethod
    def of(cls, picture: Picture, regions_model: Model) -> "Scene":
        hierarchy = Hierarchy.of(picture, regions_model, _STAGES)
        cues, labels = hierarchy.cues, hierarchy.graph.labels
        table, (first, second) = cues.regions, cues.edges.T
        shares = cues.sizes / cues.sizes.sum()
        places = (table["place"] + 0.5) * labels.shape[::-1] / labels.size**0.5
        looks = np.hstack([table["embedding"], table["color"] * _LAB_WEIGHTS])
        heights = hierarchy.tree.joining_heights(cues.edges)
        edge = cues.borders["edge"][:, 0]
        steps = np.linalg.norm(table["color"][first] - table["color"][second], axis=1)
        barriers = np.array([edge + 0.01, heights**2 + 0.003, steps / 40 + 0.003], np.float32)
        cuts = np.array([hierarchy.tree.cut(height=level) for level in LEVELS])
        cuts += len(shares) * np.arange(len(LEVELS), dtype=np.int32)[:, None]
        regions = np.unique(cuts, return_inverse=True)[1].astype(np.int32)
        traits = [
            table["frame"] > 0,
            table["thing"] / 2,
            4 * table["busy"],
            2 * np.abs(table["place"]),
        ]
        bins = table["palette"], table["textons"]
        openness = cues.lengths * (np.exp(-5 * (edge + heights)) + 1e-3)
        pools = [*map(_wholly, cuts), *map(_partly, bins), _wholly(_clusters(looks, places))]
        pools += [_partly(_cells(places)), _wholly(np.zeros(len(shares), np.int32))]
        gather, spread = _blending(cues.edges, cues.lengths, openness, pools, shares)
        return cls(
            labels, shares, places.astype(np.float32), looks, np.hstack(bins), np.hstack(traits),
            regions, cues.edges, barriers, *gather, *spread,
        )  # fmt: skip

    def blending(self) -> tuple[Any, Any]:
        """`spread @ (gather @ values)` holds `VIEWS` averages of `values` for each superpixel."""
        from scipy.sparse import csr_array

        count, hubs = len(self.shares), len(self.gather_starts) - 1
        return (
            csr_array((self.gather_values, self.gather_columns, self.gather_starts), (hubs, count)),
            csr_array(
                (self.spread_values, self.spread_columns, self.spread_starts), (count * VIEWS, hubs)
            ),
        )


Links = tuple[Any, Any, Any]  # Superpixels, the groups that they belong to, and their weights.
Matrix = tuple[Ints1, Ints1, Floats1]  # Compressed rows: their starts, the columns, the values.


def _blending(
    edges: Ints2, lengths: Floats1, openness: Any, pools: list[Links], shares: Floats1
) -> tuple[Matrix, Matrix]:
    """Over like neighbours once and twice, over all neighbours twice, and over each pool."""
    count = len(shares)
    nodes, ones = np.arange(count), np.ones(count)
    here, there = np.r_[nodes, edges[:, 0], edges[:, 1]], np.r_[nodes, edges[:, 1], edges[:, 0]]
    like, around = (
        (here, there, _normalized(here, np.r_[own * ones, weights, weights]))
        for weights, own in ((openness, 1), (lengths, 0.1))
    )
    gathers = [like, around, *((g, n, _normalized(g, w * shares[n])) for n, g, w in pools)]
    starts = np.cumsum([0, *(hubs.max() + 1 for hubs, _, _ in gathers)])
    gather = [(hubs + start, n, w) for (hubs, n, w), start in zip(gathers, starts, strict=False)]
    spreads = zip([(nodes, nodes, ones), like, around, *pools], [0, *starts], strict=False)
    spread = [(n * VIEWS + view, g + start, w) for view, ((n, g, w), start) in enumerate(spreads)]
    return _matrix(gather, starts[-1]), _matrix(spread, count * VIEWS)


def _normalized(groups: Any, weights: Any) -> Any:
    return weights / np.bincount(groups, weights)[groups]


def _matrix(parts: list[Links], height: int) -> Matrix:
    rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows.astype(np.min_scalar_type(height)), kind="stable")  # A radix sort.
    starts = np.bincount(rows + 1, minlength=height + 1).cumsum(dtype=np.int32)
    return starts, columns.astype(np.int32).take(order), values.astype(np.float32).take(order)


def _wholly(groups: Ints1) -> Links:
    return np.arange(len(groups)), np.unique(groups, return_inverse=True)[1], np.ones(len(groups))


def _partly(weights: Any) -> Links:
    nodes, groups = np.divmod(np.flatnonzero(weights > 0), weights.shape[1])
    return nodes, groups, weights[nodes, groups]


def _clusters(looks: Floats2, places: Any) -> Ints1:
    """Superpixels that look alike, and lie in one part of the image."""
    points = Points.of((100 * np.hstack([looks, 4 * places / max(places.max(), 1)])).T)
    return clustering.quantize(points, _CLUSTERS, np.random.default_rng(0), tolerance=0.005)


def _cells(places: Any) -> Any:
    """Bilinear shares in the corners of a coarse grid."""
    scaled = places * min(_GRID_CELLS**0.5, _GRID_CELLS / 2 / places.max())
    x, y = ((1 - np.abs(v[:, None] - np.arange(int(v.max()) + 2))).clip(0) for v in scaled.T)
    return (x[:, :, None] * y[:, None]).reshape(len(places), -1)
