"""The road's vanishing point, by the votes of slanted edges on and beside the believed road."""

from typing import NamedTuple

import cv2
import numpy as np

from segmentd.core.arrays import Floats1
from segmentd.core.pixels.planes import Array
from segmentd.core.road.scene import CELL, Scene, weighted_mean

_VOTERS = 600
_DOUBT = 0.085  # The point lies about this share of the canvas's side from the road's far end.


class Horizon(NamedTuple):
    x: float
    y: float
    support: float  # How far the votes there stand above the usual.
    road_top: float


def find_horizon(scene: Scene, belief: Floats1) -> Horizon:
    road = scene.paint(belief * belief) + np.float32(1e-6)
    rows, columns = np.arange(road.shape[0]), np.arange(road.shape[1])
    mass = road.sum(1).cumsum()
    top, far = np.searchsorted(mass, mass[-1] * np.array([0.01, 0.08]))
    middle = weighted_mean(columns, road[: far + 1].sum(0))
    spread = _DOUBT * road.size**0.5
    prior = np.outer(
        np.exp(-0.5 * ((rows - top + 0.13 * (len(rows) - top)) / spread) ** 2),
        np.exp(-0.5 * ((columns - middle) / (4 * spread)) ** 2),
    )
    votes = _votes(scene, road)
    votes /= votes.mean() + 1e-9
    row, column = np.unravel_index(((votes + 1) * prior).argmax(), road.shape)
    y = min(row + 0.5, 0.85 * len(rows))
    return Horizon(
        float(CELL * (column + 0.5)), float(CELL * y), float(votes[row, column]), float(CELL * top)
    )


def _votes(scene: Scene, road: Array) -> Array:
    height, width = road.shape
    cosine, sine = scene.directions.reshape(-1, 2).T
    energy = np.hypot(cosine, sine) + 1e-9
    near = cv2.blur(road, (9, 9)).ravel()
    slanted = np.minimum(abs(sine) / energy, 0.5)
    weights = np.minimum(energy, 0.004) ** 0.5 * slanted**2 * (np.minimum(near, 0.3) + 0.02)
    voters = np.argpartition(weights, -_VOTERS)[-_VOTERS:]
    y, x = np.divmod(voters, width)
    slopes = np.tan(0.5 * np.arctan2(sine[voters], cosine[voters]))
    rows = np.arange(height)[:, None]
    columns = x + 0.5 + (y - rows) * slopes
    valid = (rows < y - 1) & (columns >= 0) & (columns < width)
    cells = (rows * width + columns)[valid].astype(np.intp)
    # A shallow line crosses few rows, and would otherwise leave few votes.
    each = np.broadcast_to(weights[voters] * np.minimum(np.hypot(1, slopes), 3), valid.shape)
    votes = np.bincount(cells, each[valid], road.size).reshape(road.shape)
    return cv2.GaussianBlur(votes.astype(np.float32), (0, 0), 2, sigmaY=1)
