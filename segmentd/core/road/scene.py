"""What is measured once for a photo: its superpixels, how each looks, and its edges."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from segmentd.core.arrays import Floats1, Floats2, Floats3, Ints2, Labels, Rgb
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.picture import Picture
from segmentd.core.pixels.planes import Array, interleaved, resized, slopes
from segmentd.core.superpixels.slic import slic

_PIXELS, _SUPERPIXELS, _COMPACTNESS = 80_000, 1100, 9
_ASPECTS = 0.4, 5.0  # A shape beyond these is squeezed.
CELL = 4  # Canvas pixels along the side of a cell of the coarse grid.
# The columns of `Scene.looks`. Shade moves `warmth` with `light`, and `invariant` hardly at all.
LOOKS = (
    *("light", "warmth", "green", "invariant", "grain", "across", "down"),
    *("marks", "grooves", "tint_edges", "saturation"),
)
_FLOOR = 0.01  # Under the logarithm of a contrast: about one grey level.


@dataclass(frozen=True)
class Scene:
    """Positions are in pixels of the canvas, which has about the same area for every photo."""

    labels: Labels
    sizes: Floats1
    x: Floats1
    y: Floats1
    looks: Floats2
    edges: Ints2
    borders: Floats1  # The contrast along each edge.
    surface: Floats3  # At half size: light, warmth, green and grain.
    lines: Floats3  # At half size: the gradient's x and y, marks and grooves.
    directions: Floats3  # For each cell: the squared gradient, as a vector at twice its angle.
    thumbnail: Rgb  # One pixel for each cell, with the exposure evened out.

    @classmethod
    def of(cls, rgb: Rgb) -> "Scene":
        canvas = resized(rgb, canvas_shape(rgb.shape[0], rgb.shape[1]))
        height, width = canvas.shape[:2]
        logs = _tone_curve(canvas)
        toned: Array = cv2.LUT(canvas, (130 + 85 * logs).clip(0, 255).astype(np.uint8))
        graph = RegionGraph.of(*slic(Picture(toned), _SUPERPIXELS, _COMPACTNESS, 3))
        planes = _planes(*(cv2.LUT(channel, logs) for channel in cv2.split(canvas)))
        light, warmth, green, grain, dx, dy, marks, grooves, tint_edges = planes
        y, x = np.indices((height, width), np.float32)
        stack = [x, y, light, warmth, green, grain, abs(dx), abs(dy), marks, grooves, tint_edges]
        means = graph.means(interleaved(stack))
        half, coarse = (height // 2, width // 2), (height // CELL, width // CELL)
        directions = resized(cv2.merge([dx * dx - dy * dy, 2 * dx * dy]), coarse)
        return cls(
            graph.labels,
            graph.sizes.astype(np.float32),
            means[:, 0].copy(),
            means[:, 1].copy(),
            _looks(means[:, 2:]),
            graph.edges,
            graph.along(np.asarray(cv2.magnitude(dx, dy), np.float32)[..., None])[:, 0],
            resized(cv2.merge([light, warmth, green, grain]), half),
            resized(cv2.merge([dx, dy, marks, grooves]), half),
            np.asarray(cv2.blur(directions, (3, 3)), np.float32),
            resized(toned, coarse),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.labels.shape[0], self.labels.shape[1]

    def paint(self, values: Array) -> Array:
        """Each superpixel's value or row of values, on the coarse grid."""
        return values.take(self.labels[CELL // 2 :: CELL, CELL // 2 :: CELL], axis=0)

    def read(self, grid: Array, right: Array | float = 0, down: Array | float = 0) -> Array:
        """The coarse grid's value at each superpixel's centre, or that far from it."""
        return pick(grid, (self.y + down) / CELL, (self.x + right) / CELL)


def canvas_shape(height: int, width: int) -> tuple[int, int]:
    aspect = min(max(width / height, _ASPECTS[0]), _ASPECTS[1])
    rows = CELL * round(math.sqrt(_PIXELS / aspect) / CELL)
    return rows, CELL * round(_PIXELS / rows / CELL)


def pick(grid: Array, rows: Array, columns: Array) -> Array:
    """The cells at these places. A place beyond the grid gets the nearest cell."""
    height, width = grid.shape[:2]
    row = np.minimum(np.maximum(rows, 0), height - 1).astype(np.intp)
    column = np.minimum(np.maximum(columns, 0), width - 1).astype(np.intp)
    return np.asarray(grid.reshape(height * width, -1).take(row * width + column, axis=0))


def weighted_mean(values: Array, weights: Array) -> Array:
    # Not a matrix product, whose rounding may depend on the number of threads.
    return np.asarray(np.einsum("i,i...", weights, values) / (weights.sum() + 1e-9))


def _tone_curve(canvas: Rgb) -> Floats1:
    """In logarithms above black, a surface has the same contrasts in sun, shade, haze and dusk."""
    lower = np.mean(cv2.mean(canvas[len(canvas) // 2 :: 3])[:3])
    sums = np.einsum("yxc->yx", canvas[::3, ::3], dtype=np.int16)
    black = min(np.percentile(sums, 0.5) / 3, 0.7 * lower)
    exposure = lower - black
    toe = 0.18 * exposure + 2
    levels = np.maximum(np.arange(256) - black + toe, toe / 2)
    return np.asarray(np.log(levels / (exposure + toe)), np.float32)


def _planes(red: Array, green: Array, blue: Array) -> list[Array]:
    light, warmth, greenness = (red + green + blue) / 3, red - blue, green - (red + blue) / 2
    dx, dy = slopes(light)
    grain = np.minimum(abs(light - cv2.blur(light, (3, 3))), 0.06)  # Capped: an edge is no grain.
    window = np.ones((5, 7), np.uint8)
    unmarked = cv2.morphologyEx(light, cv2.MORPH_OPEN, window)
    grooves = cv2.morphologyEx(light, cv2.MORPH_BLACKHAT, window)
    tint = warmth - 0.2 * light
    tint_edges = abs(tint - cv2.blur(tint, (7, 7)))
    return [unmarked, warmth, greenness, grain, dx, dy, light - unmarked, grooves, tint_edges]


def _looks(means: Floats2) -> Floats2:
    light, warmth, green = means[:, :3].T
    contrasts = 0.25 * np.log(means[:, 3:] + _FLOOR / 2)
    columns = [light, warmth, green, warmth - 0.2 * light, contrasts, np.hypot(warmth, 2 * green)]
    return np.column_stack(columns).astype(np.float32)
