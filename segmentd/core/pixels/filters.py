"""Measures of each pixel's surroundings, at 8 bits."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Rgb

TEXTURE_NAMES = tuple(f"texture {n}" for n in ("0°", "45°", "90°", "135°", "medium", "coarse"))
_DIRECTIONS = (1, 0), (1, -1), (0, 1), (1, 1)
_TEXTURE_WINDOW = 9
# Under a square root, one strong edge no longer outweighs a field of fine grain.
_ROOT = (16 * np.sqrt(np.arange(256))).round().clip(0, 255).astype(np.uint8)


def intensity(rgb: Rgb) -> Bytes2:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)


def gradient(rgb: Rgb) -> Bytes2:
    """Sobel's magnitude in the channel that changes most; a step of n levels gives n."""
    strongest = np.zeros(rgb.shape[:2], np.uint8)
    for channel in cv2.split(rgb):
        dx, dy = (cv2.Sobel(channel, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        np.maximum(
            strongest, cv2.convertScaleAbs(cv2.magnitude(dx, dy), alpha=1 / 4), out=strongest
        )
    return strongest


def texture(rgb: Rgb) -> Iterator[Bytes2]:
    """Local contrast along four directions, then at two coarser scales."""
    grey = intensity(rgb)
    height, width = grey.shape
    framed = cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REFLECT_101)
    pairs = [(grey, framed[1 + dy :, 1 + dx :][:height, :width]) for dx, dy in _DIRECTIONS]
    blurred = [cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 2, 4)]
    for first, second in [*pairs, *pairwise(blurred)]:
        contrast = cv2.LUT(cv2.absdiff(first, second), _ROOT)
        for _ in range(2):
            contrast = cv2.blur(contrast, (_TEXTURE_WINDOW, _TEXTURE_WINDOW))
        yield np.asarray(contrast, np.uint8)
