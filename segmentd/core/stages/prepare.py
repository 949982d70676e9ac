"""The stages before a method: reduce to the working size, then smooth."""

import math
from dataclasses import replace

import cv2
import numpy as np

from segmentd.core.arrays import Rgb
from segmentd.core.params import PrepareParams
from segmentd.core.picture import Arrays, Picture
from segmentd.core.stages import l0
from segmentd.core.threads import in_bands

_SHARPEST_SIGMA = 4  # In pixels of the smaller copy.


def working_shape(shape: tuple[int, int], params: PrepareParams) -> tuple[int, int]:
    budget = math.sqrt(params.most_pixels() / math.prod(shape))
    scale = min(params.scale, params.max_side / max(shape) if params.max_side else budget)
    scale = min(scale, math.sqrt(params.pixel_ceiling / math.prod(shape)))
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def reduce(picture: Picture, params: PrepareParams) -> Picture:
    shape = working_shape(picture.shape, params)
    if shape == picture.shape:
        return picture
    small = picture.remembered(f"reduced {shape}", lambda: _shrink(picture, shape))
    marks = picture.marks and picture.marks.resized(picture.shape, shape)
    scale, memory = max(shape) / max(picture.shape), picture.memory_for(shape)
    return Picture(small["rgb"], small.get("alpha"), marks=marks, scale=scale, memory=memory)


def _shrink(picture: Picture, shape: tuple[int, int]) -> Arrays:
    small: Arrays = {
        "rgb": cv2.resize(picture.filled().rgb, shape[::-1], interpolation=cv2.INTER_AREA)
    }
    if picture.alpha is not None:  # Rounded up, so that whatever is visible stays so.
        opacity = cv2.resize(
            picture.alpha.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA
        )
        small["alpha"] = np.ceil(opacity).clip(0, 255).astype(np.uint8)
    return small


def smooth(picture: Picture, params: PrepareParams) -> Picture:
    if params.smoothing == "none":
        return picture
    settings = params.smoothing, params.smoothing_radius, params.l0_lambda, params.l0_kappa
    smoothed = picture.remembered(
        f"smoothed {settings}", lambda: {"rgb": _filter(picture.filled().rgb, params)}
    )
    return replace(picture, rgb=smoothed["rgb"], memory=picture.memory_for(settings))


def _filter(rgb: Rgb, params: PrepareParams) -> Rgb:
    if params.smoothing == "l0":
        return l0.l0_smooth(rgb, params.l0_lambda, params.l0_kappa)
    if params.smoothing == "median":
        radius = params.smoothing_radius  # OpenCV's median uses one thread.
        return in_bands(lambda band: cv2.medianBlur(band, 2 * radius + 1), rgb, radius)
    return _gaussian(rgb, params.smoothing_radius)


def _gaussian(rgb: Rgb, sigma: int) -> Rgb:
    """A wide blur runs on a smaller copy, which loses nothing that it would keep."""
    (height, width, _), step = rgb.shape, sigma // _SHARPEST_SIGMA
    if step < 2:
        return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma), np.uint8)
    margin = (3 * sigma // step + 1) * step
    framing = margin, margin + -height % step, margin, margin + -width % step
    framed = cv2.copyMakeBorder(rgb, *framing, cv2.BORDER_REFLECT_101)
    small = cv2.resize(framed, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    # Averaging and interpolating add variances of 1/12 and 1/6 of a step squared.
    small = cv2.GaussianBlur(small, (0, 0), math.sqrt((sigma / step) ** 2 - 1 / 4))
    large = cv2.resize(small, None, framed, step, step, cv2.INTER_LINEAR_EXACT)
    return np.ascontiguousarray(large[margin : margin + height, margin : margin + width], np.uint8)


def smoothing_seconds(params: PrepareParams, pixels: int) -> float:
    per_pixel = {
        "none": 0,
        "gaussian": 15e-9,
        "median": 5e-9 if params.smoothing_radius <= 2 else 100e-9,
        "l0": 30e-9 * l0.count_rounds(params.l0_lambda, params.l0_kappa),
    }
    return pixels * per_pixel[params.smoothing]
