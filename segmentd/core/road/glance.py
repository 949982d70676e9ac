"""A second opinion on each pixel, from the boundary network retrained on whole road scenes."""

import numpy as np

from segmentd.core.arrays import Floats2, Floats3, Rgb
from segmentd.core.learned.files import Model
from segmentd.core.learned.network import THING, perceive
from segmentd.core.pixels.lab import lab_planes
from segmentd.core.pixels.planes import interleaved, resized

SHAPE = 160, 352  # Every photo is squeezed to this.


def squeezed(rgb: Rgb) -> Floats3:
    """As CIELAB, with lightness scaled to a common mean so that exposure matters little."""
    planes = lab_planes(np.ascontiguousarray(resized(rgb, SHAPE)))
    planes *= min(45 / (planes[0, SHAPE[0] // 2 :].mean() + 5), 3)
    return interleaved(planes)


def glance(rgb: Rgb, model: Model) -> Floats2:
    """The logit of road, at half of `SHAPE`."""
    return perceive(squeezed(rgb), model)[..., THING].copy()
