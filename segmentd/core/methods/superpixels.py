"""Our best superpixels: finer ones, merged along learned boundaries, then relaxed."""

import numpy as np
from pydantic import Field

from segmentd.core.learned.files import load_model
from segmentd.core.learned.network import BOUNDARY, doubled, perceive
from segmentd.core.learned.trees import sigmoid
from segmentd.core.maps.merge_tree import MergeTree
from segmentd.core.maps.region_graph import RegionGraph, pixel_places
from segmentd.core.method import Method, Segmentation
from segmentd.core.methods.slic import warn_of_too_many
from segmentd.core.params import COMPACTNESS_HELP, MethodParams
from segmentd.core.picture import Picture
from segmentd.core.pixels.lab import lab_planes
from segmentd.core.pixels.planes import interleaved
from segmentd.core.regions.cascade import WORKING_PIXELS
from segmentd.core.superpixels.relax import relax
from segmentd.core.superpixels.slic import slic

_PIXELS_EACH, _MOST_PIXELS = 400, 4_000_000
# Chosen on the training split of BSDS500.
_COLOR_WEIGHTS, _EDGE_WEIGHT, _EDGE_FLOOR = (0.01, 0.025, 0.025), 1.5, 0.02
_SWEEPS = 3


class SuperpixelsParams(MethodParams, frozen=True):
    pixel_ceiling = 16_000_000

    n_segments: int = Field(400, ge=1, le=100_000, description="Number of superpixels.")
    compactness: float = Field(10, ge=0, le=1000, description=COMPACTNESS_HELP)

    def most_pixels(self) -> float:
        return min(max(_PIXELS_EACH * self.n_segments, WORKING_PIXELS), _MOST_PIXELS)


def _run(picture: Picture, params: SuperpixelsParams) -> Segmentation:
    planes, compactness = lab_planes(picture.filled().rgb), params.compactness
    side = (planes[0].size / params.n_segments) ** 0.5
    # Merged superpixels are never square, so a high compactness starts from fewer.
    finer = round(params.n_segments * float(np.interp(compactness, (20, 100), (3, 1))))
    graph = RegionGraph.of(*slic(picture, finer, 0.5 + compactness / 2, 2), picture.hidden)
    lab = interleaved(planes)
    places = graph.means(pixel_places(*picture.shape)) * picture.shape[::-1] / side
    means = np.hstack([graph.means(lab) * _COLOR_WEIGHTS, places * compactness / 200])
    logits = doubled(perceive(lab, load_model("regions"))[..., BOUNDARY], picture.shape)
    costs = _EDGE_WEIGHT * np.sqrt(graph.along(sigmoid(logits))[:, 0]) + _EDGE_FLOOR
    tree = MergeTree.of_bordered(
        means, graph.sizes, graph.edges, costs, graph.lengths, params.n_segments
    )
    labels, count = graph.paint(tree.groups())
    if picture.hidden is not None:
        labels[picture.hidden] = -1
    # Without compactness, borders follow lightness, which files keep sharper than chroma.
    noise = (
        float(np.interp(compactness, (0, 10), (2, 12))),
        float(np.interp(compactness, (0, 10), (50, 4))),
    )
    labels = relax(
        labels, count, planes, _SWEEPS, compactness / 80, compactness / 20 / side**2, noise
    )
    result = Segmentation(labels.clip(0, out=labels), count, connected=True)
    warn_of_too_many(result, params.n_segments)
    return result


METHOD = Method(
    "superpixels",
    "The superpixels that follow objects' outlines best. For the fastest, use slic.",
    SuperpixelsParams,
    _run,
    lambda params, pixels: 0.25e-6 * pixels + 15e-6 * min(params.n_segments, pixels),
)
