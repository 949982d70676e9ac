"""A drawn object whose symmetry axis is known."""

import cv2
import numpy as np

from tests.samples import noise


def bar(angle=0, radius=14, zoom=1, grain=12):
    """A long bar on a plain ground: the picture, the bar's mask, and its axis."""
    inside, axis = np.zeros((2, 320 * zoom, 480 * zoom), np.uint8)
    half = 120 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    ends = [((np.array([240, 160]) + side * half) * zoom).round().astype(int) for side in (-1, 1)]
    cv2.line(inside, *ends, 1, 2 * radius * zoom)
    cv2.line(axis, *ends, 1)
    rgb = np.where(inside[..., None], (150, 90, 40), (70, 110, 150)).astype(np.uint8)
    return rgb + noise(*rgb.shape, levels=grain), inside > 0, axis > 0
