"""Measures of each pixel's surroundings, at 8 bits."""

from itertools import pairwise

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Bytes3, Rgb
from segmentd.core.threads import in_bands

TEXTURE_NAMES = tuple(f"texture {n}" for n in ("0°", "45°", "90°", "135°", "medium", "coarse"))
_DIRECTIONS = (1, 0), (1, -1), (0, 1), (1, 1)
_TEXTURE_WINDOW, _SIGMAS = 9, (1, 2, 4)
# Under a square root, one strong edge no longer outweighs a field of fine grain.
_ROOT = (16 * np.sqrt(np.arange(256))).round().clip(0, 255).astype(np.uint8)


def intensity(rgb: Rgb) -> Bytes2:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def gradient(rgb: Rgb) -> Bytes2:
    """Sobel's magnitude in the channel that changes most; a step of n levels gives n."""
    return in_bands(_gradient, rgb, 1)


def texture(rgb: Rgb) -> Bytes3:
    """Local contrast along four directions, then at two coarser scales, as (6, H, W)."""
    reach = 3 * _SIGMAS[-1] + _TEXTURE_WINDOW
    return in_bands(_texture, intensity(rgb), reach).swapaxes(0, 1)


def _gradient(rgb: Rgb) -> Bytes2:
    squares = np.zeros(rgb.shape[:2], np.float32)
    for channel in cv2.split(rgb):
        dx, dy = (cv2.Sobel(channel, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        np.maximum(squares, np.square(dx, out=dx) + np.square(dy, out=dy), out=squares)
    return np.asarray(cv2.convertScaleAbs(np.sqrt(squares, out=squares), alpha=1 / 4), np.uint8)


def _texture(grey: Bytes2) -> Bytes3:
    (height, width), planes = grey.shape, []
    framed = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    pairs = [(grey, framed[1 + dy :, 1 + dx :][:height, :width]) for dx, dy in _DIRECTIONS]
    blurred = [cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _SIGMAS]
    for first, second in [*pairs, *pairwise(blurred)]:
        contrast = cv2.LUT(cv2.absdiff(first, second), _ROOT)
        for _ in range(2):
            contrast = cv2.blur(contrast, (_TEXTURE_WINDOW, _TEXTURE_WINDOW))
        planes.append(contrast)
    return np.stack(planes, axis=1, dtype=np.uint8)
