"""The 256 distinct colours of `labels.png`. Neighbouring numbers get far-apart hues."""

import colorsys

import numpy as np

_SHADES = [(0.75, 0.95), (0.5, 0.8), (0.9, 0.65), (0.4, 1.0), (0.7, 0.5)]
_COLORS = [colorsys.hsv_to_rgb(0.6 + i * 0.381966, *_SHADES[i % 5]) for i in range(256)]

PALETTE = (np.array(_COLORS) * 255).round().astype(np.uint8)
