"""From a picture to its fine superpixels, their cues and the tree in which they merge."""

from dataclasses import dataclass

from segmentd.core.learned.files import Model
from segmentd.core.learned.network import perceive
from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.regions.cascade import STAGES, count_leaves, grow, leaves
from segmentd.core.regions.cues import Cues


@dataclass(frozen=True)
class Hierarchy:
    graph: RegionGraph
    cues: Cues
    tree: MergeTree  # A height is the chance that a person would draw the boundary.

    @classmethod
    def of(cls, picture: Picture, model: Model, stages: int = len(STAGES)) -> "Hierarchy":
        graph, lab = leaves(picture, count_leaves(picture))
        cues = Cues.of(graph, lab, perceive(lab, model))
        return cls(graph, cues, grow(cues, model, stages))
