"""scikit-image's compact watershed (Neubert and Protzel 2014), as a baseline."""

import math

import numpy as np
from pydantic import Field

from segmentd.core import filters
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import COMPACTNESS_HELP, MethodParams
from segmentd.core.picture import Picture
from segmentd.core.pieces import Pieces
from segmentd.core.superpixels import grid_points


class WatershedParams(MethodParams, frozen=True):
    working_pixels = 1_000_000

    n_segments: int = Field(400, ge=1, le=100_000, description="Number of superpixels.")
    compactness: float = Field(10, ge=0, le=1000, description=COMPACTNESS_HELP)


def _run(picture: Picture, params: WatershedParams) -> Segmentation:
    from skimage.segmentation import watershed

    markers = np.zeros(picture.shape, np.int32)
    x, y = grid_points(*picture.shape, min(params.n_segments, markers.size)).round().astype(int).T
    markers[y, x] = np.arange(1, len(x) + 1)
    pull = params.compactness / math.sqrt(markers.size / len(x))  # Gradient levels for each pixel.
    found = watershed(filters.gradient(picture.filled().rgb), markers, compactness=pull)
    labels = np.ascontiguousarray(found, np.int32)
    return Segmentation(labels, Pieces.of(labels, picture.hidden).paint_each(labels), True)


METHOD = Method(
    "watershed",
    "A baseline: scikit-image floods the gradient from a grid. For better, use superpixels.",
    WatershedParams,
    _run,
    lambda _params, pixels: 1e-6 * pixels,
)
