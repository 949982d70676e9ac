"""The symmetry view: thinned axis strength, an overlay, or the axes and their regions as JSON."""

from typing import Any

import cv2
import numpy as np
import orjson
from pydantic import Field

from segmentd.core.arrays import Bytes2, Rgb
from segmentd.core.errors import InputError
from segmentd.core.outputs.palette import PALETTE
from segmentd.core.outputs.png import encode_png
from segmentd.core.outputs.views import LINE_COLOR
from segmentd.core.params import PrepareParams, optional
from segmentd.core.picture import Picture
from segmentd.core.symmetry.axes import Axes
from segmentd.core.symmetry.parts import NONE, Parts

_CLEAR_AXIS = 0.3
_SIDE_PER_LINE_PIXEL = 500


class SymmetryParams(PrepareParams, frozen=True):
    overlay: bool = Field(False, description="Draw the axes and their regions on the photo.")
    min_strength: float | None = optional(
        f"Leave out weaker axes. The overlay and JSON use {_CLEAR_AXIS} if it is left out.",
        ge=0,
        le=1,
    )

    @property
    def region_strength(self) -> float:
        return _CLEAR_AXIS if self.min_strength is None else self.min_strength


def as_png(picture: Picture, params: SymmetryParams) -> bytes:
    parts = Parts.of(picture, params.region_strength)
    lines = Axes(parts.strength, parts.radii).thinned(picture.shape)
    lines *= lines >= 255 * (params.region_strength if params.overlay else params.min_strength or 0)
    if picture.hidden is not None:
        lines *= ~picture.hidden
    return encode_png(_overlay(picture.rgb, parts, lines) if params.overlay else lines)


def _overlay(rgb: Rgb, parts: Parts, lines: Bytes2) -> Rgb:
    size, inside = lines.shape[::-1], (parts.regions != NONE).view(np.uint8)
    tints, inside = (
        cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for image in (PALETTE[parts.regions % len(PALETTE)], inside)
    )
    canvas: Any = cv2.copyTo(cv2.addWeighted(rgb, 0.6, tints, 0.4, 0), inside, rgb.copy())
    thickness = max(round(lines.size**0.5 / _SIDE_PER_LINE_PIXEL), 1)
    canvas[cv2.dilate(lines, np.ones((thickness, thickness))) > 0] = LINE_COLOR
    return np.asarray(canvas)


def as_json(picture: Picture, params: SymmetryParams) -> bytes:
    if params.overlay:
        raise InputError("overlay: it is a picture, so it needs format=png.")
    parts = Parts.of(picture, params.region_strength)
    steps, axes = np.divide(picture.shape, parts.axes.shape)[::-1], list[dict[str, Any]]()
    for number in range(parts.axes.max() + 1):
        y, x = np.nonzero(parts.axes == number)
        region = (parts.regions == number).view(np.uint8)
        rings, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        points = np.c_[(np.c_[x, y] + 0.5) * steps, parts.radii[y, x] * steps.mean()]
        axes.append(
            {
                "strength": round(float(parts.strength[y, x].mean()), 3),
                "points": points.round(1).tolist(),
                "region": [((ring[:, 0] + 0.5) * steps).round(1).tolist() for ring in rings],
            }
        )
    axes.sort(key=lambda axis: -axis["strength"] * len(axis["points"]))
    return orjson.dumps({"width": picture.shape[1], "height": picture.shape[0], "axes": axes})
