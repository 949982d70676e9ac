"""Drawn street scenes with exact truth. They share no code with the training's variants."""

import cv2
import numpy as np


def street(shape=(300, 480), centre=0.5, horizon=0.45, surface=(105, 105, 110), extra=None, seed=0):
    """A road between grass and trees, and its mask. `extra` names one thing that is in the way."""
    rng, (height, width) = np.random.default_rng(seed), shape
    y, x = np.indices(shape)
    drop = np.maximum(y - horizon * height, 1e-3)
    side = (x - width / 2) / drop - (centre - 0.5) * width / (height * (1 - horizon))
    road = (drop > 1) & (abs(side) < 1.3)

    def grain(size):
        coarse = rng.normal(size=(height // size + 1, width // size + 1, 1))
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]

    rgb = np.full((*shape, 3), (175.0, 205, 240))
    trees = y > height * (horizon - 0.03 - 0.6 * abs(x / width - 0.5)) + 6 * grain(12)[..., 0]
    rgb[trees] = ((45, 70, 35) * np.exp(0.35 * grain(4)))[trees]
    rgb[drop > 1] = ((80, 120, 50) * np.exp(0.15 * grain(2) + 0.1 * grain(9)))[drop > 1]
    rgb[road] = (surface * np.exp(0.015 * grain(1) + 0.02 * grain(30)))[road]
    if extra == "marks":
        rgb[road & (abs(abs(side) - 0.4) < 0.04) & (np.sin(6 * height / drop) > -0.3)] = 230
    elif extra == "shade":
        rgb[abs(y / height - 0.78 + 0.02 * grain(15)[..., 0]) < 0.07] *= 0.42, 0.45, 0.54
    elif extra == "puddle":
        rgb[np.hypot((x / width - 0.45) / 0.08, (y / height - 0.8) / 0.035) < 1] = 150, 165, 185
    elif extra == "bonnet":
        bonnet = y / height > 0.86 + 0.3 * (x / width - 0.5) ** 2
        rgb[bonnet], road[bonnet] = (120, 25, 30), False
    elif extra == "car":
        car = (abs(x / width - 0.5) < 0.11) & (abs(y / height - 0.6) < 0.19)
        bands = [(40, 60, 150), (25, 30, 35), (40, 60, 150), (190, 190, 190), (15, 15, 18)]
        rgb[car] = np.take(bands, np.digitize(y / height, (0.44, 0.55, 0.67, 0.71)), axis=0)[car]
        road[car] = False
    return rgb.clip(0, 255).astype(np.uint8), road


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
