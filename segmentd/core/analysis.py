"""Views of an image that help in choosing parameters. None of them segments it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import orjson
from pydantic import Field

from segmentd.core.clusters import choose_k
from segmentd.core.errors import InputError
from segmentd.core.outputs import sheets
from segmentd.core.outputs.png import encode_png
from segmentd.core.params import SMOOTHING_HELP, ClusterParams, PrepareParams, Smoothing
from segmentd.core.picture import Picture
from segmentd.core.pixels import filters
from segmentd.core.pixels.features import describe
from segmentd.core.stages.prepare import reduce, smooth, smoothing_seconds, working_shape
from segmentd.core.symmetry import view as symmetry

P = TypeVar("P", bound=PrepareParams)
MEDIA_TYPES = {"png": "image/png", "json": "application/json"}


class SmoothedParams(PrepareParams, frozen=True):
    smoothing: Smoothing = Field("l0", description=SMOOTHING_HELP)


class GradientParams(PrepareParams, frozen=True):
    pass


class ColorSpacesParams(PrepareParams, frozen=True):
    max_side: int = Field(400, ge=1, le=1000, description="The longer side of each tile, at most.")


class KCurveParams(ClusterParams, PrepareParams, frozen=True):
    pass


@dataclass(frozen=True)
class View(Generic[P]):
    name: str
    summary: str
    params: type[P]
    formats: dict[str, Callable[[Picture, P], bytes]]  # The first is the default.

    def render(self, picture: Picture, params: P, format: str) -> bytes:
        return self.formats[format](smooth(reduce(picture, params), params), params)

    def seconds(self, params: P, shape: tuple[int, int]) -> float:
        working = int(np.prod(working_shape(shape, params)))
        return 0.05 + 25e-9 * (shape[0] * shape[1] + working) + smoothing_seconds(params, working)


def _smoothed(picture: Picture, _params: PrepareParams) -> bytes:
    if picture.alpha is None:
        return encode_png(picture.rgb)
    return encode_png(np.dstack([picture.rgb * (picture.alpha > 0)[..., None], picture.alpha]))


def _gradient(picture: Picture, _params: PrepareParams) -> bytes:
    magnitude = filters.gradient(picture.filled().rgb)
    return encode_png(magnitude if picture.hidden is None else magnitude * ~picture.hidden)


def _color_spaces(picture: Picture, _params: PrepareParams) -> bytes:
    return encode_png(sheets.channels(picture.rgb))


def _curve(picture: Picture, params: KCurveParams) -> choose_k.KCurve:
    if picture.hidden is not None and picture.hidden.all():
        raise InputError("image: it is fully transparent, so there is nothing to cluster.")
    return choose_k.k_curve(describe(picture, params).points, params)


_ALL: list[View[Any]] = [
    View("smoothed", "The image after smoothing.", SmoothedParams, {"png": _smoothed}),
    View("gradient", "The strength of the image's edges.", GradientParams, {"png": _gradient}),
    View(
        "color_spaces",
        "A contact sheet of the channels of each colour space.",
        ColorSpacesParams,
        {"png": _color_spaces},
    ),
    View(
        "k_curve",
        "The error of k-means for each k, and the k that `k=auto` would choose.",
        KCurveParams,
        {
            "json": lambda picture, params: orjson.dumps(_curve(picture, params).dump()),
            "png": lambda picture, params: encode_png(sheets.plot(_curve(picture, params))),
        },
    ),
    View(
        "symmetry",
        "Axes of local symmetry, and the region around each.",
        symmetry.SymmetryParams,
        {"png": symmetry.as_png, "json": symmetry.as_json},
    ),
]
VIEWS = {view.name: view for view in _ALL}
