"""All that the symmetry detector measures, from a photo to the samples that its forest sorts."""

from dataclasses import dataclass

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats2, Floats3, Rgb
from segmentd.core.learned.files import Model
from segmentd.core.pixels.planes import blurred
from segmentd.core.symmetry import ribbons
from segmentd.core.symmetry.cues import Cues
from segmentd.core.symmetry.edge_pairs import edge_pair_features
from segmentd.core.symmetry.perceptron import logits
from segmentd.core.symmetry.skeletons import Skeletons

WINDOW, STRIDE = 8, 2  # Window (i, j) is centred on the top left corner of pixel (2i, 2j).
_PROBES = -4, -2, -1, 0, 1, 3  # The rows and columns in which a window reads the first guess.


@dataclass(frozen=True)
class Survey:
    """What is measured before the ribbons are judged."""

    cues: Cues
    skeletons: Skeletons
    levels: list[Floats3]

    @classmethod
    def of(cls, rgb: Rgb, model: Model) -> "Survey":
        cues = Cues.of(rgb, model)
        skeletons = Skeletons.of(cues)
        return cls(cues, skeletons, ribbons.pyramid(cues, skeletons))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cues.rarity.shape

    def pixel_features(self, ribbon_units: Floats2) -> Floats2:
        """As (features, padded pixels)."""
        planes = [
            *_ribbon_features(ribbons.evidence(self.levels, ribbon_units, self.shape)),
            *edge_pair_features(self.cues.boundaries),
            *self.skeletons.features,
            self.skeletons.ridges,
            *_setting(self.cues),
            *self.cues.logits,
            *(plane - blurred(plane, 2.5) for plane in self.cues.logits),
        ]
        features = np.zeros((len(planes), simd.padded(planes[0].size)), np.float32)
        for row, plane in zip(features, planes, strict=True):
            row[: plane.size] = plane.ravel()
        return features


def window_features(pixels: Floats2, shape: tuple[int, ...], pixel_units: Floats2) -> Floats2:
    """As (windows, features): those of the central pixel, and a first guess across the window."""
    height, width = shape
    guess = logits(pixels, pixel_units)[: height * width].reshape(shape)
    framed = np.pad(guess - blurred(guess, 3), WINDOW // 2, "edge")
    planes = [
        *pixels[:, : height * width].reshape(-1, *shape),
        *(blurred(guess, sigma) for sigma in (0.7, 2, 4)),
        *(framed[WINDOW // 2 + y :, WINDOW // 2 + x :] for y in _PROBES for x in _PROBES),
    ]
    columns = np.array([plane[:height:STRIDE, :width:STRIDE] for plane in planes])
    return np.asarray(cv2.transpose(columns.reshape(len(planes), -1)), np.float32)


def _ribbon_features(evidence: Floats3) -> list[Floats2]:
    odds = np.exp(evidence.clip(-30, 30))
    total = odds.sum(0)
    logit, chance = np.log(total), total / (total + 5)
    level = (odds * np.arange(len(odds), dtype=np.float32)[:, None, None]).sum(0) / total
    return [
        *evidence,
        *(logit, level, blurred(logit, 1) - blurred(logit, 3), blurred(chance, 2)),
        *(cv2.blur(chance, (side, side)) for side in (15, 45)),
        logit - cv2.dilate(logit, np.ones((11, 11), np.uint8)),
        logit - np.quantile(logit[::3, ::3], 0.95),
    ]


def _setting(cues: Cues) -> list[Floats2]:
    """Axes are wanted on things, which tend to be central, in focus and of a rare colour."""
    lightness, a, b, texture = cues.channels
    y, x = np.indices(lightness.shape, np.float32)
    y, x = (y + 0.5) / len(y), np.abs((x + 0.5) / x.shape[1] - 0.5)
    return [
        *(y, x, np.sqrt((y - 0.5) ** 2 + x**2), lightness, a, b),
        *(np.sqrt(a * a + b * b), texture, blurred(cues.tensor[0], 1)),
        *(cv2.blur(texture, (side, side)) - texture.mean() for side in (9, 31)),
        blurred(cues.rarity, 1.5),
        np.asarray(cv2.blur(cues.rarity, (21, 21)), np.float32),
        blurred(lightness, 1) - cv2.blur(lightness, (21, 21)),
    ]
