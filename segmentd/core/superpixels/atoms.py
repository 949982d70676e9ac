"""Small groups that stand in for their pixels, so that costly methods see only thousands."""

from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Doubles1, Doubles2, Ints1, Ints2, Labels, Shorts2
from segmentd.core.clusters import clustering
from segmentd.core.clusters.points import Points
from segmentd.core.jit import parallel_kernel, prange
from segmentd.core.maps.region_graph import RegionGraph
from segmentd.core.maps.tables import count_each, look_up
from segmentd.core.picture import Picture
from segmentd.core.superpixels.slic import slic

FEW_PIXELS = 4096  # Up to here each pixel is an atom, and results are exact.
BINS = 256


def count_superpixels(pixels: int, wanted: int) -> int:
    return pixels if pixels <= max(FEW_PIXELS, wanted) else wanted


@dataclass(frozen=True)
class Atoms:
    of_pixel: Ints1  # For each visible pixel.
    sizes: Doubles1
    means: Doubles2  # In the space of the points.

    @classmethod
    def of(cls, points: Points, groups: Ints1, count: int) -> "Atoms":
        sizes = count_each(groups, count).astype(np.float64)
        sums = np.zeros((len(points.scales), len(sizes)))
        _add_up(points.values, groups, sums)
        return cls(
            groups, sizes, np.ascontiguousarray((sums / np.maximum(sizes, 1)).T * points.scales)
        )

    @classmethod
    def bins(
        cls, points: Points, rng: np.random.Generator, exact_up_to: int = FEW_PIXELS
    ) -> "Atoms":
        """Pixels that are alike, wherever they lie."""
        if points.count <= exact_up_to:
            return cls._of_each(points)
        groups = clustering.quantize(points, BINS, rng)
        return cls.of(points, groups, groups.max() + 1)

    @classmethod
    def superpixels(cls, points: Points, picture: Picture, count: int) -> "Atoms":
        """Pixels that are alike and connected."""
        if count_superpixels(points.count, count) == points.count:
            return cls._of_each(points)
        labels, count = slic(picture, count, compactness=10, iterations=6)
        return cls.of(points, picture.visible(labels), count)

    @classmethod
    def _of_each(cls, points: Points) -> "Atoms":
        return cls.of(points, np.arange(points.count, dtype=np.int32), points.count)

    def spreads(self) -> Doubles1:
        """The standard deviation along each axis."""
        centred = self.means - np.average(self.means, 0, self.sizes)
        return np.asarray(np.sqrt(np.average(centred**2, 0, self.sizes)))

    def all_pairs(self) -> tuple[Ints2, Doubles1]:
        """Every pair of atoms, and how many pairs of pixels each stands for."""
        edges = np.column_stack(np.triu_indices(len(self.sizes), 1)).astype(np.int32)
        return edges, self.sizes[edges].prod(1)

    def borders(self, picture: Picture) -> tuple[Ints2, Doubles1]:
        """The pairs of atoms that touch, and the length of each pair's border in pixel edges."""
        graph = RegionGraph.of(picture.spread(self.of_pixel), len(self.sizes), picture.hidden)
        return graph.edges, graph.lengths

    def label(self, groups: Ints1, picture: Picture) -> tuple[Labels, int]:
        """The map in which each atom has its group, numbered without gaps, and their count."""
        used, numbers = np.unique(groups, return_inverse=True)
        return picture.spread(look_up(numbers, self.of_pixel)), len(used)


@parallel_kernel
def _add_up(values: Shorts2, groups: Ints1, sums: Doubles2) -> None:
    for axis in prange(len(sums)):
        total = 0
        for i in range(len(groups)):  # A run adds up in a register, and is stored once.
            total += values[axis, i]
            if i + 1 == len(groups) or groups[i + 1] != groups[i]:
                sums[axis, groups[i]] += total
                total = 0
