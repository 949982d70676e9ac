"""From the superpixels' verdicts to a mask: a minimum cut in a band around their outline."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Floats2, Mask
from segmentd.core.cuts.grid import ABSENT, FREE, cut_grid
from segmentd.core.marks import Marks
from segmentd.core.picture import Picture

# Chosen on objects from BSDS500.
_BAND, _BLUR, _SUREST = np.ones((5, 5), np.uint8), 1.5, 4
_SMOOTHNESS, _SIGMA = 2, 20
_MARK_REACH, _MARK_GAIN = 5, 6.0


def outline(picture: Picture, marks: Marks, logits: Floats2) -> Mask:
    """`logits` has the picture's size."""
    gains: Any = logits.clip(-_SUREST, _SUREST)
    signs = replace(marks, groups=2 * marks.groups - 1).as_map(gains.shape, 0).astype(np.float32)
    overruled = gains * signs < 0
    if overruled.any():  # A mark takes its like surroundings with it, not one pixel alone.
        pull = _MARK_GAIN * signs * overruled
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _MARK_REACH + 1,) * 2)
        gains += cv2.dilate(pull, disc) + cv2.erode(pull, disc)
    gains = cv2.GaussianBlur(gains, (7, 7), _BLUR)
    inside = (gains > 0).view(np.uint8)
    band = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, _BAND)
    sides = inside.astype(np.int32)
    sides[band.view(np.bool_)] = FREE
    marks.impose(sides)
    if picture.hidden is not None:
        sides[picture.hidden] = ABSENT
    return cut_grid(picture.rgb, sides, gains, _SMOOTHNESS, _SIGMA)
