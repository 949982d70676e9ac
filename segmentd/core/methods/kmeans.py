"""k-means on the pixels' features."""

import numpy as np
from pydantic import Field

from segmentd.core import clustering
from segmentd.core.features import FeatureSet, describe
from segmentd.core.method import Method, Params, Segmentation
from segmentd.core.picture import Picture


class KMeansParams(Params, frozen=True):
    k: int = Field(8, ge=1, le=1024, description="Number of clusters.")
    features: FeatureSet = Field(
        "color",
        description="`color` groups like colours anywhere; `color_position` keeps them local.",
    )
    restarts: int = Field(4, ge=1, le=100, description="k-means++ starts; the best one is kept.")
    random_seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same labels.")


def _run(picture: Picture, params: KMeansParams) -> Segmentation:
    rng = np.random.default_rng(params.random_seed)
    found = clustering.kmeans(describe(picture, params.features), params.k, params.restarts, rng)
    count = len(found.centres)
    result = Segmentation(picture.spread(found.labels), count, details={"sse": found.sse})
    if count < params.k:
        result.warnings.append(
            f"k is {params.k}, but the image has only enough distinct pixels for {count}."
        )
    return result


def _seconds(params: KMeansParams, pixels: int) -> float:
    k, passes = params.k, 1 + params.k / 64
    sampled = min(pixels, 128 * k) * params.restarts * 25 + min(pixels, 2048 * k, 2**18) * 20
    per_centre = 0.2e-9 if params.features == "color" else 0.35e-9
    return 3e-9 * pixels + per_centre * k * (pixels * passes + sampled)


METHOD = Method(
    "kmeans",
    "Groups pixels by colour, or by colour and position. A cluster may lie in many pieces.",
    KMeansParams,
    _run,
    _seconds,
)
