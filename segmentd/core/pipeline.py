"""The steps that every method shares."""

import numpy as np

from segmentd.core.method import Segmentation
from segmentd.core.picture import Picture
from segmentd.core.registry import Config


def segment(picture: Picture, config: Config) -> Segmentation:
    if picture.hidden is not None and picture.hidden.all():
        result = Segmentation(np.zeros(picture.shape, np.int32), 0)
        result.warnings.append("The image is fully transparent.")
    else:
        result = config.method.run(picture, config.params)
    if picture.hidden is not None:
        result.labels[picture.hidden] = result.details["transparent_segment"] = result.count
        result.count += 1
    result.warnings[:0] = picture.warnings
    return result


def estimate_seconds(config: Config, pixels: int) -> float:
    """The time that one core is expected to need, from the file to the first output."""
    return 0.005 + 25e-9 * pixels + config.method.seconds(config.params, pixels)
