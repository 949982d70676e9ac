"""k-means on the pixels' features."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from segmentd.core.arrays import Floats2
from segmentd.core.clusters import choose_k, clustering
from segmentd.core.clusters.points import Points
from segmentd.core.errors import InputError
from segmentd.core.marks import Marks
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import ClusterParams, MethodParams, count_or_auto
from segmentd.core.picture import Picture
from segmentd.core.pixels.features import count_axes, describe
from segmentd.core.superpixels.atoms import Atoms

_DEFAULT_K, _MAX_K = 8, 1024


class KMeansParams(ClusterParams, MethodParams, frozen=True):
    k: Annotated[
        Annotated[int, Field(ge=1, le=_MAX_K)] | Literal["auto"], count_or_auto(_MAX_K)
    ] = Field(
        _DEFAULT_K,
        description="Number of clusters, or `auto`. Marks set it to their label count.",
    )
    restarts: int = Field(4, ge=1, le=100, description="k-means++ starts; the best one is kept.")


def _run(picture: Picture, params: KMeansParams) -> Segmentation:
    features, details = describe(picture, params), dict[str, Any]()
    if picture.marks:
        k = len(picture.marks.ids)
        if params.k not in (_DEFAULT_K, k):
            raise InputError(f"k: it is {params.k}, but the marks have {k} labels. Leave k out.")
        found = clustering.refine(
            features.points, _marked_means(features.points, picture, picture.marks)
        )
    else:
        k, details = choose_k.resolve(params.k, features.points, params)
        rng = np.random.default_rng(params.random_seed)
        found = clustering.kmeans(features.points, k, params.restarts, rng)
    centers = features.in_usual_units(found.centres).round(3).tolist()
    details |= {"feature_names": features.names, "centers": centers, "sse": found.sse}
    result = Segmentation(picture.spread(found.labels), len(found.centres), details=details)
    choose_k.report(result, params.k, k)
    return result


def _marked_means(points: Points, picture: Picture, marks: Marks) -> Floats2:
    unmarked = len(marks.ids)
    groups = picture.visible(marks.as_map(picture.shape, unmarked))
    return Atoms.of(points, groups, unmarked + 1).means[:unmarked].astype(np.float32)


def _seconds(params: KMeansParams, pixels: int) -> float:
    k, axes = params.k_max if params.k == "auto" else params.k, count_axes(params.features)
    sampled = min(pixels, 128 * k) * params.restarts * 25 + min(pixels, 2048 * k, 2**18) * 20
    distances = k * (pixels * (1 + k / 128) + sampled)
    choosing = choose_k.seconds(params) if params.k == "auto" else 0
    return axes * (2e-9 * pixels + 0.08e-9 * distances) + choosing


METHOD = Method(
    "kmeans",
    "Groups pixels by colour or other features. A cluster may lie in many pieces.",
    KMeansParams,
    _run,
    _seconds,
    prompting="optional",
)
