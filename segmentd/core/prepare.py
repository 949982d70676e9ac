"""The stages before a method: reduce to the working size, then smooth."""

from dataclasses import replace

import cv2
import numpy as np

from segmentd.core import l0
from segmentd.core.params import PrepareParams
from segmentd.core.picture import Picture


def working_shape(shape: tuple[int, int], params: PrepareParams) -> tuple[int, int]:
    scale = min(params.scale, (params.max_side or max(shape)) / max(shape))
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def reduce(picture: Picture, params: PrepareParams) -> Picture:
    shape = working_shape(picture.shape, params)
    if shape == picture.shape:
        return picture
    alpha = None
    if picture.alpha is not None:  # Rounded up, so that whatever is visible stays so.
        opacity = cv2.resize(
            picture.alpha.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA
        )
        alpha = np.ceil(opacity).clip(0, 255).astype(np.uint8)
    rgb = cv2.resize(picture.filled().rgb, shape[::-1], interpolation=cv2.INTER_AREA)
    marks = picture.marks and picture.marks.resized(picture.shape, shape)
    return Picture(
        np.asarray(rgb, np.uint8), alpha, marks=marks, scale=max(shape) / max(picture.shape)
    )


def smooth(picture: Picture, params: PrepareParams) -> Picture:
    if params.smoothing == "none":
        return picture
    rgb, radius = picture.filled().rgb, params.smoothing_radius
    if params.smoothing == "l0":
        return replace(picture, rgb=l0.l0_smooth(rgb, params.l0_lambda, params.l0_kappa))
    if params.smoothing == "median":
        return replace(picture, rgb=np.asarray(cv2.medianBlur(rgb, 2 * radius + 1), np.uint8))
    return replace(picture, rgb=np.asarray(cv2.GaussianBlur(rgb, (0, 0), radius), np.uint8))


def smoothing_seconds(params: PrepareParams, pixels: int) -> float:
    per_pixel = {
        "none": 0,
        "gaussian": 3e-9 * params.smoothing_radius,
        "median": 5e-9 if params.smoothing_radius <= 2 else 100e-9,
        "l0": 30e-9 * l0.count_rounds(params.l0_lambda, params.l0_kappa),
    }
    return pixels * per_pixel[params.smoothing]
