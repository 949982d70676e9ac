"""What is known about each pixel, as points to cluster."""

from typing import Literal

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Rgb, Shorts2
from segmentd.core.jit import parallel_kernel, prange
from segmentd.core.picture import Picture
from segmentd.core.points import Points

FeatureSet = Literal["color", "color_position"]
_SHORT_MAX = np.iinfo(np.int16).max


def describe(picture: Picture, features: FeatureSet) -> Points:
    """One point for each visible pixel. Colour alone keeps its units; a mix is standardised."""
    height, width = picture.shape
    count, position = height * width, features == "color_position"
    values = np.empty((5 if position else 3, simd.padded(count)), np.int16)
    values[:, count:] = 0
    _split_channels(picture.rgb, values)
    if position:
        values[3, :count].reshape(height, width)[:] = _coordinates(width)
        values[4, :count].reshape(height, width)[:] = _coordinates(height)[:, None]
    points = Points(values, np.ones(len(values), np.float32), count)
    if picture.hidden is not None:
        points = points.take(np.flatnonzero(~picture.hidden))
    if position:
        spreads = [cv2.meanStdDev(row[: points.count])[1].item() for row in points.values]
        points.scales[:] = [1 / spread if spread > 1e-3 else 0 for spread in spreads]
    return points


def _coordinates(length: int) -> Shorts2:
    return np.linspace(0, min(length - 1, _SHORT_MAX), length).round().astype(np.int16)


@parallel_kernel
def _split_channels(rgb: Rgb, values: Shorts2) -> None:
    height, width, _ = rgb.shape
    flat = rgb.reshape(-1)
    for y in prange(height):
        start = np.int64(y) * width
        pixels = flat[3 * start : 3 * (start + width)]
        red, green, blue = values[0, start:], values[1, start:], values[2, start:]
        for x in range(width):
            red[x], green[x], blue[x] = pixels[3 * x], pixels[3 * x + 1], pixels[3 * x + 2]
