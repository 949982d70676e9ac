"""scikit-image's watershed from a grid of markers, as a baseline."""

import math

import numpy as np
from pydantic import Field

from segmentd.core.maps.pieces import Pieces
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import COMPACTNESS_HELP, MethodParams
from segmentd.core.picture import Picture
from segmentd.core.pixels import filters
from segmentd.core.superpixels.slic import grid_points

_STEPS = np.array([[0, 0, 0, 1, -1, 1, 1, -1, -1], [0, 1, -1, 0, 0, 1, -1, 1, -1]])[..., None]


class WatershedParams(MethodParams, frozen=True):
    working_pixels = 1_000_000
    pixel_ceiling = 16_000_000

    n_segments: int = Field(400, ge=1, le=100_000, description="Number of superpixels.")
    compactness: float = Field(0, ge=0, le=1000, description=COMPACTNESS_HELP)


def _run(picture: Picture, params: WatershedParams) -> Segmentation:
    from skimage.segmentation import watershed

    gradient, markers = filters.gradient(picture.filled().rgb), np.zeros(picture.shape, np.int32)
    points = grid_points(*picture.shape, min(params.n_segments, markers.size))
    x, y = np.floor(points + 0.5).astype(int).T
    side = math.sqrt(markers.size / len(x))
    if side >= 3 and min(picture.shape) >= 3:  # A marker on an edge would flood both of its sides.
        around = np.pad(gradient, 1, constant_values=255)[y + 1 + _STEPS[0], x + 1 + _STEPS[1]]
        y, x = (y, x) + _STEPS[:, around.argmin(0), 0]
    markers[y, x] = np.arange(1, len(x) + 1)
    found = watershed(gradient, markers, compactness=params.compactness / side)
    labels = np.ascontiguousarray(found, np.int32)
    return Segmentation(labels, Pieces.of(labels, picture.hidden).paint_each(labels), True)


METHOD = Method(
    "watershed",
    "A baseline: scikit-image floods the gradient from a grid. For better, use superpixels.",
    WatershedParams,
    _run,
    lambda _params, pixels: 1e-6 * pixels,
)
