"""SLIC superpixels."""

from pydantic import Field

from segmentd.core.method import Method, Segmentation
from segmentd.core.params import MethodParams
from segmentd.core.picture import Picture
from segmentd.core.superpixels import slic


class SlicParams(MethodParams, frozen=True):
    n_segments: int = Field(400, ge=1, le=1_000_000, description="Number of superpixels.")
    compactness: float = Field(
        10, ge=0, le=1000, description="Higher gives squarer superpixels; lower follows colour."
    )
    iterations: int = Field(6, ge=1, le=100, description="Rounds of moving the centres.")


def _run(picture: Picture, params: SlicParams) -> Segmentation:
    result = Segmentation(
        *slic(picture, params.n_segments, params.compactness, params.iterations), connected=True
    )
    if params.n_segments > result.labels.size:
        result.warnings.append(
            f"n_segments is {params.n_segments}, but the image has {result.labels.size} pixels."
        )
    return result


def _seconds(params: SlicParams, pixels: int) -> float:
    return 15e-9 * pixels + 0.5e-6 * min(params.n_segments, pixels) * (params.iterations + 2)


METHOD = Method(
    "slic",
    "Cuts the image into small connected superpixels of even size that follow its edges.",
    SlicParams,
    _run,
    _seconds,
)
