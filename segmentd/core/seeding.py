"""From a client's marks to the seeds of a random walk, with at least one pixel for each label."""

import cv2
import numpy as np

from segmentd.core.arrays import Labels, Mask
from segmentd.core.marks import OBJECT, Marks, Window
from segmentd.core.picture import Picture
from segmentd.core.walker.walk import UNMARKED

_COLOR_BITS = 3
_SURROUND = 0.15  # Colours are compared with those this far around a box, as a share of its side.
_BLUR = 0.02  # Likewise.
_CLEARANCE = 0.3  # Likewise: seeds keep about this far from other labels.
_CENTRALITY = 0.5
_SEEDED_SHARE = 0.2


def seeds_of(picture: Picture, marks: Marks) -> Labels:
    """Where a reduced size puts two labels on one pixel, the one with fewer marks has it."""
    seeds, sizes = np.full(picture.shape, UNMARKED, np.int32), marks.sizes
    marks.taken(np.argsort(-sizes[marks.groups], kind="stable")).impose(seeds)
    if marks.box is None:
        return seeds
    if not (seeds == marks.outside).any():  # The box is the whole image.
        for side in seeds[0], seeds[-1], seeds[:, 0], seeds[:, -1]:
            side[side == UNMARKED] = marks.outside
    # Beside all that is outside a box, a click or a stroke alone would keep next to nothing.
    for group in np.flatnonzero((marks.ids == OBJECT) & ((sizes == 0) | (len(sizes) == 2))):
        free = (seeds == UNMARKED) | (seeds == group)
        seeds[_likely_object(picture, free, marks.box)] = group
    return seeds


def _likely_object(picture: Picture, free: Mask, box: Window) -> Mask:
    """The part of a box that is central, and whose colours are rare among the seeds around it."""
    x0, y0, x1, y1 = box
    side = ((x1 - x0) * (y1 - y0)) ** 0.5
    margin = int(_SURROUND * side) + 1
    window = np.s_[max(y0 - margin, 0) : y1 + margin, max(x0 - margin, 0) : x1 + margin]
    visible = True if picture.hidden is None else ~picture.hidden[window]
    inside, outside, likely = free[window] & visible, ~free[window] & visible, np.zeros_like(free)
    if not inside.any():
        return likely
    red, green, blue = np.moveaxis(picture.rgb[window] >> 8 - _COLOR_BITS, 2, 0).astype(np.uint16)
    codes, bins = (red << _COLOR_BITS | green) << _COLOR_BITS | blue, 8**_COLOR_BITS
    within, around = (
        np.bincount(codes[part], minlength=bins) / max(part.sum(), 1) for part in (inside, outside)
    )
    rarity = (within / (within + around + 1e-4)).astype(np.float32)[codes] * inside
    blur = 2 * int(_BLUR * side) + 1
    y, x = np.ogrid[window[0].start : len(free), window[1].start : free.shape[1]]
    y, x = y[: len(codes)] + 0.5, x[:, : codes.shape[1]] + 0.5
    down, across = (y - y0) * (y1 - y) / (y1 - y0) ** 2, (x - x0) * (x1 - x) / (x1 - x0) ** 2
    scores = cv2.blur(rarity, (blur, blur))
    in_box = (down > 0) & (across > 0)
    if not free[window][in_box].all():
        clearance = cv2.distanceTransform((free[window] | ~in_box).view(np.uint8), cv2.DIST_L2, 3)
        scores *= np.minimum(clearance / (_CLEARANCE * side), 1)
    for hump in down, across:
        scores *= hump.clip(0) ** _CENTRALITY
    likely[window] = inside & (scores >= np.quantile(scores[inside], 1 - _SEEDED_SHARE))
    return likely
