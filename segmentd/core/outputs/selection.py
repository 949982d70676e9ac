"""Chosen segments, as a mask or cut out of the photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Bytes3
from segmentd.core.errors import InputError
from segmentd.core.method import Segmentation
from segmentd.core.outputs.png import Painter
from segmentd.core.picture import Picture
from segmentd.core.threads import widened

# From the share of a kept pixel's surroundings that is kept too, to its alpha.
_EDGE_ALPHA = np.maximum(np.arange(256), 128).astype(np.uint8)


def mask(result: Segmentation, segments: Sequence[int] | None) -> Painter:
    known = f"this result's labels go up to {result.count - 1}"
    if segments is None and not (result.has_object or result.count == 2):
        raise InputError(f"segments: say which to keep, as in ?segments=0,2; {known}.")
    kept = list(segments or [1])
    if max(kept) >= result.count:
        raise InputError(f"segments: there is no segment {max(kept)}; {known}.")
    if len(kept) == 1:  # Several times faster than a table.
        return lambda rows: np.negative(np.equal(result.labels[rows], kept[0]).view(np.uint8))
    table = np.zeros(result.count, np.uint8)
    table[kept] = 255
    return lambda rows: table.take(result.labels[rows])


def cutout(result: Segmentation, picture: Picture, segments: Sequence[int] | None) -> Painter:
    """The edge softens inward only, so that no removed pixel shows, and none is stored."""
    paint_mask = mask(result, segments)

    def paint(rows: slice) -> Bytes3:
        around, own = widened(rows, 1)
        kept = paint_mask(around)
        alpha = cv2.bitwise_and(cv2.LUT(cv2.GaussianBlur(kept, (3, 3), 0), _EDGE_ALPHA), kept)[own]
        if picture.alpha is not None:
            alpha = cv2.multiply(alpha, picture.alpha[rows], scale=1 / 255)
        rgba = cv2.merge([*cv2.split(picture.rgb[rows]), alpha])
        return np.asarray(cv2.copyTo(rgba, alpha, np.zeros_like(rgba)), np.uint8)

    return paint


def probability(result: Segmentation, label: int | None) -> Bytes2:
    """Soft maps are kept at the working size, and enlarged here."""
    labels = result.soft_labels
    if result.soft is None:
        raise InputError("output: this method makes no soft map. Fetch mask.png or labels.png.")
    if label is not None and label not in labels:
        known = f"labels {', '.join(map(str, labels))}" if labels else "boundaries, not for labels"
        raise InputError(f"label: this result's soft map is for {known}.")
    wanted = 1 if label is None else label
    soft = result.soft[labels.index(wanted) if wanted in labels else 0]
    return np.asarray(cv2.resize(soft, result.labels.shape[::-1]), np.uint8)
