"""The ground, unfolded along rays from the vanishing point.

A ray is a line on the ground that runs with the road. Kerbs and verges follow rays and shadows do
not, so a mean along a ray keeps the first and loses the second.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from segmentd.core.arrays import Bytes2, Floats1, Floats2
from segmentd.core.pixels.planes import Array
from segmentd.core.road.horizon import Horizon
from segmentd.core.road.scene import CELL, Scene, pick, weighted_mean

_BANDS, _RAYS, _WIDEST = 8, 128, 3.2
_ROWS = 5  # Samples along a ray in each band of depth.
# A ray's slope is its distance to the side in camera heights, whatever the lens.
_SLOPES = np.sinh(np.linspace(-_WIDEST, _WIDEST, _RAYS, dtype=np.float32))
_CROWDING = 1.4  # Bands are thinner near the horizon.
_DROPS = np.linspace(0.1, 1, _BANDS * _ROWS, dtype=np.float32)[:, None] ** _CROWDING
_SURFACE = 4  # The first channels: light, invariant colour, green and grain. Lines follow.
_SIDEWAYS = 4  # The one channel whose sign depends on the side.
_TEMPER = 0.4  # Bands overlap, so they are far from independent witnesses.
_DRIFT = np.exp(-0.5 * (np.arange(-15, 16) / np.array([[1.0], [5.0]])) ** 2).T @ (0.4, 0.012)


class Rays:
    """A grid of (band, ray) cells. Outward is away from the ray in the middle of the road."""

    def __init__(self, scene: Scene, belief: Floats1, horizon: Horizon) -> None:
        self._scene, self._horizon = scene, horizon
        self._below = scene.shape[0] - 1 - horizon.y
        self._x = horizon.x + self._below * _DROPS * _SLOPES
        self._y = (horizon.y + self._below * _DROPS).repeat(_RAYS, 1)
        seen = ((self._x >= 0) & (self._x < scene.shape[1])).astype(np.float32)
        road = self._sample(scene.paint(belief), CELL) * seen
        ground = self._unfold(road) * seen[..., None]
        ground = ground.reshape(_BANDS, _ROWS, _RAYS, -1).sum(1)
        seen = seen.reshape(_BANDS, _ROWS, _RAYS).sum(1)
        votes = road.sum(0) ** 2 + 1e-6
        self._centre = int(np.searchsorted(votes.cumsum(), votes.sum() / 2).clip(1, _RAYS - 1))
        self._outward = np.where(np.arange(_RAYS) >= self._centre, 1, -1)
        ground[:, : self._centre, _SIDEWAYS] *= -1
        self._seen = seen >= _ROWS / 2
        self._whole = ground.sum(0, keepdims=True) / (seen.sum(0)[:, None] + 0.01)
        self._local = _along(ground) / (_along(seen)[..., None] + 0.01)

    def profiles(self) -> Floats2:
        """For each cell in view, the ground on both of its sides: does the road end here?"""
        band, ray = np.nonzero(self._seen)
        outward = self._outward[ray]
        columns = [band, abs(_SLOPES[ray]), abs(_SLOPES[ray] - _SLOPES[self._centre])]
        for means, offsets in (self._local, (-2, -1, 0, 1, 2)), (self._whole, (-1, 1)):
            lines = np.ascontiguousarray(means[..., _SURFACE:])
            columns += [pick(lines, band, ray + offset * outward) for offset in offsets]
            for width in 2, 7:
                wide = cv2.blur(means, (width | 1, 1))
                inner, outer = (
                    pick(wide, band, ray + side * (width // 2 + 1) * outward) for side in (-1, 1)
                )
                step = outer - inner
                columns += [step[:, :_SURFACE], abs(step[:, :3])]
            columns += [outer, inner[:, [3, 5, 7]]]
        columns += [pick(self._local, band, ray + 11 * outward)[:, :_SURFACE]]
        return side_by_side(columns)

    def endings(self, road: Bytes2, known: Bytes2) -> tuple[Array, Array]:
        """For each profile: whether the road reaches it from within, and whether it ends there."""
        is_road, is_known = (
            self._sample(mask.astype(np.float32), 1).reshape(_BANDS, _ROWS, _RAYS).mean(1) > 0.5
            for mask in (road, known)
        )
        reached = is_road[:, np.arange(_RAYS) - self._outward] & is_known
        return reached[self._seen], ~is_road[self._seen]

    def cues(self) -> Iterator[Array]:
        """For each superpixel: its place on the ground, and what lies along its ray."""
        scene, horizon = self._scene, self._horizon
        slope, band, ray = self._places()
        yield from (abs(slope), self.off_centre())
        yield from ((scene.y - y) / self._below for y in (horizon.y, horizon.road_top))
        for means in self._whole, self._local:
            yield pick(cv2.blur(means, (3, 1)), band, ray)

    def off_centre(self) -> Array:
        """How far each superpixel lies from the middle of the road, in camera heights."""
        return np.asarray(abs(self._places()[0] - _SLOPES[self._centre]))

    def within(self, endings: Floats1) -> Floats1:
        """Each superpixel's chance to lie between the edges, from each profile's to be one."""
        chances = np.zeros(self._seen.shape)
        chances[self._seen] = endings
        inside = np.empty_like(chances)
        for side in np.s_[:, self._centre :], np.s_[:, self._centre - 1 :: -1]:
            inside[side] = 1 - trace_edge(chances[side], self._seen[side]).cumsum(1)
        _, band, ray = self._places()
        return np.asarray(pick(inside, band, ray)[:, 0], np.float32)

    def _places(self) -> tuple[Array, Array, Array]:
        drop = np.maximum(self._scene.y - self._horizon.y, 1)
        slope = (self._scene.x - self._horizon.x) / drop
        band = ((drop / self._below) ** (1 / _CROWDING) - 0.1) / 0.9 * _BANDS
        return slope, band, (np.arcsinh(slope) / _WIDEST + 1) * (_RAYS - 1) / 2 + 0.5

    def _sample(self, image: Array, step: int) -> Array:
        places = (self._x + 0.5) / step - 0.5, (self._y + 0.5) / step - 0.5
        return cv2.remap(image, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _unfold(self, road: Array) -> Array:
        surface = self._sample(self._scene.surface, 2)
        surface -= weighted_mean(surface.reshape(-1, _SURFACE), road.ravel() ** 2)
        dx, dy, marks, grooves = cv2.split(self._sample(self._scene.lines, 2))
        length = np.hypot(1, _SLOPES)
        sideways, along = (dx - dy * _SLOPES) / length, np.sqrt(abs(dx * _SLOPES + dy) / length)
        light, warmth, green, grain = cv2.split(surface)
        ridges = cv2.Sobel(light + marks, -1, 2, 0, ksize=1).clip(-0.15, 0.15)
        lines = np.tanh(40 * sideways), np.sqrt(abs(sideways)) - along, marks, grooves, along
        faint_marks = np.minimum(marks, 0.06)
        return cv2.merge([light, warmth - 0.2 * light, green, grain, *lines, ridges, faint_marks])


def trace_edge(chances: Array, seen: Array) -> Array:
    """For each band, where the road first ends going outward, as a distribution over the rays.

    An edge drifts little from band to band, so the bands are joined by forward-backward.
    """
    lasting = np.cumprod(1 - chances, axis=1)
    beyond = ~seen
    beyond[:, -1] = True
    evidence = (0.15 * beyond * lasting[:, -1:] - np.diff(lasting, prepend=1) + 1e-5) ** _TEMPER
    edge = evidence.copy()
    for order in range(len(edge)), range(len(edge) - 1, -1, -1):
        expected = np.ones(edge.shape[1])
        for band in order:
            edge[band] *= expected
            found = expected * evidence[band]
            expected = np.convolve(found / found.sum(), _DRIFT)[len(_DRIFT) // 2 :][: len(found)]
            expected += 2e-4  # It may also jump, as at a parked car.
    return np.asarray(edge / edge.sum(1, keepdims=True))


def side_by_side(columns: list[Array]) -> Floats2:
    return np.concatenate([c.reshape(len(c), -1) for c in columns], axis=1, dtype=np.float32)


def _along(bands: Array) -> Array:
    return cv2.blur(bands, (1, 3))
