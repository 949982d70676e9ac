"""Samples of 16 bits or more, brought to 8 bits without losing their contrast."""

from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Mask
from segmentd.core.threads import in_bands

_SMALL_PART = 1 / 4  # Samples that span less of their type's range than this are stretched.
_CRUSHED = 1 / 16  # If a few outliers leave the rest less of the span than this, they are clipped.
_SAMPLE = 1_000_000


def to_8_bits(samples: NDArray[Any], visible: Mask | None) -> tuple[NDArray[np.uint8], str | None]:
    """The 8-bit samples, and a warning if they were stretched. Only visible pixels have a say."""
    seen = samples.reshape(-1, *samples.shape[2:]) if visible is None else samples[visible]
    if seen.size == 0:
        return np.zeros(samples.shape, np.uint8), None
    least, most = float(seen.min()), float(seen.max())
    white = 65535 if samples.dtype == np.uint16 or most > 255 else 255 if most > 1 else 1
    low, high = _range_without_outliers(seen, least, most)
    fits = least >= 0 and most <= white
    is_usual = fits and (high - low >= _SMALL_PART * white or _is_widened_from_8_bits(seen))
    if is_usual or (seen == seen[0]).all():
        return _all_scaled(0, white, samples), None
    warning = f"Its values from {low:g} to {high:g} were stretched to the full contrast."
    return _all_scaled(low, high, samples), warning


def _is_widened_from_8_bits(seen: NDArray[Any]) -> bool:
    return seen.dtype == np.uint16 and not (seen % 257).any()


def _all_scaled(low: float, high: float, samples: NDArray[Any]) -> NDArray[np.uint8]:
    if samples.dtype != np.uint16:
        return in_bands(partial(_scaled, low, high), samples)
    table = _scaled(low, high, np.arange(2**16, dtype=np.uint16))
    return in_bands(partial(cv2.LUT, lut=table), samples)


def _scaled(low: float, high: float, samples: NDArray[Any]) -> NDArray[np.uint8]:
    scaled = samples.astype(np.promote_types(samples.dtype, np.float32))
    np.clip(np.nan_to_num(scaled, copy=False), low, high, out=scaled)
    scaled /= high - low  # Dividing first cannot overflow.
    scaled -= low / (high - low)
    scaled *= 255
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def _range_without_outliers(seen: NDArray[Any], least: float, most: float) -> tuple[float, float]:
    ordered = np.sort(seen[:: -(-len(seen) // _SAMPLE)], axis=None)
    skipped = min(max(len(ordered) // 10_000, 6), len(ordered) // 200)  # Hot and dead pixels.
    low, high = float(ordered[skipped]), float(ordered[-1 - skipped])
    return (low, high) if 0 < high - low < _CRUSHED * (most - least) else (least, most)
