"""Colour clusters of the superpixels, under the settings that suit the photo best."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from segmentd.core.arrays import Floats1, Ints1, Rgb
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.params import ColorSpace, PrepareParams, Smoothing
from segmentd.core.picture import Picture
from segmentd.core.pixels.spaces import SPACES, coordinates
from segmentd.core.road.scene import Scene
from segmentd.core.stages.prepare import smooth

_SPACES: tuple[ColorSpace, ...] = "lab", "rgb", "hsv", "ycbcr"
_SMOOTHINGS: tuple[Smoothing, ...] = "none", "median", "l0"
_KS = 4, 8, 12
_COST_OF_A_CLUSTER = 0.008  # As a share of the belief's variance.


class Settings(NamedTuple):
    color_space: ColorSpace = "lab"
    k: int = 8
    smoothing: Smoothing = "none"


@dataclass
class Clusters:
    scene: Scene
    seed: int = 0
    _colors: dict[Smoothing, Rgb] = field(default_factory=dict)
    _labels: dict[Settings, Ints1] = field(default_factory=dict)

    def choose(
        self, belief: Floats1, color_space: ColorSpace | None = None, k: int | None = None
    ) -> Settings:
        """One setting after another, the one whose clusters best tell road from the rest."""
        variation = len(belief) * (belief.var() + 1e-9)

        @cache
        def loss(settings: Settings) -> float:
            unexplained = np.square(belief - self.road_shares(settings, belief)).sum()
            return float(unexplained / variation) + _COST_OF_A_CLUSTER * settings.k

        spaces = [color_space] if color_space else _SPACES
        best = min((Settings(space) for space in spaces), key=loss)
        best = min((best._replace(k=each) for each in ([k] if k else _KS)), key=loss)
        return min((best._replace(smoothing=each) for each in _SMOOTHINGS), key=loss)

    def road_shares(self, settings: Settings, belief: Floats1) -> Floats1:
        """For each superpixel, the mean belief over its cluster."""
        labels = self.labels(settings)
        return (np.bincount(labels, belief) / np.bincount(labels)).astype(np.float32)[labels]

    def labels(self, settings: Settings) -> Ints1:
        if settings not in self._labels:
            colors = coordinates(self._smoothed(settings.smoothing), settings.color_space)
            steps = np.array(SPACES[settings.color_space].steps, np.float32)
            points = replace(Points.of(colors[0].T), scales=steps)
            rng = np.random.default_rng(self.seed)
            self._labels[settings] = clustering.kmeans(points, settings.k, 1, rng).labels
        return self._labels[settings]

    def _smoothed(self, smoothing: Smoothing) -> Rgb:
        if smoothing not in self._colors:
            params = PrepareParams(smoothing=smoothing, smoothing_radius=1, l0_kappa=12)
            thumbnail = smooth(Picture(self.scene.thumbnail), params).rgb
            self._colors[smoothing] = self.scene.read(thumbnail)[None]
        return self._colors[smoothing]
