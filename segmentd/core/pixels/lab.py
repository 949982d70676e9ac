"""sRGB to CIELAB (D65), a row at a time inside kernels, so that no full-size copy is needed."""

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats3, Rgb
from segmentd.core.jit import helper, parallel_kernel, prange

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)
_LINEAR32 = _LINEAR.astype(np.float32)

_KNEE = (6 / 29) ** 3
# A cube root is (square root)^(2/3), which a short polynomial follows to within 1e-4.
_ROOT_POLYNOMIAL = tuple(
    np.polynomial.Chebyshev.interpolate(lambda root: root ** (2 / 3), 7, (_KNEE**0.5, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)


@helper
def _response(ratio: simd.Vector) -> simd.Vector:
    root, value = simd.sqrt(ratio), simd.splat(_ROOT_POLYNOMIAL[7])
    for power in range(6, -1, -1):
        value = value * root + _ROOT_POLYNOMIAL[power]
    return simd.if_less(ratio, _KNEE, ratio * (841 / 108) + 4 / 29, value)


@helper
def convert_row(rgb: Rgb, y: int, first: int, step: int, lab: Floats3, row: int) -> None:
    """Write L, a and b of `rgb[y, first::step]` to `lab[row]`, which is (3, padded width)."""
    count = (rgb.shape[1] - first + step - 1) // step
    pixels, planes = rgb[y], lab[row]
    for i in range(count):
        x = np.uint64(first + i * step)  # Unsigned, or numba checks for a negative index.
        for channel in range(3):
            planes[channel, i] = _LINEAR32[pixels[x, channel]]
    for i in range(0, count, simd.LANES):
        r, g, b = simd.load(planes, (0, i)), simd.load(planes, (1, i)), simd.load(planes, (2, i))
        inside = simd.if_less(simd.ramp(), count - i, 1, 0)  # Keeps the padding finite.
        fx = _response((r * 0.433953 + g * 0.376219 + b * 0.189828) * inside)
        fy = _response((r * 0.212671 + g * 0.715160 + b * 0.072169) * inside)
        fz = _response((r * 0.017758 + g * 0.109477 + b * 0.872765) * inside)
        simd.store(planes, (0, i), fy * 116 - 16)
        simd.store(planes, (1, i), (fx - fy) * 500)
        simd.store(planes, (2, i), (fy - fz) * 200)


def lab_planes(rgb: Rgb) -> Floats3:
    """L, a and b of a whole image, as (3, H, W)."""
    planes = np.empty((3, *rgb.shape[:2]), np.float32)
    _convert(rgb, planes)
    return planes


@parallel_kernel
def _convert(rgb: Rgb, planes: Floats3) -> None:
    height, width, _ = rgb.shape
    for y in prange(height):
        row = np.zeros((1, 3, simd.padded(width)), np.float32)
        convert_row(rgb, y, 0, 1, row, 0)
        for channel in range(3):
            for x in range(width):
                planes[channel, y, x] = row[0, channel, x]
