"""scikit-image's Felzenszwalb and Huttenlocher (2004), as a baseline."""

import numpy as np
from pydantic import Field

from segmentd.core.method import Method, Segmentation
from segmentd.core.params import MethodParams, optional
from segmentd.core.picture import Picture

_MIN_SHARE = 0.004


class FelzenszwalbParams(MethodParams, frozen=True):
    working_pixels = 500_000
    pixel_ceiling = 8_000_000

    coarseness: float = Field(
        300, gt=0, le=1e6, description="Higher gives larger segments; scikit-image's `scale`."
    )
    blur: float = Field(0.8, ge=0, le=20, description="A Gaussian's sigma, applied first.")
    min_size: int | None = optional(
        "The least working pixels in a segment; 0.4% of them if left out.", ge=1, le=10**9
    )


def _run(picture: Picture, params: FelzenszwalbParams) -> Segmentation:
    from skimage.segmentation import felzenszwalb

    rgb = picture.filled().rgb
    min_size = params.min_size or max(round(_MIN_SHARE * rgb[..., 0].size), 1)
    found = felzenszwalb(rgb, params.coarseness, params.blur, min_size).astype(np.int32)
    return Segmentation(*picture.numbered(found, found.max() + 1), chosen={"min_size": min_size})


METHOD = Method(
    "felzenszwalb",
    "A baseline: scikit-image's graph merging. For better regions, use regions.",
    FelzenszwalbParams,
    _run,
    lambda _params, pixels: 2e-6 * pixels,
)
