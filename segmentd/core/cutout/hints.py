"""How each superpixel stands to the marks: the input of the network."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segmentd.core.arrays import Bools1, Floats1, Floats2, Floats3, Ints1, Ints2, Mask
from segmentd.core.cutout.scene import Scene
from segmentd.core.jit import parallel_kernel, prange, signed, subroutine
from segmentd.core.maps.region_graph import half_edges, sum_rows
from segmentd.core.marks import Marks
from segmentd.core.regions.cues import PALETTE

_MOST_COMPARED = 96
_FAR = 8.0
_CENTRE_PULL = 4


@dataclass(frozen=True)
class Hints:
    """The marks, moved from pixels to superpixels."""

    chosen: Bools1
    refused: Bools1
    outside: Floats1  # The share that lies outside the box.
    box: tuple[float, ...] | None  # In the units of the scene's places.

    @classmethod
    def of(cls, scene: Scene, marks: Marks, shape: tuple[int, int]) -> "Hints":
        labels, count = scene.labels, len(scene.shares)
        small = marks.resized(shape, (len(labels), labels.shape[1]))
        marked = np.zeros((2, count + 1), np.bool_)
        for group in 0, 1:  # Each alone, since both may mark one reduced pixel.
            marked[group, labels[small.taken(small.groups == group).as_map(labels.shape) >= 0]] = 1
        if small.box == (0, 0, *labels.shape[::-1]):  # It says nothing of the object's extent.
            small = replace(small, box=None)
            if not marked[1, :-1].any():
                thing, off_centre = scene.traits[:, 1], np.hypot(*scene.traits[:, -2:].T)
                marked[1, np.argmax(thing - _CENTRE_PULL * off_centre)] = True
        if small.box is None:
            return cls(marked[1, :-1], marked[0, :-1], np.zeros(count, np.float32), None)
        x0, y0, x1, y1 = small.box
        inside = np.bincount(labels[y0:y1, x0:x1].ravel() + 1, minlength=count + 1)[1:]
        outside = 1 - inside / (scene.shares * np.count_nonzero(labels >= 0))
        box = tuple(side / labels.size**0.5 for side in small.box)
        return cls(marked[1, :-1], marked[0, :-1], outside.clip(0, 1).astype(np.float32), box)


def features(scene: Scene, hints: Hints) -> Floats2:
    count, on_frame = len(scene.shares), scene.traits[:, 0] > 0
    beyond = hints.refused | (hints.outside > 0.7)
    depth = _depth_in_box(scene, hints)
    # Without a mark on the object, the middle of the box stands in for one.
    core = hints.chosen if hints.chosen.any() else depth >= 0.8 * depth.max()
    sources = np.array([core, beyond, on_frame])
    columns = [
        *scene.traits.T,
        *(hints.chosen, hints.refused, hints.outside, depth),
        *(np.full(count, value) for value in _overall(scene, hints)),
        *_paths(scene, sources),
        *_likeness(scene, sources, depth),
        *_regions(scene, hints, on_frame),
    ]
    return np.ascontiguousarray(np.array(columns, np.float32).T)


def _overall(scene: Scene, hints: Hints) -> Iterator[float]:
    yield hints.box is not None
    for marked in hints.chosen, hints.refused:
        yield from (bool(marked.any()), float(np.log1p(marked.sum())) / 3)
    yield float(np.log(len(scene.shares) / 2400))


def _depth_in_box(scene: Scene, hints: Hints) -> Any:
    """1 in the middle, falling to 0 at the sides."""
    if hints.box is None:
        return np.zeros(len(scene.shares))
    low, high = np.reshape(hints.box, (2, 2))
    x, y = ((scene.places - low) * (high - scene.places) * 4 / (high - low) ** 2).clip(0).T
    return np.sqrt(x * y)


def _compared(distances: Any, floor: float) -> Iterator[Any]:
    """From the object's marks, the background's and the frame; then the first two's balance."""
    yield from np.log(distances / floor + 1) / 2
    yield 2 * (distances[1] - distances[0]) / (distances[1] + distances[0] + floor)


def _paths(scene: Scene, sources: Any) -> Iterator[Any]:
    for distances in _shortest_paths(scene.edges, scene.barriers, sources):
        yield from _compared(distances, 0.1)
    straight = np.array([_nearest(scene.places, source) for source in sources])
    yield from _compared(straight, 0.03)
    # Far from the object's marks counts for less, the further apart all marks lie.
    reach = np.median(straight[0, sources[1]]) if sources[1].any() else 0.4
    yield np.minimum(straight[0] / (reach + 0.02), 3)


def _likeness(scene: Scene, sources: Any, depth: Any) -> Iterator[Any]:
    for looks in scene.looks[:, :-3], scene.looks[:, -3:]:
        yield from _compared(np.array([_nearest(looks, source) for source in sources]), 0.4)
    weights = np.vstack([np.ones(len(depth)), sources, depth]).astype(np.float32) * scene.shares
    histograms = weights @ scene.bins / (weights.sum(1, keepdims=True) + np.float32(1e-12))
    ratios = np.log((histograms[1:] + 0.003) / (histograms[0] + 0.003))
    for part in slice(None, PALETTE), slice(PALETTE, None):
        yield from ratios[:, part] @ scene.bins[:, part].T


def _regions(scene: Scene, hints: Hints, on_frame: Bools1) -> Iterator[Any]:
    """For the region around each superpixel, at each level: its size, and what marks it holds."""
    own = [scene.shares, scene.shares * hints.outside, hints.chosen, hints.refused, on_frame]
    rows = np.tile(np.column_stack(own), (len(scene.regions), 1))
    size, outside, chosen, refused, framed = sum_rows(
        rows, scene.regions.ravel(), scene.regions.max() + 1
    ).T
    for values in (
        np.log(size) / 3 + 1,
        outside / size,
        chosen > 0,
        refused > 0,
        np.log1p(framed) / 2,
    ):
        yield from values.take(scene.regions)


def _nearest(points: Floats2, members: Bools1) -> Any:
    """The distance to the nearest of the members, or of an even sample of them."""
    others = points[members]
    if not len(others):
        return np.full(len(points), _FAR, np.float32)
    others = others[:: -(-len(others) // _MOST_COMPARED)]
    products = others @ points.T
    products -= np.einsum("ij,ij->i", others, others)[:, None] / 2
    return np.sqrt((np.einsum("ij,ij->i", points, points) - 2 * products.max(0)).clip(0))


@parallel_kernel
def _shortest_paths(edges: Ints2, costs: Floats2, sources: Mask) -> Floats3:
    """For each row of costs and each set of sources, the distance to every node; `_FAR` at most."""
    ends, count = edges.reshape(-1), sources.shape[1]
    heads, following = half_edges(ends, count)
    found = np.full((len(costs), len(sources), count), _FAR, np.float32)
    for task in prange(len(costs) * len(sources)):
        measure, group = divmod(signed(task), len(sources))
        _relax_paths(ends, heads, following, costs[measure], sources[group], found[measure, group])
    return found


@subroutine
def _relax_paths(
    ends: Ints1, heads: Ints1, following: Ints1, costs: Floats1, sources: Bools1, distances: Floats1
) -> None:
    # A distance stands above its node's number, so that the heap compares plain integers.
    heap = [int(node) for node in np.flatnonzero(sources)]
    for node in heap:
        distances[node] = 0
    done = np.zeros(len(sources), np.bool_)
    while heap:
        node = heapq.heappop(heap) & 0xFFFFFFFF
        half, done[node] = -1 if done[node] else heads[node], True
        while half >= 0:
            other, distance = ends[half ^ 1], distances[node] + costs[half >> 1]
            if distance < distances[other]:
                distances[other] = distance
                heapq.heappush(heap, int(distance * 2**20) << 32 | other)
            half = following[half]
