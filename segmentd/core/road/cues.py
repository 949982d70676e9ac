"""What the trees see of each superpixel, given a belief about where the road is.

Nearly every cue is relative to the believed road in the same photo, and none tells left from right.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats2, Ints2
from segmentd.core.jit import kernel
from segmentd.core.pixels.planes import Array
from segmentd.core.road.rays import side_by_side
from segmentd.core.road.scene import CELL, Scene, weighted_mean

_MAIN_LOOKS = [0, 1, 2, 4, 5, 6]
_NOISE = np.array([0.06, 0.02, 0.01, 0.02, *[0.04] * 6, 0.02], np.float32)  # Of each look.


def patch_ahead(scene: Scene) -> Floats1:
    """The first belief: a soft wedge in front of the vehicle, which fades where a bonnet may be."""
    height, width = scene.shape
    x, y = (scene.x - width / 2) / (width * height) ** 0.5, scene.y / height
    wedge = np.exp(-0.5 * ((y - 0.83) / 0.12) ** 2 - 0.5 * (x / (0.02 + 0.2 * y * y)) ** 2)
    return np.asarray(wedge, np.float32)


def describe(scene: Scene, belief: Floats1, more: Iterable[Array]) -> Floats2:
    weights = belief**3 * scene.sizes + np.float32(1e-9)
    road = weighted_mean(scene.looks, weights)
    gaps = scene.looks - road
    # This photo's own line from shade to sun, where its road shows both.
    light, tints = gaps[:, :1], gaps[:, [3, 2]]
    lean = weighted_mean(light * tints, weights) / (weighted_mean(light**2, weights) + 0.05)
    gaps[:, [3, 2]] = tints - lean * light
    scores: Array = gaps / (weighted_mean(abs(gaps), weights) + _NOISE)
    unlike = np.column_stack(
        [np.sqrt((scores[:, part] ** 2).mean(1)) for part in (slice(1, 4), slice(4, 10))]
    )
    centre = weighted_mean(scene.x, weights)
    outward = np.where(scene.x >= centre, np.float32(1), np.float32(-1))
    height, width = scene.shape
    columns = [
        *(scene.y / height, abs(scene.x - centre) / (width * height) ** 0.5),
        abs(scene.x / width - 0.5),
        *(belief, scene.looks[:, [0, 2, 4, 5, 10]], gaps, scores[:, :7], unlike),
        scene.looks[:, 5] - scene.looks[:, 6],
        *_like_looking(belief, scores),
        *_surroundings(scene, belief, gaps[:, _MAIN_LOOKS], unlike, outward),
        *_paths(scene, belief, scores),
        *more,
    ]
    return side_by_side(columns)


def _like_looking(belief: Floats1, scores: Floats2) -> Iterator[Array]:
    """The mean belief among the superpixels that look the same, by three looks at a time."""
    bins = (2 * np.arcsinh(scores) + 6).clip(0, 11).astype(np.intp)
    for first, second, third in (0, 1, 2), (3, 4, 5):
        codes = (bins[:, first] * 12 + bins[:, second]) * 12 + bins[:, third]
        road, everything = (np.bincount(codes, weights, 12**3)[codes] for weights in (belief, None))
        yield (road - belief + 0.1) / everything  # Without its own vote.


def _surroundings(
    scene: Scene, belief: Floats1, gaps: Floats2, unlike: Floats2, outward: Floats1
) -> Iterator[Array]:
    grid = scene.paint(np.column_stack([belief, unlike, gaps]))
    near, far = cv2.blur(grid, (5, 3)), cv2.blur(grid, (15, 9))
    yield from (scene.read(near), scene.read(far)[:, :3])
    for right, down in (0, -12), (0, 12), (-18, 0), (18, 0):
        yield scene.read(near, right * outward, down)[:, [0, 1, 3, 7]]
    for right, down in (0, -32), (0, 32), (-50, 0), (50, 0):
        yield scene.read(far, right * outward, down)[:, 0]

    # Against the road close by, which shares its light and its distance.
    sure = grid[..., :1] ** 2 + np.float32(1e-4)
    close = scene.read(cv2.blur(np.dstack([sure, sure * grid[..., 3:]]), (31, 7)))
    yield gaps - close[:, 1:] / close[:, :1]

    # Whatever stands on the road hides the road above its foot.
    rising = near[::-1]
    count = np.arange(1, len(grid) + 1, dtype=np.float32)[:, None, None]
    yield scene.read((rising[..., :3].cumsum(0) / count)[::-1])
    yield scene.read(np.maximum.accumulate(rising[..., 1:3])[::-1], down=2 * CELL)
    yield scene.read(np.maximum.accumulate(near[..., 0]), down=-2 * CELL)
    yield scene.read(near[..., 0].mean(1, keepdims=True))


def _paths(scene: Scene, belief: Floats1, scores: Floats2) -> Iterator[Array]:
    """How much change lies on the easiest way from the surest road, and from the surest rest."""
    steps = abs(scores[scene.edges[:, 0]] - scores[scene.edges[:, 1]])
    kinds = steps[:, 2] + steps[:, 3], steps[:, 0] + steps[:, 4], 20 * scene.borders
    costs = np.column_stack(kinds * 2) ** 2 + np.float32(0.01)
    ranked = np.sort(belief)
    high = ranked[ranked >= ranked[-1] / 2]
    sources = belief >= high[len(high) // 2], belief <= ranked[int(0.4 * len(ranked))]
    distances = np.where(np.column_stack(sources).repeat(3, 1), np.float32(0), np.float32(np.inf))
    shorten(scene.edges, costs, distances)
    inside, outside = np.hsplit(distances, 2)
    yield from (inside, inside / (inside + outside + 1e-9))


def shorten(edges: Ints2, costs: Floats2, distances: Floats2) -> None:
    """Bellman-Ford in each column, of which there are up to `simd.LANES`."""
    wide_costs, wide = (
        np.zeros((len(each), simd.LANES), np.float32) for each in (costs, distances)
    )
    columns = np.s_[:, : costs.shape[1]]
    wide_costs[columns], wide[columns] = costs, distances
    _sweep(edges, wide_costs, wide)
    distances[:] = wide[columns]


@kernel
def _sweep(edges: Ints2, costs: Floats2, distances: Floats2) -> None:
    """Edges lie in raster order, so a few sweeps each way suffice."""
    last, gain = len(edges) - 1, simd.splat(1)
    while simd.total(gain) > 0:
        gain = simd.splat(0)
        for step in range(2 * len(edges)):
            edge = min(step, 2 * last + 1 - step)
            first, second, cost = edges[edge, 0], edges[edge, 1], simd.load(costs, (edge, 0))
            one, other = simd.load(distances, (first, 0)), simd.load(distances, (second, 0))
            gain = simd.if_less(other + cost, one, 1, simd.if_less(one + cost, other, 1, gain))
            simd.store(distances, (first, 0), simd.minimum(one, other + cost))
            simd.store(distances, (second, 0), simd.minimum(other, one + cost))
