"""The symmetry detector's own weights for the small network, fitted from random ones."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from segmentd.core.arrays import Floats3
from segmentd.core.learned.files import Model
from segmentd.core.symmetry.cues import depth
from training import bsds, network
from training.symmetry_data import Marked

_STEPS = 3600
_WEIGHTS = 4, 0.3, 2, 1
_DEEPEST = 70


def _maps(data: Path, example: bsds.Example) -> Floats3:
    """In the order of `cues.AXIS` to `cues.NEARNESS`."""
    photo = Marked(data, example.name)
    truth = photo.truth()
    distances, nearest = cv2.distanceTransformWithLabels(
        (~truth).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    radii, region = photo.radii()[truth], np.zeros(truth.shape, np.uint8)
    for (y, x), radius in zip(np.argwhere(truth).tolist(), radii, strict=True):
        cv2.circle(region, (x, y), int(radius), 1, cv2.FILLED)
    reach = radii[nearest - 1]
    axis = np.exp(-0.5 * (distances / (1.3 + 0.05 * reach)) ** 2)
    depths = (depth(regions).clip(0, _DEEPEST) for regions in example.truths)
    medial = np.mean([((each - cv2.blur(each, (9, 9))) / 1.5).clip(0, 1) for each in depths], 0)
    nearness = region * (1 - distances / (reach + 1)).clip(0, 1)
    return np.dstack([axis, region, medial, nearness]).astype(np.float32)


def fit_network(photos: list[Marked]) -> Model:
    data, names = photos[0].data, {photo.name for photo in photos}
    examples = [example for example in bsds.examples(data) if example.name in names]
    return network.fit(examples, _STEPS, 0, maps=partial(_maps, data), weights=_WEIGHTS).arrays()
