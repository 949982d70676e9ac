"""Our best mask of one object, from clicks, strokes or a box."""

import math
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from segmentd.core.arrays import Floats1
from segmentd.core.cutout import judge
from segmentd.core.cutout.hints import Hints, features
from segmentd.core.cutout.outline import outline
from segmentd.core.cutout.scene import Scene
from segmentd.core.learned.files import load_model
from segmentd.core.learned.trees import sigmoid
from segmentd.core.method import Method, Segmentation
from segmentd.core.methods.regions import RegionsParams
from segmentd.core.params import MethodParams
from segmentd.core.picture import Arrays, Picture
from segmentd.core.stages.prepare import reduce

_LARGE_SHARE = 0.15  # Of the image. Chosen, like the size below, on cats and objects from BSDS500.


class CutoutParams(MethodParams, frozen=True):
    working_pixels = 500_000


class _CoarseParams(RegionsParams, frozen=True):
    """A large box is judged as well, and sooner, with fewer superpixels. Small objects need all."""

    working_pixels = 100_000


def _run(picture: Picture, _params: CutoutParams) -> Segmentation:
    assert picture.marks
    x0, y0, x1, y1 = picture.marks.box or (0, 0, 0, 0)
    is_large = (x1 - x0) * (y1 - y0) >= _LARGE_SHARE * math.prod(picture.shape)
    detail = _CoarseParams() if is_large else RegionsParams()
    name = f"scene {detail.working_pixels}"
    scene = Scene(**picture.remembered(name, lambda: _prepare(picture, detail)))
    gather, spread = scene.blending()
    hints = features(scene, Hints.of(scene, picture.marks, picture.shape))
    logits = judge.logits(hints, lambda said: spread @ (gather @ said), load_model("cutout"))
    chances = sigmoid(logits)
    size = picture.shape[::-1]
    mask = outline(picture, picture.marks, cv2.resize(logits.take(scene.labels), size))
    chance: Any = cv2.resize((255 * chances).round().astype(np.uint8).take(scene.labels), size)
    # The soft map takes the mask's side wherever the cut has moved the outline.
    floor = mask.view(np.uint8) << 7
    chance = np.minimum(np.maximum(chance, floor), floor | 127)
    details = {"confidence": round(expected_iou(chances, scene.shares), 3)}
    return Segmentation(
        mask.astype(np.int32), 2, has_object=True, soft=np.array([~chance, chance]), details=details
    )


def _prepare(picture: Picture, detail: RegionsParams) -> Arrays:
    small = reduce(replace(picture, marks=None, memory=None), detail)
    return vars(Scene.of(small, load_model("regions")))


def expected_iou(chances: Floats1, shares: Floats1) -> float:
    kept = chances > 0.5
    return float((chances * kept) @ shares / (np.maximum(chances, kept) @ shares + 1e-9))


METHOD = Method(
    "cutout",
    "Cuts out one object, from a click on it, strokes or a box. More clicks correct it.",
    CutoutParams,
    _run,
    lambda _params, pixels: 0.2 + 0.1e-6 * pixels,
    prompting="object",
)
