"""Which regions of a label map touch, and sums over each region and along each border."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segmentd.core.arrays import (
    Bytes2,
    Doubles1,
    Doubles3,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Labels,
    Mask,
)
from segmentd.core.jit import kernel, parallel_kernel, prange, signed, subroutine
from segmentd.core.maps.runs import band
from segmentd.core.maps.tables import look_up

_PARTS = 2  # Each has a whole table of sums.


@dataclass(frozen=True)
class RegionGraph:
    """A crack is the side that two pixels of different regions share."""

    labels: Labels
    count: int
    edges: Ints2  # Pairs of regions that touch, the lower first.
    cracks: Ints1  # Twice the flat index of the first pixel, plus 1 if the other lies below it.
    crack_edges: Ints1

    @classmethod
    def of(cls, labels: Labels, count: int, hidden: Mask | None = None) -> "RegionGraph":
        """Hidden pixels belong to no region."""
        known = labels if hidden is None else np.where(hidden, -1, labels)
        cracks, pairs = _find_cracks(known)
        edges, crack_edges = distinct_pairs(pairs, count)
        return cls(known, count, edges, cracks, crack_edges)

    @cached_property
    def sizes(self) -> Doubles1:
        return np.asarray(_count_pixels(self.labels, self.count))

    @cached_property
    def lengths(self) -> Doubles1:
        return np.bincount(self.crack_edges, minlength=len(self.edges)).astype(np.float64)

    def paint(self, groups: Ints1) -> tuple[Labels, int]:
        """The map in which each region has its group, numbered without gaps, and their count."""
        used, numbers = np.unique(groups, return_inverse=True)
        return look_up(numbers, self.labels), len(used)

    def crack_pixels(self) -> tuple[Ints1, Ints1]:
        """The flat indices of the two pixels at each crack."""
        first, is_below = self.cracks >> 1, self.cracks & 1
        return first, first + 1 + is_below * (self.labels.shape[1] - 1)

    def sums(self, planes: Floats3) -> Floats2:
        """Each region's sum of each channel of an (H, W, C) array."""
        sums = np.zeros((_PARTS, self.count + 1, planes.shape[2]))
        _sum_regions(self.labels, planes, sums)
        return np.asarray(sums[:, 1:].sum(0), np.float32)

    def means(self, planes: Floats3) -> Floats2:
        return np.asarray(self.sums(planes) / self.sizes.clip(1)[:, None], np.float32)

    def histograms(self, codes: Bytes2, bins: int) -> Floats2:
        """How many of each region's pixels have each code."""
        return _count_codes(self.labels, self.count, codes, bins)

    def along(self, planes: Floats3) -> Floats2:
        """Each border's mean of each channel, over the pixels on both of its sides."""
        return self._border_means(planes, as_steps=False) * np.float32(0.5)

    def across(self, planes: Floats3) -> Floats2:
        """Each border's mean step in each channel, from its first region to its second."""
        return self._border_means(planes, as_steps=True)

    def _border_means(self, planes: Floats3, as_steps: bool) -> Floats2:
        sums = np.zeros((_PARTS, len(self.edges), planes.shape[2]), np.float32)
        _sum_cracks(self.labels, self.cracks, self.crack_edges, planes, as_steps, sums)
        return np.asarray(sums.sum(0) / self.lengths.astype(np.float32)[:, None])


def pixel_places(height: int, width: int) -> Floats3:
    """Each pixel's x and y from the image's centre, as shares of its width and height."""
    places = np.empty((height, width, 2), np.float32)
    places[..., 0] = (np.arange(width) + 0.5) / width - 0.5
    places[..., 1] = (np.arange(height)[:, None] + 0.5) / height - 0.5
    return places


@kernel
def distinct_pairs(pairs: Ints2, count: int) -> tuple[Ints2, Ints1]:
    """The distinct unordered pairs, and each given pair's place among them: -1 for a loop."""
    last = np.full(count, -1, np.int32)
    edges, earlier = np.empty_like(pairs), np.empty(len(pairs), np.int32)
    places, found = np.full(len(pairs), -1, np.int32), 0
    for i in range(len(pairs)):
        low, high = min(pairs[i, 0], pairs[i, 1]), max(pairs[i, 0], pairs[i, 1])
        if low == high:
            continue
        # Lists hang on the higher number: in raster order a large region has a low one.
        edge = last[high]
        while edge >= 0 and edges[edge, 0] != low:
            edge = earlier[edge]
        if edge < 0:
            edge, found = found, found + 1
            edges[edge, 0], edges[edge, 1], earlier[edge], last[high] = low, high, last[high], edge
        places[i] = edge
    return edges[:found].copy(), places


@subroutine
def half_edges(ends: Ints1, count: int) -> tuple[Ints1, Ints1]:
    """Each node's first half-edge, and each half-edge's next, or -1.

    Half-edge h of edge h // 2 starts at node `ends[h]`, and leads to `ends[h ^ 1]`.
    """
    heads, following = np.full(count, -1, np.int32), np.empty(len(ends), np.int32)
    for half in range(len(ends)):
        following[half], heads[ends[half]] = heads[ends[half]], half
    return heads, following


@kernel
def sum_rows(rows: Floats2, groups: Ints1, count: int) -> Floats2:
    """The sum of each group's rows. Those of group -1 are left out."""
    sums = np.zeros((count, rows.shape[1]), np.float32)
    for i in range(len(rows)):
        group = groups[i]
        if group >= 0:
            for column in range(rows.shape[1]):
                sums[np.uint32(group), column] += rows[i, column]
    return sums


@kernel
def _find_cracks(labels: Labels) -> tuple[Ints1, Ints2]:
    height, width = labels.shape
    flat, most = labels.reshape(-1), 1
    for i in range(len(flat) - 1):
        most += flat[i] != flat[i + 1]
    lower = flat[width:]
    for i in range(len(lower)):
        most += flat[i] != lower[i]
    cracks, count = np.empty(most, np.int32), np.uint64(0)
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):  # Written always and counted sometimes, which needs no branch.
            label, right = row[x], row[np.uint64(min(x + 1, width - 1))]
            cracks[count] = 2 * (y * width + x)
            count += np.uint64((label != right) & (min(label, right) >= 0))
            cracks[count] = 2 * (y * width + x) + 1
            count += np.uint64((label != below[x]) & (min(label, below[x]) >= 0))
    pairs = np.empty((int(count), 2), np.int32)
    for i in range(len(pairs)):
        first = cracks[i] >> 1
        pairs[i, 0], pairs[i, 1] = flat[first], flat[first + (width if cracks[i] & 1 else 1)]
    return cracks[: len(pairs)], pairs


@kernel
def _count_pixels(labels: Labels, count: int) -> Doubles1:
    sizes = np.zeros(count + 1, np.int64)
    for label in labels.reshape(-1):
        sizes[np.uint32(label + 1)] += 1
    return sizes[1:].astype(np.float64)


@parallel_kernel
def _sum_regions(labels: Labels, planes: Floats3, sums: Doubles3) -> None:
    for part in prange(_PARTS):
        top, bottom = band(signed(part), len(labels), _PARTS)
        for y in range(top, bottom):
            for x in range(labels.shape[1]):
                row = np.uint32(labels[y, x] + 1)
                for channel in range(planes.shape[2]):
                    sums[part, row, channel] += planes[y, x, channel]


@parallel_kernel
def _sum_cracks(
    labels: Labels, cracks: Ints1, edges: Ints1, planes: Floats3, as_steps: bool, sums: Floats3
) -> None:
    flat, pixels = labels.reshape(-1), planes.reshape(-1, planes.shape[2])
    for part in prange(_PARTS):
        start, stop = band(signed(part), len(cracks), _PARTS)
        for i in range(start, stop):
            first, edge = np.uint32(cracks[i] >> 1), np.uint32(edges[i])
            second = np.uint32(first + 1 + (cracks[i] & 1) * (labels.shape[1] - 1))
            rising = np.float32(2 * (flat[first] < flat[second]) - 1)
            near, far = (-rising, rising) if as_steps else (np.float32(1), np.float32(1))
            for c in range(planes.shape[2]):
                sums[part, edge, c] += near * pixels[first, c] + far * pixels[second, c]


@kernel
def _count_codes(labels: Labels, count: int, codes: Bytes2, bins: int) -> Floats2:
    counts = np.zeros((count + 1, bins), np.int32)
    for y in range(len(labels)):
        for x in range(labels.shape[1]):
            counts[np.uint32(labels[y, x] + 1), codes[y, x]] += 1
    return counts[1:].astype(np.float32)
