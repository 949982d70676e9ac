"""What the symmetry detector knows of each pixel, at its own small size."""

from dataclasses import dataclass

import cv2
import numpy as np

from segmentd.core.arrays import Floats2, Floats3, Labels, Rgb
from segmentd.core.learned.files import Model
from segmentd.core.learned.network import perceive
from segmentd.core.learned.trees import sigmoid
from segmentd.core.pixels.lab import lab_planes
from segmentd.core.pixels.planes import blurred, interleaved, resized, slopes

PIXELS = 240 * 160  # Half the side of the training photos.
CHANNELS, BINS = 4, 8
# What the network maps: boundaries, axes, their regions, the medial axes of all regions, and
# nearness to the axis within a region. An embedding follows.
BOUNDARY, AXIS, REGION, MEDIAL, NEARNESS, MAPS = range(6)
_MAX_SIDE = 1024
_LEAST_SPREADS = 8, 3, 3, 0.3  # A flat channel's noise is not blown up to fill the bins.


@dataclass(frozen=True)
class Cues:
    rgb: Rgb
    channels: Floats3  # L, a, b and texture, as (4, H, W).
    histograms: Floats3  # Each pixel's share in each bin of each channel, as (32, H, W).
    tensor: Floats3  # Edge strength, and that times the cosine and sine of twice its direction.
    rarity: Floats2  # How much rarer the colour is near the image's frame than in all of it.
    logits: Floats3  # The network's maps, as (5, H, W).
    embedding: Floats3  # As (H, W, C).
    boundaries: Floats3  # The network's, in the form of `tensor`.

    @classmethod
    def of(cls, photo: Rgb, model: Model) -> "Cues":
        height, width = small_shape(photo.shape[0], photo.shape[1])
        # Texture and edges are measured at twice the size, where fine grain still shows.
        fine_rgb = resized(photo, (2 * height, 2 * width))
        fine = lab_planes(fine_rgb)
        grain = resized(np.abs(fine[0] - blurred(fine[0], 1.2)), (height, width))
        lab = (resized(plane, (height, width)) for plane in fine)
        channels = np.array([*lab, np.log(blurred(grain, 1) + 0.5)])
        spreads = np.maximum(channels.std((1, 2)), _LEAST_SPREADS, dtype=np.float32)
        standard = (channels - channels.mean((1, 2), keepdims=True)) / spreads[:, None, None]
        places = (np.tanh(standard / 2) + 1) * (BINS / 2) - 0.5
        gaps = np.abs(places.clip(0, BINS - 1)[:, None] - np.arange(BINS, dtype="f")[:, None, None])
        histograms = np.maximum(1 - gaps, 0).reshape(-1, height, width)
        rgb = resized(fine_rgb, (height, width))
        outputs = perceive(interleaved(fine), model)
        logits = np.moveaxis(outputs[..., :MAPS], 2, 0).copy()
        learned = logits, outputs[..., MAPS:].copy(), _ridge_tensor(sigmoid(logits[BOUNDARY]))
        return cls(rgb, channels, histograms, _tensor(channels), _rarity(places), *learned)


def small_shape(height: int, width: int) -> tuple[int, int]:
    scale = min((PIXELS / (height * width)) ** 0.5, _MAX_SIDE / max(height, width), 1)
    return max(round(height * scale), 1), max(round(width * scale), 1)


def depth(regions: Labels) -> Floats2:
    """Each pixel's distance from the nearest border between regions."""
    steps = cv2.morphologyEx(regions.astype(np.uint16), cv2.MORPH_GRADIENT, np.ones((2, 2)))
    inner = (steps == 0).view(np.uint8)
    return np.asarray(cv2.distanceTransform(inner, cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)


def _tensor(channels: Floats3) -> Floats3:
    tensor = np.zeros((3, *channels.shape[1:]), np.float32)
    for channel, weight in zip(channels, (1, 2, 2, 8), strict=True):
        dx, dy = slopes(channel * weight)
        tensor += dx * dx + dy * dy, dx * dx - dy * dy, 2 * dx * dy
    # Relative to the edges nearby, so that an outline counts for more than busy texture.
    magnitude = np.sqrt(tensor[0]) + 1e-3
    tensor /= magnitude * (magnitude / 3 + cv2.blur(magnitude, (13, 13)) + 1)
    return tensor


def _ridge_tensor(strength: Floats2) -> Floats3:
    dx, dy = slopes(strength)
    total, cosine, sine = (
        blurred(p, 1) for p in (dx * dx + dy * dy, dx * dx - dy * dy, 2 * dx * dy)
    )
    share = strength / (total + 1e-6)
    return np.array([strength, cosine * share, sine * share])


def _rarity(places: Floats3) -> Floats2:
    bins = (places[:3] + 0.5).astype(np.int32).clip(0, BINS - 1)
    codes, rim = (bins[0] * BINS + bins[1]) * BINS + bins[2], max(min(bins.shape[1:]) // 16, 1)
    sides = codes[:rim], codes[-rim:], codes[:, :rim], codes[:, -rim:]
    frame = np.concatenate([side.ravel() for side in sides])
    inside, around = (np.bincount(c.ravel(), minlength=BINS**3) / c.size for c in (codes, frame))
    return np.asarray(((inside + 1e-4) / (inside + around + 2e-4))[codes], np.float32)
