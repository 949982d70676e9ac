"""The road with no parameter set, by the learned model."""

import cv2
import numpy as np

from segmentd.core.learned.files import load_model
from segmentd.core.learned.trees import sigmoid
from segmentd.core.method import Segmentation
from segmentd.core.params import ColorSpace
from segmentd.core.picture import Picture
from segmentd.core.pixels.planes import resized
from segmentd.core.road.clusters import Clusters
from segmentd.core.road.glance import glance
from segmentd.core.road.result import road_result
from segmentd.core.road.scene import Scene
from segmentd.core.road.search import Search, expected_iou

NOT_A_ROAD = (
    "The photo does not look like a road seen from a vehicle, so the mask may mean nothing."
)
_LEAST_SIDE = 24  # Any less shows no scene, whatever it resembles once enlarged.


def find_road(
    picture: Picture, color_space: ColorSpace | None, k: int | None, seed: int
) -> Segmentation:
    left, top, width, height = _visible_box(picture)
    window = np.s_[top : top + height, left : left + width]
    model = load_model("road")
    rgb = picture.filled().rgb[window]
    scene = Scene.of(rgb)
    search = Search(Clusters(scene, seed), color_space, k)
    profiles = search.edge_profiles(model["first"].sum(search.first_cues()))
    cues = search.second_cues(model["edges"].sum(profiles))
    likeness = float(model["judge"].probability(search.summary()[None])[0])
    likeness *= min(width, height) >= _LEAST_SIDE
    search.conclude(model["second"].sum(cues))

    # The trees and the network err in different places, so their logits are averaged.
    chances = sigmoid(
        np.asarray((search.logits() + resized(glance(rgb, model), scene.shape)) / 2, np.float32)
    )
    road = np.zeros(picture.shape, np.uint8)
    road[window] = cv2.convertScaleAbs(resized(chances, (height, width)), alpha=255)
    result = road_result(road)
    result.chosen = {"color_space": search.settings.color_space, "k": search.settings.k}
    x, y = search.horizon.x / scene.shape[1], search.horizon.y / scene.shape[0]
    result.details = {
        "confidence": round(likeness * expected_iou(chances), 3),
        "road_likeness": round(likeness, 3),
        "clustering": search.settings._asdict(),
        "vanishing_point": [
            round((left + x * width) / picture.shape[1], 3),
            round((top + y * height) / picture.shape[0], 3),
        ],
    }
    if likeness < 0.5:
        result.warnings.append(NOT_A_ROAD)
    return result


def _visible_box(picture: Picture) -> tuple[int, ...]:
    if picture.alpha is None:
        return 0, 0, *picture.shape[::-1]
    return tuple(cv2.boundingRect(picture.alpha))
