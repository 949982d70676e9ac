"""The symmetric region around each axis."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Floats2, Labels, Mask
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.jit import kernel
from segmentd.core.learned.files import load_model
from segmentd.core.maps.merge_tree import groups_after
from segmentd.core.maps.pieces import Pieces
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.pixels.planes import resized
from segmentd.core.symmetry.axes import Axes
from segmentd.core.symmetry.cues import Cues, depth, small_shape
from segmentd.core.symmetry.features import Survey
from segmentd.core.symmetry.skeletons import Skeletons

NONE = -1
LOOKS = 48
_LEAST_SIDE, _LEAST_LENGTH = 12, 5
_OUTLINE = 0.15  # Regions end at borders whose mean chance of being a boundary is above this.
_NECK = 16  # The longest border across which an axis joins two areas.
_WIDENING, _MOST_WIDENING = 1.5, 3  # Discs reach past the outline, which then trims them.
_LAB_WEIGHTS = 0.05, 0.1, 0.1  # Beside the embedding.


class Parts(NamedTuple):
    """Maps at the detector's size. Axes that no outline parts are branches of one axis."""

    strength: Floats2
    radii: Floats2
    axes: Labels  # The number of the axis that passes through each pixel, or `NONE`.
    regions: Labels  # Likewise, of the axis whose region holds the pixel.
    boundaries: Floats2  # The chance of one at each pixel.
    looks: Bytes2  # Pixels of like colour and texture have the same one.

    @classmethod
    def of(cls, picture: Picture, least_strength: float) -> "Parts":
        shape, model = small_shape(*picture.shape), load_model("symmetry")
        if min(shape) < _LEAST_SIDE:
            zeros, none = np.zeros(shape, np.float32), np.full(shape, NONE, np.int32)
            return cls(zeros, zeros, none, none, zeros, np.zeros(shape, np.uint8))
        survey = Survey.of(picture.filled().rgb, model)
        found, boundaries = Axes.of(survey, model), survey.cues.boundaries[0]
        hidden = (
            resized(picture.hidden * np.float32(1), shape) > 0
            if picture.hidden is not None
            else None
        )
        ridges = found.thinned(shape) >= max(255 * least_strength, 1)
        if hidden is not None:
            ridges &= ~hidden
        lines: Any = cv2.connectedComponents(ridges.view(np.uint8))[1]
        ridges &= (np.bincount(lines.ravel()) >= _LEAST_LENGTH)[lines]
        segments = _segments(survey.skeletons, ridges & (boundaries < _OUTLINE), hidden)
        kept = np.bincount(segments[ridges], minlength=segments.max() + 1) >= _LEAST_LENGTH
        owners = np.where(kept, np.cumsum(kept) - 1, NONE).astype(np.int32)[segments]
        axes, regions = np.where(ridges, owners, NONE), np.full(shape, NONE, np.int32)
        # The forest's radii lean to the middle of their range, so the outline has the last word.
        radii = np.minimum(depth(segments) + 1, _MOST_WIDENING * found.radii)
        _paint_discs(axes, np.maximum(radii, _WIDENING * found.radii), owners, regions)
        return cls(found.strength, radii, axes, regions, boundaries, _looks(survey.cues))


def _segments(skeletons: Skeletons, passable: Mask, hidden: Mask | None) -> Labels:
    """The areas between outlines. A thin part is all outline, so its axis joins its pieces."""
    pieces = Pieces.of(skeletons.tree.cut(height=_OUTLINE)[skeletons.superpixels], hidden)
    count, segments = len(pieces.sizes), pieces.as_map()
    graph = RegionGraph.of(segments, count, hidden)
    first, second = (passable.take(side) for side in graph.crack_pixels())
    crossed = np.bincount(graph.crack_edges, first | second, len(graph.edges)) > 0
    return groups_after(count, graph.edges[crossed & (graph.lengths <= _NECK)])[segments]


def _looks(cues: Cues) -> Bytes2:
    planes = [*np.moveaxis(cues.embedding, 2, 0), *(cues.channels[:3].T * _LAB_WEIGHTS).T]
    points = Points.of([64 * plane.ravel() for plane in planes])
    looks = clustering.quantize(points, LOOKS, np.random.default_rng(0))
    return looks.astype(np.uint8).reshape(cues.rarity.shape)


@kernel
def _paint_discs(axes: Labels, radii: Floats2, owners: Labels, regions: Labels) -> None:
    height, width = axes.shape
    for y in range(height):
        for x in range(width):
            axis, radius = axes[y, x], radii[y, x]
            if axis == NONE:
                continue
            for v in range(max(y - int(radius), 0), min(y + int(radius) + 1, height)):
                reach = int(np.sqrt(radius * radius - (v - y) ** 2))
                for u in range(max(x - reach, 0), min(x + reach + 1, width)):
                    if owners[v, u] == axis:
                        regions[v, u] = axis
