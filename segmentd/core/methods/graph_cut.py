"""The minimum s-t cut between two labels' marks, with colour models as in GrabCut.

Rother, Kolmogorov and Blake (2004). The models settle on a small copy of the image, so that only
the last cut sees every pixel.
"""

from functools import partial
from typing import Any

import cv2
import numpy as np
from pydantic import Field

from segmentd.core.arrays import Floats2, Labels, Rgb
from segmentd.core.cuts.grid import ABSENT, FREE, cut_grid, typical_step
from segmentd.core.errors import InputError
from segmentd.core.marks import Marks
from segmentd.core.method import Method, Segmentation
from segmentd.core.params import SIGMA_HELP, MethodParams, optional
from segmentd.core.picture import Picture
from segmentd.core.seeding import seeds_of

# Chosen on objects from the training split of BSDS500.
_SMALL_PIXELS, _SMALL_SMOOTHNESS = 16_000, 1.5
_BIN_BITS, _BIN_BLUR, _RAREST = (2, 1, 1), (1.5, 0.8, 0.8), 1e-8  # Of 8-bit L, a and b.


class GraphCutParams(MethodParams, frozen=True):
    working_pixels = 500_000
    pixel_ceiling = 16_000_000

    smoothness: float = Field(
        40, ge=0, le=1000, description="The cost of each pixel of outline, beside that of colour."
    )
    sigma: float | None = optional(SIGMA_HELP, ge=1e-3, le=1e4)
    nearness: float = Field(
        5, ge=0, le=100, description="Without a box: how much a pixel leans to the nearer marks."
    )
    iterations: int = Field(
        4, ge=1, le=20, description="Rounds of fitting the colour models. At 1 they see only marks."
    )


def _run(picture: Picture, params: GraphCutParams) -> Segmentation:
    marks = picture.marks
    assert marks
    if len(marks.ids) != 2:
        raise InputError(
            f"seeds, points, box: they give the labels {', '.join(map(str, marks.ids[:9]))}, and "
            "graph_cut parts only two. Use random_walker for more."
        )
    sides = seeds_of(picture, marks)
    if picture.hidden is not None:
        sides[picture.hidden] = ABSENT
    sigma = params.sigma or round(typical_step(picture.filled().rgb), 2)
    gains = _gains(picture, marks, sides, params)
    cut = partial(cut_grid, picture.rgb, gains=gains, smoothness=params.smoothness, sigma=sigma)
    # What was only guessed to be the object in a box is set free, unless it then mostly goes.
    guessed = np.equal(sides, 1 - marks.outside) & bool(marks.box)
    guessed &= marks.as_map(picture.shape) < 0
    found = cut(np.where(guessed, FREE, sides))
    if 2 * np.count_nonzero(found[guessed] == marks.outside) > np.count_nonzero(guessed):
        found = cut(sides)
    return Segmentation(found.astype(np.int32), 2, chosen={"sigma": sigma})


def _gains(picture: Picture, marks: Marks, sides: Labels, params: GraphCutParams) -> Floats2:
    """What each pixel gains by taking the second label instead of the first."""
    (colors, bins), (height, width) = _color_bins(picture.rgb), picture.shape
    members = [sides == 0, sides == 1]
    lean: Any = 0
    if marks.box:  # Whatever the box holds may be the object.
        members[1 - marks.outside] |= sides == FREE
    else:
        far = [cv2.distanceTransform((~each).view(np.uint8), cv2.DIST_L2, 3) for each in members]
        first, second = (np.minimum(each, height + width) + 1 for each in far)
        lean = params.nearness * (first - second) / (first + second)
    gains: Any = _log_ratios(bins, colors[members[0]], colors[members[1]]).take(colors) + lean

    step = max(round((height * width / _SMALL_PIXELS) ** 0.5), 1)
    few_colors, few_sides = colors[::step, ::step], sides[::step, ::step].copy()
    y, x = np.nonzero(sides >= 0)
    few_sides[y // step, x // step] = sides[y, x]
    shrink: Any = partial(cv2.resize, dsize=few_sides.shape[::-1], interpolation=cv2.INTER_AREA)
    rgb, smoothness = shrink(picture.filled().rgb), _SMALL_SMOOTHNESS * params.smoothness / step
    for _ in range(params.iterations - 1):
        found = cut_grid(rgb, few_sides, shrink(gains), smoothness, typical_step(rgb))
        ratios = _log_ratios(bins, few_colors[~found & (few_sides != ABSENT)], few_colors[found])
        gains = ratios.take(colors) + lean
    return np.asarray(gains, np.float32)


def _color_bins(rgb: Rgb) -> tuple[Labels, tuple[int, ...]]:
    """Each pixel's flat index in a box of CIELAB bins that just holds them all, and its shape."""
    colors, shape = np.zeros(rgb.shape[:2], np.int32), []
    for plane, bits in zip(cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)), _BIN_BITS, strict=True):
        steps = np.asarray(plane, np.uint8) >> bits
        shape.append(int(np.ptp(steps)) + 1)
        colors = colors * shape[-1] + (steps - steps.min())
    return colors, tuple(shape)


def _log_ratios(shape: tuple[int, ...], first: Any, second: Any) -> Any:
    """For each colour bin, how much likelier it is among the second pixels, on a log scale."""
    from scipy.ndimage import gaussian_filter

    densities = []
    for bins in first, second:
        shares = np.bincount(bins, minlength=np.prod(shape)).astype(np.float32) / max(len(bins), 1)
        densities.append(
            gaussian_filter(shares.reshape(shape), _BIN_BLUR, mode="constant") + _RAREST
        )
    return np.log(densities[1] / densities[0]).ravel()


METHOD = Method(
    "graph_cut",
    "Parts two marked labels by the exact minimum cut, with a colour model for each.",
    GraphCutParams,
    _run,
    lambda params, pixels: 1e-6 * pixels + 0.02 * params.iterations,
    prompting="labels",
)
