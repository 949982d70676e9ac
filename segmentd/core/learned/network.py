"""A small U-shaped convolutional network, at half the image's size. `training/network.py` fits it.

For each pixel it gives the logit of a boundary, the logit of lying on a thing rather than the
backdrop, and an embedding in which the pixels of one region lie close together.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats2, Floats3
from segmentd.core.jit import helper, parallel_kernel, prange, signed

WIDTHS = 16, 32, 48, 64, 64  # Channels at 1/2 to 1/32 of the size; multiples of `simd.LANES`.
BOUNDARY, THING, EMBEDDING = 0, 1, slice(2, None)
_MULTIPLE = 2 ** len(WIDTHS)
_GROUP = 6  # Pixels whose sums fit the vector registers together.


def network_input(lab: Floats3) -> Floats3:
    """Each 2x2 block of (H, W, 3) CIELAB becomes one pixel of twelve channels."""
    height, width, _ = lab.shape
    padding = 0, -height % _MULTIPLE, 0, -width % _MULTIPLE
    scaled: Any = cv2.copyMakeBorder(lab, *padding, cv2.BORDER_REFLECT)
    scaled = cv2.transform(scaled, np.array([[0.04, 0, 0, -2], [0, 0.1, 0, 0], [0, 0, 0.1, 0]]))
    rows = scaled.reshape(-1, 2, scaled.shape[1] // 2, 6)
    return np.concatenate([rows[:, 0], rows[:, 1]], axis=2)


def perceive(lab: Floats3, weights: Mapping[str, Any]) -> Floats3:
    """The outputs for (H, W, 3) CIELAB, at half its size, rounded up."""

    def layer(name: str, planes: Any, stride: int = 1, floor: float = 0) -> Any:
        return convolve(planes, weights[f"{name}_kernel"], weights[f"{name}_bias"], stride, floor)

    planes, skips = network_input(lab), []
    for level in range(len(WIDTHS)):
        planes = layer(f"down{level}", planes, 2 if level else 1)
        planes += layer(f"mix{level}", planes)
        skips.append(planes)
    for level in reversed(range(len(WIDTHS) - 1)):
        planes = cv2.resize(layer(f"up{level}", planes), None, fx=2, fy=2) + skips[level]
    outputs = layer("head", layer("last", planes), floor=-1e30)
    return np.ascontiguousarray(outputs[: (len(lab) + 1) // 2, : (lab.shape[1] + 1) // 2])


def doubled(outputs: Any, shape: tuple[int, int]) -> Floats3:
    """One or more of the outputs at the image's size, as (H, W, C)."""
    planes = cv2.resize(outputs, None, fx=2, fy=2)[: shape[0], : shape[1]]
    return np.ascontiguousarray(planes, np.float32).reshape(*shape, -1)


def convolve(planes: Floats3, kernel: Floats3, bias: Floats1, stride: int, floor: float) -> Floats3:
    """`kernel` is (side, side * channels in, channels out). No output is below `floor`."""
    (height, width, _), reach = planes.shape, len(kernel) // 2
    spare = reach + _GROUP * stride
    padded: Any = cv2.copyMakeBorder(planes, reach, reach, reach, spare, cv2.BORDER_CONSTANT)
    out = np.empty((height // stride, width // stride, len(bias)), np.float32)
    _convolve(
        padded.reshape(len(padded), -1), stride * planes.shape[2], stride, kernel, bias, floor, out
    )
    return out


@helper
def _put(out: Floats3, y: int, x: int, channel: int, value: simd.Vector, floor: float) -> None:
    if x < out.shape[1]:
        simd.store(out, (y, x, channel), 0 - simd.minimum(0 - value, -floor))


@helper
def _convolve_row(
    rows: Floats2, step: int, top: int, kernel: Floats3, bias: Floats1, floor: float, out: Floats3,
    y: int,
) -> None:  # fmt: skip
    for channel in range(0, len(bias), simd.LANES):
        for x in range(0, out.shape[1], _GROUP):
            a = b = c = d = e = f = simd.load(bias, channel)
            for dy in range(len(kernel)):
                row = rows[top + dy]
                for i in range(kernel.shape[1]):
                    weight, at = simd.load(kernel, (dy, i, channel)), x * step + i
                    a += weight * row[np.uint64(at)]
                    b += weight * row[np.uint64(at + step)]
                    c += weight * row[np.uint64(at + 2 * step)]
                    d += weight * row[np.uint64(at + 3 * step)]
                    e += weight * row[np.uint64(at + 4 * step)]
                    f += weight * row[np.uint64(at + 5 * step)]
            for offset, value in enumerate((a, b, c, d, e, f)):
                _put(out, y, x + offset, channel, value, floor)


@parallel_kernel
def _convolve(
    rows: Floats2,
    step: int,
    stride: int,
    kernel: Floats3,
    bias: Floats1,
    floor: float,
    out: Floats3,
) -> None:
    for y in prange(len(out)):
        _convolve_row(rows, step, signed(y) * stride, kernel, bias, floor, out, signed(y))
