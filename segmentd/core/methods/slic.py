"""SLIC superpixels."""

import math

from pydantic import Field

from segmentd.core.method import Method, Segmentation
from segmentd.core.params import COMPACTNESS_HELP, MethodParams, optional
from segmentd.core.picture import Picture
from segmentd.core.superpixels.slic import LARGE_CELL, slic


class SlicParams(MethodParams, frozen=True):
    n_segments: int = Field(400, ge=1, le=1_000_000, description="Number of superpixels.")
    compactness: float = Field(10, ge=0, le=1000, description=COMPACTNESS_HELP)
    iterations: int | None = optional(
        "Rounds of moving the centres: 4 if left out, or 10 for superpixels over 32 pixels wide.",
        ge=1,
        le=100,
    )


def _run(picture: Picture, params: SlicParams) -> Segmentation:
    # Rounds cost the same at any image size, so beside large superpixels they are nearly free.
    large = math.prod(picture.shape) >= LARGE_CELL * params.n_segments
    iterations = params.iterations or (10 if large else 4)
    labels, count = slic(picture, params.n_segments, params.compactness, iterations)
    result = Segmentation(labels, count, connected=True, chosen={"iterations": iterations})
    warn_of_too_many(result, params.n_segments)
    return result


def warn_of_too_many(result: Segmentation, n_segments: int) -> None:
    if n_segments > (pixels := result.labels.size):
        result.warnings.append(f"n_segments is {n_segments}, but there are only {pixels} pixels.")


def _seconds(params: SlicParams, pixels: int) -> float:
    return 15e-9 * pixels + 0.5e-6 * min(params.n_segments, pixels) * ((params.iterations or 4) + 2)


METHOD = Method(
    "slic",
    "Cuts the image into small connected superpixels of even size that follow its edges.",
    SlicParams,
    _run,
    _seconds,
)
