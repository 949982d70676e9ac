"""Xu, Lu, Xu & Jia (2011), "Image Smoothing via L0 Gradient Minimization".

Each round zeroes the small gradients, then solves (1 + beta L) S = I + beta div(kept gradients).
The paper solves by FFT, which joins opposite borders. Here a cosine transform along x leaves
tridiagonal systems along y, and no border has a neighbour. The unknown is the change in S, which
keeps float32 accurate when beta is large.
"""

import math

import cv2
import numba
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats3, Rgb
from segmentd.core.jit import helper, parallel_kernel, prange, signed

_FINAL_BETA = 1e5
_BAND = 16
_STRIP = 128  # Frequencies solved together.


def count_rounds(strength: float, kappa: float) -> int:
    return math.ceil(math.log(_FINAL_BETA / (2 * strength), kappa))


def l0_smooth(rgb: Rgb, strength: float, kappa: float) -> Rgb:
    from scipy import fft  # A fifth of a second that most processes never need.

    width, workers = rgb.shape[1], numba.get_num_threads()
    length = fft.next_fast_len(width, real=True)
    planes = np.pad(rgb.transpose(0, 2, 1), ((0, 0), (0, 0), (0, length - width)), "symmetric")
    planes = np.ascontiguousarray(planes)
    smooth = planes * np.float32(1 / 255)
    change = np.empty_like(smooth)
    eigenvalues = (4 * np.sin(np.pi * np.arange(length) / (2 * length)) ** 2).astype(np.float32)
    for step in range(count_rounds(strength, kappa)):
        beta = 2 * strength * kappa**step
        _residual(planes, smooth, beta, strength / beta, change)
        change = fft.dct(change, overwrite_x=True, workers=workers)
        _solve_columns(change, eigenvalues + np.float32(1 / beta), beta)
        change = fft.idct(change, overwrite_x=True, workers=workers)
        smooth += change
    del change
    np.maximum(smooth, 0, out=smooth)
    channels = [cv2.convertScaleAbs(smooth[:, c, :width], alpha=255) for c in range(3)]
    return np.asarray(cv2.merge(channels), np.uint8)


@helper
def _dropped_gradients(smooth: Floats3, y: int, threshold: float, out: Floats3) -> None:
    """Row y's small differences: to the right in `out[0]`, from column 1; downward in `out[1]`."""
    width, here, below = smooth.shape[2], smooth[y], smooth[min(y + 1, len(smooth) - 1)]
    for c in range(3):
        row, lower, across, down = here[c], below[c], out[0, c, 1:], out[1, c]
        for x in range(width - 1):
            across[x] = row[x + 1] - row[x]
        across[width - 1] = 0
        for x in range(width):
            down[x] = lower[x] - row[x]
    for x in range(0, width, simd.LANES):
        energy = simd.splat(0)
        for c in range(3):
            dx, dy = simd.load(out, (0, c, x + 1)), simd.load(out, (1, c, x))
            energy += dx * dx + dy * dy
        small = simd.if_less(energy, threshold, 1, 0)
        for c in range(3):
            simd.store(out, (0, c, x + 1), simd.load(out, (0, c, x + 1)) * small)
            simd.store(out, (1, c, x), simd.load(out, (1, c, x)) * small)


@parallel_kernel
def _residual(image: Rgb, smooth: Floats3, beta: float, threshold: float, out: Floats3) -> None:
    height, _, width = smooth.shape
    weight, unit = np.float32(beta), np.float32(1 / 255)
    for band in prange(-(-height // _BAND)):
        top = signed(band) * _BAND
        rows = np.zeros((2, 2, 3, simd.padded(width) + 1), np.float32)
        if top:
            _dropped_gradients(smooth, top - 1, threshold, rows[(top - 1) % 2])
        for y in range(top, min(top + _BAND, height)):
            now, before = rows[y % 2], rows[1 - y % 2]
            _dropped_gradients(smooth, y, threshold, now)
            for c in range(3):
                across, down, up = now[0, c], now[1, c], before[1, c]
                source, current, target = image[y, c], smooth[y, c], out[y, c]
                for x in range(width):
                    divergence = across[x + 1] - across[x] + down[x] - up[x]
                    target[x] = source[x] * unit - current[x] + weight * divergence


@parallel_kernel
def _solve_columns(spectrum: Floats3, diagonal: Floats1, beta: float) -> None:
    """Thomas's algorithm. Carrying each pivot's excess over 1 avoids cancellation."""
    height, _, width = spectrum.shape
    softness, one = np.float32(1 / beta), np.float32(1)
    for strip in prange(-(-width // _STRIP)):
        first = signed(strip) * _STRIP
        count = min(_STRIP, width - first)
        own = diagonal[first : first + count]
        excess, factors = own.copy(), np.empty((height, count), np.float32)
        for y in range(height):
            factor, neighbour = factors[y], np.float32(y < height - 1)
            for x in range(count):
                factor[x] = one / (excess[x] + neighbour)
                excess[x] = own[x] + excess[x] * factor[x]
            for c in range(3):
                row, above = spectrum[y, c, first:], spectrum[max(y - 1, 0), c, first:]
                for x in range(count if y else 0):
                    row[x] = (row[x] * softness + above[x]) * factor[x]
                for x in range(0 if y else count):
                    row[x] *= softness * factor[x]
        for y in range(height - 2, -1, -1):
            factor = factors[y]
            for c in range(3):
                row, below = spectrum[y, c, first:], spectrum[y + 1, c, first:]
                for x in range(count):
                    row[x] += below[x] * factor[x]
