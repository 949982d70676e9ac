"""SLIC superpixels, each split in two where it holds two distinct colours."""

import cv2
import numpy as np
from pydantic import Field

from segmentd.core.arrays import Bools1, Bytes2, Bytes3, Floats2, Ints1, Labels, Rgb
from segmentd.core.jit import helper, kernel, parallel_kernel, prange, signed
from segmentd.core.maps.pieces import Pieces, largest_of_each
from segmentd.core.method import Method, Segmentation
from segmentd.core.methods import slic
from segmentd.core.picture import Picture

_SAMPLES = 128  # For each superpixel, on average.
_MAX_STEP = 11  # Or the samples of a large photo would miss a twig.
_ROUNDS = 4
# Chosen on the training split of BSDS500.
_SPECK_SIDES = 2.5  # A piece with fewer pixels than this many superpixel sides is a speck.
_TWIG_SIDES, _PLAIN = 0.4, 16  # Less is enough on a ground that varies this many times less.
_UNLIKE = 7  # A piece that is nearer to a neighbour in colour belongs to it.
# Lightness and two chroma axes. Shading changes the first, so it counts less.
_OPPONENT = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) * [[1 / 11], [1 / 2], [1 / 4]]


class SlicKMeansParams(slic.SlicParams, frozen=True):
    threshold: float = Field(
        15, ge=0, le=442, description="Split where two colours lie further apart than this in RGB."
    )


def _run(picture: Picture, params: SlicKMeansParams) -> Segmentation:
    result = slic.METHOD.run(picture, params)
    labels, superpixels = result.labels, result.count
    colors = np.asarray(cv2.transform(picture.rgb, np.c_[_OPPONENT, [0, 128, 128]]), np.uint8)
    if picture.hidden is not None:
        labels[picture.hidden] = superpixels
    area = labels.size / min(params.n_segments, labels.size)
    planes = np.zeros((superpixels + 1, 5), np.float32)
    samples = _sample(labels, len(planes), colors, min(max(round(area / _SAMPLES), 1), _MAX_STEP))
    _find_planes(*samples, planes[:-1])
    gaps = np.linalg.norm(planes[:, :3] @ np.linalg.inv(_OPPONENT).T, axis=1)
    planes[gaps <= params.threshold] = 0
    stands_out = _PLAIN * planes[:, 4] < np.abs(planes[:, :3]).sum(1)
    _split(labels, colors, planes)
    _bridge(labels, colors, stands_out)

    pieces = Pieces.of(labels, picture.hidden)
    parents = pieces.labels >> 1
    mains = largest_of_each(parents, pieces.sizes) & ~pieces.hidden
    twigs = stands_out[parents] & (pieces.sizes >= max(_TWIG_SIDES * area**0.5, 3))
    hosts = pieces.hosts(mains | twigs, colors, max(round(_SPECK_SIDES * area**0.5), 3), _UNLIKE)
    result.count = pieces.paint_numbered(hosts, labels)
    parted = ~pieces.hidden & (parents[hosts] != parents)
    parted |= (hosts == np.arange(len(hosts))) & ~mains & ~pieces.hidden
    split = np.count_nonzero(np.bincount(parents[parted]))
    result.details = {"superpixels": superpixels, "split": int(split)}
    return result


@kernel
def _sample(labels: Labels, count: int, rgb: Rgb, step: int) -> tuple[Ints1, Bytes2]:
    """Every `step`-th pixel of each row, shifted from row to row, sorted by label."""
    (height, width), starts = labels.shape, np.zeros(count + 2, np.int32)
    for y in range(height):
        for x in range(2 * y % step, width, step):
            starts[np.uint32(labels[y, np.uint32(x)] + 2)] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    colors = np.empty((3, starts[-1]), np.uint8)
    for y in range(height):
        for x in range(2 * y % step, width, step):
            slot = np.uint32(labels[y, np.uint32(x)] + 1)
            for channel in range(3):
                colors[channel, np.uint32(starts[slot])] = rgb[y, np.uint32(x), channel]
            starts[slot] += 1
    return starts, colors


@helper
def _sum_beyond(
    colors: Bytes2, start: int, stop: int, plane: tuple[int, int, int, int]
) -> tuple[int, int, int, int]:
    """The sums of red, green and blue, and the count, of the colours beyond a plane."""
    reds, greens, blues = colors[0, start:stop], colors[1, start:stop], colors[2, start:stop]
    red = green = blue = count = 0
    for i in range(len(reds)):
        beyond = plane[0] * reds[i] + plane[1] * greens[i] + plane[2] * blues[i] > plane[3]
        red, green, blue = (
            red + beyond * reds[i],
            green + beyond * greens[i],
            blue + beyond * blues[i],
        )
        count += beyond
    return red, green, blue, count


@helper
def _variation(
    colors: Bytes2, start: int, stop: int, plane: tuple[int, int, int, int],
    centre: tuple[int, int, int],
) -> float:  # fmt: skip
    """The mean distance from `centre` of the colours on this side of a plane."""
    first, second, third = colors[0, start:stop], colors[1, start:stop], colors[2, start:stop]
    total = count = 0
    for i in range(len(first)):
        within = plane[0] * first[i] + plane[1] * second[i] + plane[2] * third[i] <= plane[3]
        gap = abs(first[i] - centre[0]) + abs(second[i] - centre[1]) + abs(third[i] - centre[2])
        total, count = total + within * gap, count + within
    return total / max(count, 1)


@helper
def _midway(one: tuple[int, int, int], other: tuple[int, int, int]) -> tuple[int, int, int, int]:
    """The plane between two colours, with `other` beyond it."""
    r, g, b = other[0] - one[0], other[1] - one[1], other[2] - one[2]
    return (
        r,
        g,
        b,
        (r * (one[0] + other[0]) + g * (one[1] + other[1]) + b * (one[2] + other[2])) // 2,
    )


@helper
def _mean(sums: tuple[int, int, int, int]) -> tuple[int, int, int]:
    count = max(sums[3], 1)
    return int(sums[0] / count + 0.5), int(sums[1] / count + 0.5), int(sums[2] / count + 0.5)


@parallel_kernel
def _find_planes(starts: Ints1, colors: Bytes2, planes: Floats2) -> None:
    """2-means, from the mean and the colour furthest from it.

    A row holds the plane beyond which the rarer colour lies, then the other's variation.
    """
    for label in prange(len(planes)):
        start, stop = starts[label], starts[label + 1]
        whole = _sum_beyond(colors, start, stop, (0, 0, 0, -1))
        near = far = _mean(whole)
        widest = 0
        for i in range(start, stop):
            color = colors[0, i] + 0, colors[1, i] + 0, colors[2, i] + 0
            gap = (color[0] - near[0]) ** 2 + (color[1] - near[1]) ** 2 + (color[2] - near[2]) ** 2
            if gap > widest:
                widest, far = gap, color
        for _ in range(_ROUNDS):
            part = _sum_beyond(colors, start, stop, _midway(near, far))
            rest = whole[0] - part[0], whole[1] - part[1], whole[2] - part[2], whole[3] - part[3]
            if part[3] and rest[3]:
                near, far = _mean(rest), _mean(part)
        common, rare = (near, far) if 2 * part[3] < whole[3] else (far, near)
        plane = _midway(common, rare)
        for i in range(4):
            planes[label, i] = plane[i]
        planes[label, 4] = _variation(colors, start, stop, plane, common)


@parallel_kernel
def _split(labels: Labels, rgb: Rgb, planes: Floats2) -> None:
    """Label n becomes 2n, or 2n + 1 where it has its rarer colour."""
    height, width = labels.shape
    for y in prange(height):
        for x in range(width):
            label = np.uint32(labels[y, x])
            side = planes[label, 0] * rgb[y, x, 0] + planes[label, 1] * rgb[y, x, 1]
            labels[y, x] = 2 * label + (side + planes[label, 2] * rgb[y, x, 2] > planes[label, 3])


@parallel_kernel
def _bridge(labels: Labels, colors: Bytes3, stands_out: Bools1) -> None:
    """A thin slanting line touches itself only at corners, so one pixel beside each joins it."""
    height, width = labels.shape
    for first in range(2):
        for pair in prange((height - first) // 2):
            y = 2 * signed(pair) + first
            above, below = labels[y], labels[y + 1]
            for x in range(width - 1):
                left, right = above[x], above[x + 1]
                if not (left ^ right) & (left ^ below[x]) & (right ^ below[x + 1]) & 1:
                    continue
                on, off = (x, x + 1) if left & 1 else (x + 1, x)
                if stands_out[above[on] >> 1] and stands_out[below[off] >> 1]:
                    above[off] = above[on]
                    for channel in range(3):
                        colors[y, off, channel] = colors[y, on, channel]


METHOD = Method(
    "slic_kmeans",
    "SLIC superpixels, split where they hold two colours, which keeps thin things.",
    SlicKMeansParams,
    _run,
    lambda params, pixels: 2 * slic.METHOD.seconds(params, pixels),
)
