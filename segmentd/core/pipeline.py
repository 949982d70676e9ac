"""The one pipeline: reduce, smooth, segment, enlarge, clean up."""

import math
from functools import partial

import numpy as np

from segmentd.core.arrays import Mask
from segmentd.core.errors import InputError
from segmentd.core.maps.tables import count_each, look_up
from segmentd.core.marks import Marks
from segmentd.core.method import Segmentation
from segmentd.core.picture import Picture
from segmentd.core.registry import Config
from segmentd.core.stages.cleanup import clean
from segmentd.core.stages.enlarge import enlarge
from segmentd.core.stages.focus import focused
from segmentd.core.stages.prepare import reduce, smooth, smoothing_seconds, working_shape


def segment(picture: Picture, config: Config) -> Segmentation:
    params = config.params
    if picture.marks and picture.hidden is not None:
        _check_visible(picture.marks, picture.hidden)
    if picture.hidden is not None and picture.hidden.all():
        result = Segmentation(np.zeros(picture.shape, np.int32), 0)
        result.warnings.append("The image is fully transparent.")
    else:
        run = partial(_run_at_working_size, config)
        result = focused(picture, run) if config.method.prompting == "object" else run(picture)
        clean(result, picture, params, enlarged="working_size" in result.details)
    if marks := picture.marks:
        marks.impose(result.labels)
        if marks.ids[-1] >= len(marks.ids):
            result.labels = look_up(marks.ids, result.labels)
        result.soft_labels = [] if result.soft is None else marks.ids.tolist()
        result.count, result.has_object = int(marks.ids[-1]) + 1, 1 in marks.ids
        result.gaps = result.count - len(marks.ids)
    if picture.hidden is not None:
        result.labels[picture.hidden] = result.details["transparent_segment"] = result.count
        result.count += 1
    result.warnings[:0] = [*picture.warnings, *params.warnings()]
    return result


def _run_at_working_size(config: Config, picture: Picture) -> Segmentation:
    small = reduce(picture, config.params)
    result = config.method.run(smooth(small, config.params), config.params)
    if result.soft is not None and small.hidden is not None:
        result.soft *= ~small.hidden
    if small is not picture:
        result.labels = enlarge(result.labels, small, picture)
        result.details["working_size"] = small.shape[::-1]
        if config.params.max_side and math.prod(small.shape) > 0.99 * config.params.pixel_ceiling:
            most = config.params.pixel_ceiling / 1e6
            result.warnings.append(f"max_side: this method works at no more than {most:g} MP.")
    return result


def _check_visible(marks: Marks, hidden: Mask) -> None:
    groups, count = marks.as_map(hidden.shape, len(marks.ids)), len(marks.ids) + 1
    marked, visible = (count_each(each, count)[:-1] > 0 for each in (groups, groups[~hidden]))
    if len(unseen := np.flatnonzero(marked & ~visible)):
        raise InputError(
            f"seeds, points: label {marks.ids[unseen[0]]} marks only transparent pixels. "
            "Move it onto the picture."
        )


def estimate_seconds(config: Config, shape: tuple[int, int]) -> float:
    """The time that one core is expected to need, from the file to the labels."""
    params, pixels = config.params, math.prod(shape)
    working = math.prod(working_shape(shape, params))
    morphology = params.opening + params.closing
    per_pixel = 25e-9 + 20e-9 * (working < pixels) + (20e-9 + 1e-9 * morphology) * bool(morphology)
    per_pixel += 15e-9 * (params.connected or params.min_region > 1)
    own = smoothing_seconds(params, working) + config.method.seconds(params, working)
    return 0.005 + per_pixel * pixels + own
