"""Random walks on the pixel grid: Grady (2006), "Random Walks for Image Segmentation"."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from segmentd.core import simd
from segmentd.core.arrays import Bytes3, Doubles1, Floats1, Floats3, Ints1, Labels, Rgb
from segmentd.core.jit import kernel
from segmentd.core.pixels.lab import convert_row
from segmentd.core.threads import map_in_threads
from segmentd.core.walker.laplacian import Graph, Solution, Solver

UNMARKED = -1
# The (dy, dx) of a pixel's four later neighbours. Weights are held as one plane for each.
STEPS = (1, 1), (1, 0), (1, -1), (0, 1)
_MAX_EXPONENT = 60  # Further down, weights would be subnormal, and slow.


class Walk(NamedTuple):
    groups: Labels
    chances: Bytes3  # For each group, 255 times the chance of reaching it first.
    rounds: int
    error: float


def color_weights(rgb: Rgb, scale: float, floor: float) -> Floats3:
    """exp(-d² / scale) + floor for a distance d in CIELAB, as (4, H, W)."""
    weights = np.zeros((len(STEPS), *rgb.shape[:2]), np.float32)
    _exponents(rgb, 1 / scale, weights)
    np.exp(weights, out=weights)
    weights += np.float32(floor)
    return weights


def neighbors(plane: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """For each step, the value at the far end of each pixel's edge."""
    (height, width), framed = plane.shape, np.pad(plane, 1, "edge")
    return (framed[1 + dy :, 1 + dx :][:height, :width] for dy, dx in STEPS)


def walk(weights: Floats3, seeds: Labels, count: int, tolerance: float) -> Walk:
    """`seeds` holds groups below `count`, at one pixel at least, and `UNMARKED` elsewhere."""
    is_free = seeds == UNMARKED
    numbers = np.cumsum(is_free, dtype=np.int32).reshape(seeds.shape) - 1
    free = int(numbers[-1, -1]) + 1
    starts, ends, strengths, touching, touched, pulls = _link(weights, seeds, numbers, free)
    del numbers
    solver = Solver(Graph(starts, ends, strengths, _sum_at(touching, pulls, free)))

    def solve(group: int) -> Solution:
        own = touched == group
        return solver.solve(_sum_at(touching[own], pulls[own], free), tolerance)

    *solved, last = np.flatnonzero(np.bincount(seeds[~is_free])).tolist()
    groups, chances = seeds.copy(), np.zeros((count, *seeds.shape), np.uint8)
    best, rest, rounds, error = np.full(free, -1.0), np.ones(free), 0, 0.0
    threads = numba.get_num_threads()
    for first in range(0, len(solved), threads):  # In batches, so that few wait in memory.
        batch = solved[first : first + threads]
        for group, solution in zip(batch, map_in_threads(solve, batch), strict=True):
            _enter(solution.values, group, seeds, best, groups, chances)
            rest -= solution.values
            rounds, error = max(rounds, solution.rounds), max(error, solution.error)
    _enter(rest, last, seeds, best, groups, chances)
    return Walk(groups, chances, rounds, error)


def _sum_at(nodes: Ints1, values: Floats1, count: int) -> Doubles1:
    return np.bincount(nodes, values, count).astype(np.float64, copy=False)


@kernel
def _exponents(rgb: Rgb, factor: float, exponents: Floats3) -> None:
    height, width, _ = rgb.shape
    lab = np.zeros((2, 3, simd.padded(width)), np.float32)
    convert_row(rgb, 0, 0, 1, lab, 0)
    for y in range(height):
        convert_row(rgb, min(y + 1, height - 1), 0, 1, lab, (y + 1) % 2)
        for step, (dy, dx) in enumerate(STEPS):
            start = max(-dx, 0)
            out = exponents[step, y, start : width - max(dx, 0)]
            for channel in range(3):
                here, there = lab[y % 2, channel, start:], lab[(y + dy) % 2, channel, start + dx :]
                for x in range(len(out)):
                    gap = here[x] - there[x]
                    out[x] = max(
                        out[x] - gap * gap * np.float32(factor), np.float32(-_MAX_EXPONENT)
                    )


@kernel
def _link(
    weights: Floats3, seeds: Labels, numbers: Labels, free: int
) -> tuple[Ints1, Ints1, Floats1, Ints1, Ints1, Floats1]:
    """The edges among unmarked pixels; then node, group and weight of each edge to a seed."""
    height, width = seeds.shape
    starts, most = np.zeros(free + 1, np.int32), 8 * min(free, seeds.size - free)
    ends, strengths = np.empty(4 * free, np.int32), np.empty(4 * free, np.float32)
    nodes, groups = np.empty(most, np.int32), np.empty(most, np.int32)
    pulls, edges, contacts = np.empty(most, np.float32), 0, 0
    for y in range(height):
        for x in range(width):
            own = seeds[y, x]
            for step in range(len(STEPS)):
                v, u = np.uint64(y + STEPS[step][0]), np.uint64(x + STEPS[step][1])
                if v >= height or u >= width:
                    continue
                if own == UNMARKED and seeds[v, u] == UNMARKED:
                    ends[edges], strengths[edges] = numbers[v, u], weights[step, y, x]
                    edges += 1
                elif own == UNMARKED or seeds[v, u] == UNMARKED:
                    nodes[contacts] = numbers[y, x] if own == UNMARKED else numbers[v, u]
                    groups[contacts], pulls[contacts] = max(own, seeds[v, u]), weights[step, y, x]
                    contacts += 1
            starts[numbers[y, x] + 1] = edges
    return (
        starts, ends[:edges], strengths[:edges], nodes[:contacts], groups[:contacts],
        pulls[:contacts],
    )  # fmt: skip


@kernel
def _enter(
    values: Doubles1, group: int, seeds: Labels, best: Doubles1, groups: Labels, chances: Bytes3
) -> None:
    node = 0
    for y in range(len(seeds)):
        for x in range(seeds.shape[1]):
            if seeds[y, x] == UNMARKED:
                chances[group, y, x] = min(max(values[node], 0), 1) * 255 + 0.5
                if values[node] > best[node]:
                    best[node], groups[y, x] = values[node], group
                node += 1
            elif seeds[y, x] == group:
                chances[group, y, x] = 255
