"""What is known about each pixel, as points to cluster."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core import simd
from segmentd.core.arrays import Doubles1, Doubles2, Floats2, Rgb, Shorts1, Shorts2
from segmentd.core.clusters.points import Points
from segmentd.core.jit import parallel_kernel, prange, signed
from segmentd.core.params import ColorSpace, MixParams
from segmentd.core.picture import Picture
from segmentd.core.pixels import filters
from segmentd.core.pixels.spaces import SPACES, coordinates

_SHORT_MAX = np.iinfo(np.int16).max
_NOISE_LEVELS = 3  # A channel that varies less is not blown up to match the others.
_EVENING = 0.6  # At 1, balanced axes would have equal spreads.
_WIDTHS = {"color": 3, "intensity": 1, "position": 2, "gradient": 1, "texture": 6}


@dataclass(frozen=True)
class Features:
    """One point for each visible pixel. In its usual units, an axis is `value * step + origin`."""

    points: Points
    names: list[str]
    steps: Doubles1
    origins: Doubles1

    def in_usual_units(self, centres: Floats2) -> Doubles2:
        return np.asarray(centres / self.points.scales * self.steps + self.origins)


def count_axes(features: str) -> int:
    return sum(_WIDTHS[part] for part in features.split("_"))


def measure(picture: Picture, features: str, color_space: ColorSpace) -> Features:
    """Features in their usual units. Position runs from 0 to 1 across the image."""
    (height, width), parts = picture.shape, features.split("_")
    count = height * width
    values = np.empty((count_axes(features), simd.padded(count)), np.int16)
    values[:, count:] = 0
    axes: list[tuple[str, float, float]] = []

    def add(name: str, plane: NDArray[Any], step: float = 1) -> None:
        values[len(axes), :count].reshape(height, width)[:] = plane
        axes.append((name, step, 0))

    if "color" in parts:
        space = SPACES[color_space]
        _split_channels(coordinates(picture.rgb, color_space), values)
        axes += zip(space.names, space.steps, space.origins, strict=True)
    if "intensity" in parts:
        add("intensity", filters.intensity(picture.rgb))
    if "position" in parts:
        x, y = _ramp(width), _ramp(height)
        add("x", x, 1 / max(int(x[-1]), 1))
        add("y", y[:, None], 1 / max(int(y[-1]), 1))
    if "gradient" in parts:
        add("gradient", filters.gradient(picture.filled().rgb))
    if "texture" in parts:
        for name, plane in zip(
            filters.TEXTURE_NAMES, filters.texture(picture.filled().rgb), strict=True
        ):
            add(name, plane)
    names, steps, origins = zip(*axes, strict=True)
    points = Points(values, np.array(steps, np.float32), count)
    if picture.hidden is not None:
        points = points.take(np.flatnonzero(~picture.hidden))
    return Features(points, list(names), np.array(steps), np.array(origins))


def describe(picture: Picture, params: MixParams) -> Features:
    """One kind of feature keeps its units. In a mix, each axis is standardised."""
    features = measure(picture, params.features, params.color_space)
    if "_" not in params.features and params.features != "position":
        return features
    points, names = features.points, np.array(features.names)
    spreads = np.array([_spread(row[: points.count]) for row in points.values])
    for family, weight in ("S ", 1), ("texture", 2**-0.5):  # Six of texture count as three.
        if (members := np.char.startswith(names, family)).any():
            spreads[members] = np.sqrt(np.mean(spreads[members] ** 2)) / weight
    is_position = np.isin(names, ("x", "y"))
    scales = 1 / np.maximum(spreads, np.where(is_position, 0.5, _NOISE_LEVELS))
    scales[is_position] *= max(params.position_weight, 1e-6)  # Not 0, so centres keep a position.
    return replace(features, points=replace(points, scales=scales.astype(np.float32)))


def balance_weights(names: list[str], spreads: Doubles1) -> Doubles1:
    """Shading changes lightness more than it does chroma, so objects part better along chroma."""
    weights, is_lightness = np.ones(len(names)), np.isin(names[:3], ("L*", "Y", "V"))
    if is_lightness.any():
        weights[:3] /= 1 + is_lightness
        weighted = spreads[:3] * weights[:3] + 1
        weights[:3] *= (weighted.mean() / weighted) ** _EVENING
    return weights


def _spread(values: Shorts1) -> float:
    return float(cv2.meanStdDev(values)[1].item())


def _ramp(length: int) -> Shorts1:
    return np.linspace(0, min(length - 1, _SHORT_MAX), length).round().astype(np.int16)


@parallel_kernel
def _split_channels(rgb: Rgb, values: Shorts2) -> None:
    height, width, _ = rgb.shape
    flat = rgb.reshape(-1)
    for y in prange(height):
        start = signed(y) * width
        pixels = flat[3 * start : 3 * (start + width)]
        red, green, blue = values[0, start:], values[1, start:], values[2, start:]
        for x in range(width):
            red[x], green[x], blue[x] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
