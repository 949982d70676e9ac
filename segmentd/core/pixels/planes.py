"""OpenCV's filters as the learned methods use them, on float planes of one or more channels."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Floats3

Array = NDArray[Any]


def blurred(plane: Array, sigma: float) -> Array:
    """A Gaussian cut off at two sigmas, for speed."""
    side = 2 * round(2 * sigma) + 1
    return cv2.GaussianBlur(plane, (side, side), sigma)


def slopes(plane: Array) -> tuple[Array, Array]:
    across, down = (cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    return across, down


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """Averaging is slow, and needed only where interpolating would skip pixels."""
    skips = 1.5 * shape[0] < image.shape[0] or 1.5 * shape[1] < image.shape[1]
    how = cv2.INTER_AREA if skips else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=how)


def interleaved(planes: Iterable[Array]) -> Floats3:
    """As (H, W, C)."""
    return np.asarray(cv2.merge(list(planes)), np.float32)
