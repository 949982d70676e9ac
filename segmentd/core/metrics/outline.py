"""How well two sets of boundaries match."""

import cv2
import numpy as np

from segmentd.core.arrays import Labels, Mask
from segmentd.core.maps.boundaries import boundaries
from segmentd.core.metrics.overlap import ratio


class Outline:
    """A label map's boundary pixels, and everything within `tolerance` of them."""

    def __init__(self, labels: Labels, tolerance: float) -> None:
        self._labels, self._pixels = labels, boundaries(labels)
        squares = np.arange(-int(tolerance), int(tolerance) + 1) ** 2
        disc = (squares[:, None] + squares <= tolerance**2).astype(np.uint8)
        self._near = cv2.dilate(self._pixels.view(np.uint8), disc).view(np.bool_)

    def share_near(self, other: "Outline", within: Mask | None) -> float | None:
        pixels = self._pixels if within is None else boundaries(self._labels, within=within)
        return ratio(int(np.count_nonzero(pixels & other._near)), int(np.count_nonzero(pixels)))

    def scores(self, truth: "Outline", within: Mask | None) -> dict[str, float | None]:
        recall, precision = truth.share_near(self, within), self.share_near(truth, within)
        f_score = 0.0 if 0 in (recall, precision) else None
        if recall and precision:
            f_score = 2 * recall * precision / (recall + precision)
        return {"boundary_recall": recall, "boundary_precision": precision, "boundary_f": f_score}
