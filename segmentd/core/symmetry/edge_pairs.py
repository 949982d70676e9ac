"""Similar-edge features: how alike the edges are that a pixel sees in opposite directions."""

import numpy as np

from segmentd.core.arrays import Floats1, Floats2, Floats3
from segmentd.core.jit import helper, kernel
from segmentd.core.pixels.planes import blurred, slopes

_RAYS = (1, 0), (2, 1), (1, 1), (1, 2), (0, 1), (-1, 2), (-1, 1), (-2, 1)  # And their reverses.
_BEYOND = 20  # A ray that leaves the image ends this far outside it.


def edge_pair_features(edges: Floats3) -> list[Floats2]:
    """`edges` is a tensor, as in `Cues`, whose strength is the chance that it stops a ray.

    For the pair of rays whose edges face each other most closely: their overlap, the distance
    between them, and the differences in distance, sector area and angle (mirrored and not).
    Then sums over all pairs.
    """
    _, height, width = edges.shape
    features = np.zeros((11, height, width), np.float32)
    _compare(edges, np.empty((3, 2 * len(_RAYS), height * width), np.float32), features)
    closeness, overlap, span, *differences, facing, alike, pull_x, pull_y = features
    flux = slopes(pull_x)[0] + slopes(pull_y)[1]
    sums = facing, blurred(alike, 1), np.sqrt(pull_x**2 + pull_y**2), blurred(flux, 1)
    return [closeness, overlap, np.log(span), *differences, *sums]


@helper
def _cast(edges: Floats3, dx: int, dy: int, reach: Floats1, facing: Floats1, tilt: Floats1) -> None:
    """The expected length of the ray from each pixel, and the edge's direction where it ends."""
    _, height, width = edges.shape
    length = np.float32(np.hypot(dx, dy))
    cosine, sine = np.float32(dx * dx - dy * dy) / length**2, np.float32(2 * dx * dy) / length**2
    for row in range(height):
        y = height - 1 - row if dy > 0 else row
        for column in range(width):
            x = width - 1 - column if dx > 0 else column
            v, u, here = np.uint64(y + dy), np.uint64(x + dx), np.uint64(y * width + x)
            if v >= height or u >= width:
                reach[here], facing[here], tilt[here] = _BEYOND, 0, 0
                continue
            square = cosine * edges[1, v, u] + sine * edges[2, v, u]
            oblique = cosine * edges[2, v, u] - sine * edges[1, v, u]
            stop = min((0.6 * edges[0, v, u] + 0.4 * square) * length, 1)
            ahead = np.uint64((y + dy) * width + x + dx)
            reach[here] = length + (1 - stop) * reach[ahead]
            facing[here] = stop * square + (1 - stop) * facing[ahead]
            tilt[here] = stop * oblique + (1 - stop) * tilt[ahead]


@kernel
def _compare(edges: Floats3, ends: Floats3, features: Floats3) -> None:
    count, out = 2 * len(_RAYS), features.reshape(len(features), -1)
    reach, facing, tilt = ends[0], ends[1], ends[2]
    for ray in range(count):
        (dx, dy), sign = _RAYS[ray % len(_RAYS)], 1 if ray < len(_RAYS) else -1
        _cast(edges, sign * dx, sign * dy, reach[ray], facing[ray], tilt[ray])
    for ray, (dx, dy) in enumerate(_RAYS):
        back, length = ray + len(_RAYS), np.hypot(dx, dy)
        for i in range(out.shape[1]):
            span = reach[ray, i] + reach[back, i]
            gap, overlap = (
                (reach[ray, i] - reach[back, i]) / span,
                min(facing[ray, i], facing[back, i]),
            )
            out[8, i] += overlap * max(1 - 2.5 * abs(gap), 0)
            out[7, i] += overlap
            out[9, i] += gap * (dx / length)
            out[10, i] += gap * (dy / length)
            closeness = overlap / np.sqrt(span)
            if ray == 0 or closeness > out[0, i]:
                one = reach[ray, i] * (reach[ray - 1, i] + reach[ray + 1, i])
                other = reach[back, i] * (reach[back - 1, i] + reach[(back + 1) % count, i])
                out[0, i], out[1, i], out[2, i], out[3, i] = closeness, overlap, span, abs(gap)
                out[4, i] = abs(one - other) / (one + other)
                out[5, i] = abs(tilt[ray, i] + tilt[back, i])
                out[6, i] = abs(tilt[ray, i] - tilt[back, i])
