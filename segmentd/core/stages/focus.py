"""Working on the surroundings of a small box alone, so that reduction spares its detail."""

from collections.abc import Callable

import cv2
import numpy as np

from segmentd.core.marks import OBJECT, Marks, Window
from segmentd.core.method import Segmentation
from segmentd.core.picture import Picture

_MARGIN = 0.25  # Of the box's longer side.
_STEPS = 16  # Windows lie on a grid, so that a nudged box reuses what was prepared.
_LARGEST_SHARE, _SMALLEST_IMAGE = 0.4, 250_000


def focused(picture: Picture, segment: Callable[[Picture], Segmentation]) -> Segmentation:
    """For an object against its background, which takes all that lies outside the window."""
    marks, (height, width) = picture.marks, picture.shape
    if not (marks and marks.box) or height * width < _SMALLEST_IMAGE:
        return segment(picture)
    x0, y0, x1, y1 = window = _window(marks, marks.box, height, width)
    inside = np.s_[y0:y1, x0:x1]
    alpha = None if picture.alpha is None else picture.alpha[inside].copy()
    is_blank = alpha is not None and not alpha.any()
    if is_blank or (x1 - x0) * (y1 - y0) > _LARGEST_SHARE * height * width:
        return segment(picture)
    rgb, memory = picture.rgb[inside].copy(), picture.memory_for(window)
    result = segment(Picture(rgb, alpha, marks=marks.cropped(window), memory=memory))
    result.labels = np.pad(result.labels, ((y0, height - y1), (x0, width - x1)))
    result.details["window"] = window
    if result.soft is not None:
        scale = result.soft.shape[2] / (x1 - x0)
        warp = np.array([[1, 0, x0 * scale], [0, 1, y0 * scale]])
        chance = cv2.warpAffine(
            result.soft[OBJECT], warp, (round(width * scale), round(height * scale))
        )
        result.soft = np.array([~np.asarray(chance, np.uint8), chance])
    return result


def _window(marks: Marks, box: Window, height: int, width: int) -> Window:
    own = marks.taken(marks.groups == OBJECT)
    chosen = np.column_stack([np.r_[own.starts, own.stops - 1], np.r_[own.rows, own.rows]])
    corners, size = np.vstack([np.reshape(box, (2, 2)), chosen]), np.array([width, height])
    margin, step = _MARGIN * np.ptp(corners, axis=0).max() + 1, size / _STEPS
    x0, y0 = (np.floor((corners.min(0) - margin) / step) * step).clip(0).astype(int).tolist()
    x1, y1 = np.minimum(np.ceil((corners.max(0) + margin) / step) * step, size).astype(int).tolist()
    return x0, y0, x1, y1
