"""A belief about where the road is, improved in three steps that each have their own trees.

Feeding a pass its predecessor's output follows Tu and Bai's auto-context (2010).
"""

import math
from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Floats1, Floats2
from segmentd.core.learned.trees import sigmoid
from segmentd.core.params import ColorSpace
from segmentd.core.pixels.planes import Array
from segmentd.core.road.clusters import Clusters, Settings
from segmentd.core.road.cues import describe, patch_ahead
from segmentd.core.road.horizon import find_horizon
from segmentd.core.road.rays import Rays
from segmentd.core.road.scene import weighted_mean

# The edges' logit is added to the superpixels'. On unseen roads the sum beats either alone.
_EDGES_IN_FIRST, _EDGES_IN_SECOND = 0.7, 0.4
_SUREST_WITHIN = 0.92  # A car may stand between the edges.
_MOST_WITHIN = math.log(_SUREST_WITHIN / (1 - _SUREST_WITHIN))
_GENEROSITY = 0.2  # The mask with the best expected IoU also takes pixels just under even odds.


class Search:
    """Training and the service call these methods in the order in which they stand.

    Each takes the logits that trees gave for the rows which the one before returned.
    """

    def __init__(
        self, clusters: Clusters, color_space: ColorSpace | None = None, k: int | None = None
    ) -> None:
        self.scene, self._clusters, self._given = clusters.scene, clusters, (color_space, k)
        self.belief = patch_ahead(self.scene)

    def first_cues(self) -> Floats2:
        shares = self._clusters.road_shares(Settings(), self.belief)
        return describe(self.scene, self.belief, [shares])

    def edge_profiles(self, logits: Floats1) -> Floats2:
        self._first, self.belief = logits, _chance(logits)
        self.settings = self._clusters.choose(self.belief, *self._given)
        self.horizon = find_horizon(self.scene, self.belief)
        self.rays = Rays(self.scene, self.belief, self.horizon)
        return self.rays.profiles()

    def second_cues(self, logits: Floats1) -> Floats2:
        within = self.rays.within(_chance(logits)).clip(0.003, _SUREST_WITHIN)
        self._within = np.log(within / (1 - within))
        self.belief = _chance(self._first + _EDGES_IN_FIRST * self._within)
        shares = self._clusters.road_shares(self.settings, self.belief)
        more = [shares, self._first, self._within, *self.rays.cues()]
        return describe(self.scene, self.belief, more)

    def summary(self) -> Floats1:
        """What tells a photo of a road from any other."""
        scene, first, (height, width) = self.scene, _chance(self._first), self.scene.shape
        road = self.belief * scene.sizes
        looks = weighted_mean(scene.looks, road)
        layout: list[Any] = [
            *(first.mean(), self.belief.mean(), expected_iou(first), expected_iou(self.belief)),
            *np.percentile(self._first, [10, 50, 90, 98]),
            *(weighted_mean(self._within, first), weighted_mean(scene.y, road) / height),
            *(self.horizon.y / height, abs(self.horizon.x / width - 0.5), self.horizon.support),
            weighted_mean(scene.looks[:, 5] - scene.looks[:, 6], road),
        ]
        spread = weighted_mean(abs(scene.looks - looks), road)
        return np.concatenate([layout, looks[2:], spread, scene.looks.mean(0) - looks], dtype="f4")

    def conclude(self, logits: Floats1) -> None:
        # Straight ahead, all lies between the edges, and a car there must gain nothing by it.
        most = _MOST_WITHIN * (self.rays.off_centre() - 0.3).clip(0, 1)
        within = np.minimum(self._within, most)
        self.belief = _chance(logits + _EDGES_IN_SECOND * within + _GENEROSITY)

    def logits(self) -> Floats2:
        """The belief for each pixel, without the superpixels' jagged outlines."""
        chances = cv2.GaussianBlur(self.belief.take(self.scene.labels), (0, 0), 2.5).clip(
            1e-3, 0.999
        )
        return np.asarray(np.log(chances / (1 - chances)), np.float32)


def expected_iou(chances: Array) -> float:
    """Of the mask of the likelier half, if these chances are right."""
    taken = chances > 0.5
    return float(chances[taken].sum() / (taken.sum() + chances[~taken].sum() + 1e-9))


def _chance(logits: Array) -> Floats1:
    return sigmoid(logits.clip(-12, 12))
