"""The road as the colour clusters that fill a rectangle ahead of the vehicle."""

import math

import cv2
import numpy as np

from segmentd.core.arrays import Mask
from segmentd.core.clusters import choose_k, clustering
from segmentd.core.maps.pieces import Pieces
from segmentd.core.method import Segmentation
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import describe
from segmentd.core.road.params import RoadParams
from segmentd.core.road.result import road_result


def take_clusters(picture: Picture, params: RoadParams) -> Segmentation:
    features = describe(picture, params)
    k, details = choose_k.resolve(params.k, features.points, params)
    rng = np.random.default_rng(params.random_seed)
    found = clustering.kmeans(features.points, k, params.restarts, rng)
    clusters, count = picture.spread(found.labels), len(found.centres)

    visible = np.ones(picture.shape, np.bool_) if picture.hidden is None else ~picture.hidden
    assert params.roi
    ahead = _rectangle(picture.shape, *params.roi) & visible
    shares = np.bincount(clusters[ahead], minlength=count) / max(ahead.sum(), 1)
    is_road = shares > params.min_share
    road = is_road[clusters] & visible
    if params.keep_connected:
        road = _connected_part(road, ahead, round(params.opening * picture.scale))

    result = road_result(road * np.uint8(255))
    result.chosen["k"] = count if params.k == "auto" else k
    centers = features.in_usual_units(found.centres).round(3).tolist()
    result.details = details | {
        "feature_names": features.names,
        "clusters": [
            {"center": center, "share": round(float(share), 4), "road": bool(taken)}
            for center, share, taken in zip(centers, shares, is_road, strict=True)
        ],
    }
    if not ahead.any():
        result.warnings.append("roi: it holds only transparent pixels, so nothing is road.")
    elif not is_road.any():
        result.warnings.append(
            f"min_share: no cluster fills more than {params.min_share} of roi, so nothing is road. "
            f"The largest share is {shares.max():.3f}."
        )
    return result


def _rectangle(shape: tuple[int, int], x0: float, y0: float, x1: float, y1: float) -> Mask:
    """Every pixel that it touches."""
    (height, width), inside = shape, np.zeros(shape, np.bool_)
    inside[int(y0 * height) : math.ceil(y1 * height), int(x0 * width) : math.ceil(x1 * width)] = 1
    return inside


def _connected_part(road: Mask, ahead: Mask, opening: int) -> Mask:
    """A bridge that the opening will remove connects nothing."""
    square = np.ones((2 * opening + 1,) * 2, np.uint8)
    pieces = Pieces.of(cv2.morphologyEx(road.view(np.uint8), cv2.MORPH_OPEN, square).astype("i4"))
    numbers = pieces.as_map()
    reached = np.bincount(numbers[ahead], minlength=len(pieces.sizes)) > 0
    return np.asarray((reached & (pieces.labels == 1))[numbers])
