"""Colour spaces, at 8 bits a channel."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Rgb
from segmentd.core.params import ColorSpace
from segmentd.core.threads import in_bands


@dataclass(frozen=True)
class Space:
    """A channel's value in its usual units is `stored * step + origin`."""

    conversion: int | None
    names: tuple[str, str, str]
    steps: tuple[float, float, float] = (1, 1, 1)
    origins: tuple[float, float, float] = (0, 0, 0)
    order: tuple[int, int, int] = (0, 1, 2)


SPACES: dict[ColorSpace, Space] = {
    "rgb": Space(None, ("R", "G", "B")),
    "lab": Space(cv2.COLOR_RGB2Lab, ("L*", "a*", "b*"), (100 / 255, 1, 1), (0, -128, -128)),
    "luv": Space(
        cv2.COLOR_RGB2Luv, ("L*", "u*", "v*"), (100 / 255, 354 / 255, 262 / 255), (0, -134, -140)
    ),
    "hsv": Space(cv2.COLOR_RGB2HSV_FULL, ("S cos H", "S sin H", "V"), (1, 1, 1), (-128, -128, 0)),
    "ycbcr": Space(cv2.COLOR_RGB2YCrCb, ("Y", "Cb", "Cr"), order=(0, 2, 1)),
}


def convert(rgb: Rgb, name: ColorSpace) -> Rgb:
    space = SPACES[name]
    if space.conversion is None:
        return rgb
    converted = cv2.cvtColor(rgb, space.conversion)
    if space.order != (0, 1, 2):
        converted = cv2.transform(converted, np.eye(3)[list(space.order)])
    return np.asarray(converted, np.uint8)


def coordinates(rgb: Rgb, name: ColorSpace) -> Rgb:
    """Channels in which distance means difference: hue and saturation become a point on a disc."""
    return in_bands(_hsv_on_a_disc, rgb) if name == "hsv" else convert(rgb, name)


def _hsv_on_a_disc(rgb: Rgb) -> Rgb:
    converted = convert(rgb, "hsv")
    pairs = converted[..., :2].view("<u2")
    pairs[:] = _disc().take(pairs)
    return converted


@cache
def _disc() -> NDArray[np.uint16]:
    saturation, hue = np.divmod(np.arange(2**16), 256)
    point = saturation * 127 / 255 * np.exp(2j * np.pi * hue / 256) + (128 + 128j)
    return np.array(point.real.round() + 256 * point.imag.round(), np.uint16)
