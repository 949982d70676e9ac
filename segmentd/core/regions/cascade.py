"""Merging superpixels in stages, each with a model of the borders that the last one left.

After Ren and Shakhnarovich (2013), "Image Segmentation by Cascaded Region Agglomeration".
"""

import math
from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Floats1, Floats3, Ints1, Ints2
from segmentd.core.learned.files import Model
from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.pixels.lab import lab_planes
from segmentd.core.pixels.planes import interleaved
from segmentd.core.regions.contrasts import contrasts
from segmentd.core.regions.cues import Cues
from segmentd.core.superpixels.relax import relax
from segmentd.core.superpixels.slic import slic

_CELL, _FEWEST_LEAVES = 64, 256  # A leaf's pixels, as the models saw them.
WORKING_PIXELS = 160_000
# Each stage's model, and the chance of a true boundary up to which it merges.
STAGES = (
    *((0, 0.06), (1, 0.1), (2, 0.16), (2, 0.22), (3, 0.28), (3, 0.34)),
    *((4, 0.4), (4, 0.46), (4, 0.52), (4, 0.58), (4, 0.66), (4, 0.8), (4, math.inf)),
)
_MIDDLE, _SWEEPS = 2, 2


def count_leaves(picture: Picture) -> int:
    return max(math.prod(picture.shape) // _CELL, _FEWEST_LEAVES)


def leaves(picture: Picture, count: int) -> tuple[RegionGraph, Floats3]:
    """Fine superpixels, and the image as (H, W, 3) CIELAB."""
    planes = lab_planes(picture.filled().rgb)
    labels, count = slic(picture, count, compactness=10, iterations=3)
    if picture.hidden is not None:
        labels[picture.hidden] = -1
    labels = relax(labels, count, planes, _SWEEPS, smoothness=0.6, pull=0.5 * count / labels.size)
    return RegionGraph.of(labels, count), interleaved(planes)


@dataclass(frozen=True)
class Growth:
    """The regions at one stage."""

    cues: Cues
    a_leaf: Ints1  # Of each region.
    merges: Ints2  # So far, as pairs of leaves.
    heights: Floats1
    stage: int = 0

    @classmethod
    def of(cls, cues: Cues) -> "Growth":
        everyone = np.arange(len(cues.sizes), dtype=np.int32)
        return cls(cues, everyone, np.empty((0, 2), np.int32), np.empty(0, np.float32))

    @property
    def is_done(self) -> bool:
        return not len(self.cues.edges)

    def advance(self, strengths: Floats1, is_last: bool = False) -> tuple["Growth", Ints1]:
        """Merge across the weak borders. Also gives each present region's next number."""
        cues, ceiling = self.cues, math.inf if is_last else STAGES[self.stage][1]
        fewest = 1 if math.isinf(ceiling) else len(cues.sizes) // 2
        sizes, costs, weights = (
            v.astype(np.float64) for v in (cues.sizes, strengths, cues.lengths)
        )
        tree = MergeTree.of_costs(sizes, cues.edges, costs, weights, 0, (fewest, ceiling))
        kept, groups = np.unique(tree.groups(), return_inverse=True)
        names = ["latest", *["middle"] * (self.stage <= _MIDDLE), *["first"] * (self.stage == 0)]
        judged = cues.with_borders(**dict.fromkeys(names, strengths))
        following = Growth(
            judged.merged(groups.astype(np.int32), len(kept)),
            self.a_leaf[kept],
            np.vstack([self.merges, self.a_leaf[tree.merges]]),
            np.append(self.heights, tree.heights),
            self.stage + 1,
        )
        return following, groups.astype(np.int32)

    def tree(self) -> MergeTree:
        count = len(self.merges) + len(self.a_leaf)
        return MergeTree(count, self.merges, np.maximum.accumulate(self.heights, dtype=np.float64))


def grow(cues: Cues, model: Model, stages: int) -> MergeTree:
    """Fewer stages give the same small regions, and less careful large ones."""
    growth = Growth.of(cues)
    while not growth.is_done:
        trees = model[f"stage{STAGES[growth.stage][0]}"]
        strengths = trees.probability(contrasts(growth.cues)) * ~growth.cues.are_blank()
        growth, _ = growth.advance(strengths, is_last=growth.stage + 1 == stages)
    return growth.tree()
