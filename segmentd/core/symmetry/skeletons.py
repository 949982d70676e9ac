"""Features from the regions of two merge trees, and from those regions' medial axes."""

from typing import NamedTuple

import cv2
import numpy as np

from segmentd.core.arrays import Doubles1, Floats2, Ints1, Labels
from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.maps.region_graph import RegionGraph, sum_rows
from segmentd.core.picture import Picture
from segmentd.core.pixels.planes import blurred
from segmentd.core.superpixels.slic import slic
from segmentd.core.symmetry.cues import REGION, Cues

_SUPERPIXELS = 1000
_SMALL_REGION = 150
_CUTS = (4, 8), (14, 24), (42, 80)  # Counts of regions: coarse, medium and fine.
_CORNER = np.ones((2, 2), np.uint8)


class Skeletons(NamedTuple):
    superpixels: Labels
    tree: MergeTree  # By the mean chance of a boundary along each border.
    figure: Floats2  # High in regions that stand out, and clear of the frame.
    ridges: Floats2  # High on such regions' medial axes.
    features: list[Floats2]

    @classmethod
    def of(cls, cues: Cues) -> "Skeletons":
        labels, count = slic(Picture(cues.rgb), _SUPERPIXELS, 8, 2)
        graph = RegionGraph.of(labels, count)
        means = graph.means(np.dstack([cues.rarity, *cues.channels[::3], cues.logits[REGION]]))
        points = graph.means(cues.embedding).astype(np.float64)
        steps = graph.along(cues.boundaries[0, ..., None])[:, 0].astype(np.float64)
        trees = (
            MergeTree.of_costs(graph.sizes, graph.edges, steps, graph.lengths, _SMALL_REGION),
            MergeTree.grow(
                points, graph.sizes, graph.edges, graph.lengths, "centroid", _SMALL_REGION
            ),
        )
        frame = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
        ones = np.ones(count, np.float32)
        amounts = np.column_stack([ones, means]) * graph.sizes[:, None]
        amounts = np.c_[np.bincount(frame, minlength=count), amounts].astype(np.float32)
        places, features = labels.astype(np.intp), list[Floats2]()
        figure, ridges = np.zeros((2, *labels.shape), np.float32)
        for counts in _CUTS:
            cuts = [tree.cut(wanted) for tree in trees for wanted in counts]
            tables = [_traits(graph, groups, steps, amounts) for groups in cuts]
            depths, plain, weighted = np.zeros((3, *labels.shape), np.float32)
            for groups, traits in zip(cuts, tables, strict=True):
                regions = groups.astype(np.uint16).take(places)
                border = cv2.morphologyEx(regions, cv2.MORPH_GRADIENT, _CORNER) > 0
                border[[0, -1]] = border[:, [0, -1]] = True
                depth = cv2.distanceTransform((~border).view(np.uint8), cv2.DIST_L2, 5)
                ridge = np.maximum(depth - cv2.blur(depth, (5, 5)), 0)
                depths += np.log(depth + 1)
                plain += ridge
                weighted += ridge * traits[0].take(places)
            averages = np.mean(tables, axis=0).take(places, axis=1)
            figure += averages[0]
            ridges += weighted
            features += [*averages, depths, blurred(plain, 1), blurred(weighted, 1)]
        return cls(labels, trees[0], figure, blurred(ridges, 1), features)


def _traits(graph: RegionGraph, groups: Ints1, steps: Doubles1, amounts: Floats2) -> Floats2:
    """What the region of each superpixel is like, as (traits, superpixels)."""
    ends = groups[graph.edges]
    lengths = graph.lengths * (ends[:, 0] != ends[:, 1])
    border, change = (
        np.bincount(ends.ravel(), values.repeat(2), graph.count)[groups]
        for values in (lengths, lengths * steps)
    )
    contact, size, *sums = sum_rows(amounts, groups, graph.count)[groups].T
    rarity, lightness, texture, symmetric = sums / size
    _, _, _, usual_lightness, usual_texture, _ = amounts.sum(0) / graph.labels.size
    contrast, enclosure = change / (border + 1), border / (border + 2 * contact)
    traits = (
        *(contrast * enclosure**2, contrast, enclosure, rarity, np.log(size)),
        *(np.log((border + contact) ** 2 / size), lightness - usual_lightness),
        *(texture - usual_texture, symmetric),
    )
    return np.array(traits, np.float32)
