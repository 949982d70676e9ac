"""A row of features for each border, from the cues on it and on the regions at its sides."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Floats1, Floats2, Ints2
from segmentd.core.jit import parallel_kernel, prange
from segmentd.core.maps.region_graph import half_edges
from segmentd.core.regions.cues import Cues

Columns = Iterator[Any]  # Each has one value, or one row, for every border.


def contrasts(cues: Cues) -> Floats2:
    """None depends on the order of the two regions. The first stage has no verdicts yet."""
    columns = [
        *_color(cues),
        *_texture(cues),
        *_shape(cues),
        *_surroundings(cues),
        *_perceived(cues),
    ]
    if "latest" in cues.borders:
        columns += _verdicts(cues)
    rows = np.concatenate([c[None] if c.ndim == 1 else c.T for c in columns], dtype=np.float32)
    return np.asarray(cv2.transpose(rows), np.float32)


def _color(cues: Cues) -> Columns:
    color, steps = cues.regions["color"], cues.borders["step"]
    variance = (cues.regions["square"] - color * color).clip(0)
    first, second = _sides(cues, color)
    gap = first - second
    yield cues.lengths
    yield from _ordered(cues, cues.sizes)
    yield from _light_and_chroma(gap)
    yield from _light_and_chroma(gap / np.sqrt(np.add(*_sides(cues, variance)) + 1))
    yield from _ordered(cues, variance[:, 0])
    yield from _ordered(cues, color[:, 0])
    yield from _ordered(cues, np.hypot(color[:, 1], color[:, 2]))
    yield cues.borders["color"][:, 0] - (first[:, 0] + second[:, 0]) / 2  # A line between them.
    shade = color[:, 1:] / (color[:, :1] + 16)  # Shade scales all three alike.
    yield _distance(cues, shade)
    for scale in range(0, steps.shape[1], 3):
        yield from _light_and_chroma(steps[:, scale : scale + 3])
    yield np.abs(steps[:, 3]) / (np.abs(gap[:, 0]) + 1)
    for passes in 1, 3:
        color = diffuse(cues.edges, cues.lengths, color, passes)
        yield from _light_and_chroma(np.subtract(*_sides(cues, color)))


def _texture(cues: Cues) -> Columns:
    texture, gradient = cues.regions["texture"], cues.borders["gradient"]
    yield gradient
    yield gradient / _mean(gradient + 1e-3, cues.lengths)
    energy = texture[:, :8].mean(1)
    yield from _ordered(cues, energy)
    yield from _ordered(cues, texture[:, 8] / (texture[:, 4:8].mean(1) + 0.05))  # Sharpness.
    yield from _ordered(cues, texture[:, 11])
    yield _distance(cues, texture[:, :8] / (energy[:, None] + 0.05))
    yield np.sqrt(gradient[:, 0]) / (np.maximum(*_sides(cues, energy)) + 0.05)
    yield np.abs(cues.borders["step"][:, 3]) / (gradient[:, 0] + 0.1)  # One way all along.
    yield from _likeness(cues, texture, cues.regions["palette"], cues.regions["textons"])


def _perceived(cues: Cues) -> Columns:
    edge, embedding = cues.borders["edge"], cues.regions["embedding"]
    yield edge
    yield edge[:, 0] / _mean(edge[:, 0] + 1e-3, cues.lengths)
    yield np.linalg.norm(cues.borders["turn"][:, 1:], axis=1)
    yield np.abs(cues.borders["turn"][:, 0])
    yield from _ordered(cues, cues.regions["busy"][:, 0])
    low, high = _ordered(cues, cues.regions["thing"][:, 0])
    yield from (low, high, high - low)
    yield _distance(cues, embedding)
    open_share = (1.01 - cues.borders.get("latest", edge)[:, 0]) ** 4
    yield _distance(cues, diffuse(cues.edges, cues.lengths * open_share, embedding, 4))
    yield from _ordered(cues, np.linalg.norm(embedding - _mean(embedding, cues.sizes), axis=1))


def _likeness(cues: Cues, texture: Floats2, palette: Floats2, textons: Floats2) -> Columns:
    yield _distance(cues, np.log(texture + np.float32(0.2)))
    yield _distance(cues, np.sqrt(palette))
    yield _distance(cues, np.sqrt(textons))


def _shape(cues: Cues) -> Columns:
    place, frame = cues.regions["place"], cues.regions["frame"][:, 0] * cues.sizes
    inner = _at_regions(cues, cues.lengths)
    yield from _ordered(cues, frame / (frame + inner))
    yield from _ordered(cues, (frame + inner) / np.sqrt(cues.sizes))
    yield from (cues.lengths / side for side in _ordered(cues, inner))
    yield from _ordered(cues, np.bincount(cues.edges.ravel(), minlength=len(inner)))
    yield from _ordered(cues, (cues.regions["spread"] - place * place).sum(1) / cues.sizes)
    normal = cues.borders["normal"]
    yield np.abs(normal)
    yield np.abs(normal).sum(1)
    yield np.subtract(*_sides(cues, cues.regions["color"][:, 0])) * normal[:, 1]  # Lit from above.
    yield np.abs(cues.borders["place"][:, 0])
    yield cues.borders["place"][:, 1]
    yield _distance(cues, place)
    yield np.full(len(normal), cues.sizes.mean())


def _surroundings(cues: Cues) -> Columns:
    """The same comparisons, after each region is blended with those that it may belong with."""
    regions, edges = cues.regions, cues.edges
    open_share = (1.01 - cues.borders["latest"][:, 0]) ** 4 if "latest" in cues.borders else 1
    parts = [regions[name] for name in ("color", "place", "texture", "palette", "textons")]
    blend, starts = np.hstack(parts), np.cumsum([part.shape[1] for part in parts[:-1]])
    for passes in 2, 8:
        blend = diffuse(edges, cues.lengths * open_share, blend, passes)
        color, place, *others = np.split(blend, starts, axis=1)
        yield from _light_and_chroma(np.subtract(*_sides(cues, color)))
        yield _distance(cues, place)
        yield from _likeness(cues, *others)
    for name in "palette", "textons":  # How unusual each side is in this image.
        usual = np.sqrt(_mean(regions[name], cues.sizes))
        yield from _ordered(cues, (np.sqrt(regions[name]) * usual).sum(1))


def _verdicts(cues: Cues) -> Columns:
    """What the earlier models made of this border, and of its regions' other borders."""
    for name in "first", "middle", "latest":
        strength = cues.borders[name][:, 0]
        typical = _mean(strength, cues.lengths)
        yield from (strength, np.full(len(strength), typical), strength - typical)
    total, length = _at_regions(cues, strength * cues.lengths), _at_regions(cues, cues.lengths)
    others = [
        (total[side] - strength * cues.lengths + 0.5) / (length[side] - cues.lengths + 0.5)
        for side in cues.edges.T
    ]
    yield from (np.minimum(*others), np.maximum(*others))
    weakest = np.ones(len(total), np.float32)
    np.minimum.at(weakest, cues.edges.ravel(), strength.repeat(2))
    yield from (strength - side for side in _ordered(cues, weakest))


def _sides(cues: Cues, values: Any) -> tuple[Any, Any]:
    return values.take(cues.edges[:, 0], axis=0), values.take(cues.edges[:, 1], axis=0)


def _ordered(cues: Cues, values: Any) -> tuple[Any, Any]:
    sides = _sides(cues, values)
    return np.minimum(*sides), np.maximum(*sides)


def _at_regions(cues: Cues, values: Floats1) -> Any:
    return np.bincount(cues.edges.ravel(), values.repeat(2), len(cues.sizes))


def _light_and_chroma(gap: Floats2) -> tuple[Any, Any]:
    return np.abs(gap[:, 0]), np.sqrt(gap[:, 1] ** 2 + gap[:, 2] ** 2)


def _distance(cues: Cues, values: Floats2) -> Floats1:
    return _distances(cues.edges, np.ascontiguousarray(values, np.float32))


def _mean(values: Floats2, weights: Floats1) -> Any:
    return np.einsum("i,i...", weights, values) / weights.sum()


@parallel_kernel
def _distances(edges: Ints2, values: Floats2) -> Floats1:
    found, width = np.empty(len(edges), np.float32), values.shape[1]
    for i in prange(len(edges)):
        one, other, squares = np.uint32(edges[i, 0]), np.uint32(edges[i, 1]), simd.splat(0)
        for column in range(0, width - simd.LANES + 1, simd.LANES):
            gaps = simd.load(values, (one, column)) - simd.load(values, (other, column))
            squares += gaps * gaps
        total = simd.total(squares)
        for column in range(width - width % simd.LANES, width):
            total += (values[one, np.uint32(column)] - values[other, np.uint32(column)]) ** 2
        found[i] = np.sqrt(total)
    return found


def diffuse(edges: Ints2, weights: Floats1, values: Floats2, passes: int) -> Floats2:
    """Each pass replaces a row by the weighted mean of itself and its neighbours."""
    wide = np.zeros((len(values), simd.padded(values.shape[1])), np.float32)
    wide[:, : values.shape[1]] = values
    return _diffuse(edges, weights, wide, passes)[:, : values.shape[1]]


@parallel_kernel
def _diffuse(edges: Ints2, weights: Floats1, values: Floats2, passes: int) -> Floats2:
    ends = edges.reshape(-1)
    heads, following = half_edges(ends, len(values))
    totals = np.full(len(values), 1e-6, np.float32)
    for half in range(len(ends)):
        totals[ends[half]] += weights[half >> 1]
    both = np.empty((2, *values.shape), np.float32)
    for turn in range(passes):
        old, new = both[1 - turn % 2] if turn else values, both[turn % 2]
        for own in prange(len(values)):
            for column in range(0, values.shape[1], simd.LANES):
                mine, pull, half = simd.load(old, (own, column)), simd.splat(0), heads[own]
                while half >= 0:
                    pull += (simd.load(old, (ends[half ^ 1], column)) - mine) * weights[half >> 1]
                    half = following[half]
                simd.store(new, (own, column), mine + pull * (0.75 / totals[own]))
    return np.asarray(both[1 - passes % 2])
