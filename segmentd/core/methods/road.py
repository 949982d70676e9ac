"""The road in a photo taken from a vehicle."""

from segmentd.core.clusters import choose_k
from segmentd.core.method import Method, Segmentation
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import count_axes
from segmentd.core.road.auto import find_road
from segmentd.core.road.manual import take_clusters
from segmentd.core.road.params import RoadParams


def _run(picture: Picture, params: RoadParams) -> Segmentation:
    if params.mode == "manual":
        return take_clusters(picture, params)
    k = None if params.k == "auto" else params.k
    return find_road(picture, params.color_space, k, params.random_seed)


def _seconds(params: RoadParams, pixels: int) -> float:
    if params.mode == "auto":
        return 0.03 + 10e-9 * pixels
    k, choosing = (params.k_max, choose_k.seconds(params)) if params.k == "auto" else (params.k, 0)
    distances = k * (pixels + 3200 * k * params.restarts)
    return choosing + 30e-9 * pixels + 0.1e-9 * count_axes(params.features) * distances


METHOD = Method(
    "road",
    "Finds the road in a photo taken from a vehicle. Label 1 is the road.",
    RoadParams,
    _run,
    _seconds,
)
