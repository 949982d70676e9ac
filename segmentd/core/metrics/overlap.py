"""The scores that come from one contingency table."""

from dataclasses import dataclass

import numpy as np

from segmentd.core.arrays import Bools1, Doubles1, Ints3, Labels, Longs1
from segmentd.core.jit import parallel_kernel, prange

_MAX_DENSE_CELLS = 1 << 22
_BANDS = 2


@dataclass(frozen=True)
class Overlaps:
    """Truth region `regions[c]` and segment `segments[c]` share `counts[c]` pixels, never 0."""

    regions: Longs1
    segments: Longs1
    counts: Doubles1

    @classmethod
    def of(
        cls, truth: Labels, regions: int, labels: Labels, segments: int, ignored: int | None = None
    ) -> "Overlaps":
        if regions * segments <= _MAX_DENSE_CELLS:
            tables = np.zeros((_BANDS, regions, segments), np.int32)
            _count(truth, labels, tables)
            table = tables.sum(axis=0, dtype=np.int32).ravel()
            cells = np.flatnonzero(table != 0)
            counts = table[cells]
        else:
            cells, counts = np.unique(truth * np.int64(segments) + labels, return_counts=True)
        rows, columns = np.divmod(cells, segments)
        kept = rows != (-1 if ignored is None else ignored)
        return cls(rows[kept], columns[kept], counts[kept].astype(np.float64))

    def scores(self) -> dict[str, float | None]:
        counts, total = self.counts, self.counts.sum()
        region_sizes = np.bincount(self.regions, counts)
        segment_sizes = np.bincount(self.segments, counts)
        region, segment = region_sizes[self.regions], segment_sizes[self.segments]
        asa = _largest(self.segments, counts).sum() / total
        best_ious = _largest(self.regions, counts / (region + segment - counts))
        # Ordered pairs of pixels that lie together in one map and apart in the other.
        disagreements = (counts * (region + segment - 2 * counts)).sum()
        return {
            "asa": asa,
            "cue": 1 - asa,
            "undersegmentation_error": np.minimum(counts, segment - counts).sum() / total,
            "pri": 1 - disagreements / (total * (total - 1)) if total > 1 else None,
            "vi": (counts * np.log2(region * segment / counts**2)).sum() / total,
            "covering": (region_sizes * best_ious).sum() / total,
        }

    def accuracies(self, is_object: Bools1, segments: int) -> Doubles1:
        """The pixel accuracy of each segment, taken alone as the object."""
        inside = is_object[self.regions]
        gains = np.bincount(self.segments, np.where(inside, self.counts, -self.counts), segments)
        exists = np.bincount(self.segments, minlength=segments) > 0
        return np.asarray(exists * (gains + self.counts[~inside].sum()) / self.counts.sum())

    def object_scores(self, is_object: Bools1, called_object: Bools1) -> dict[str, float | None]:
        kinds = 2 * is_object[self.regions] + called_object[self.segments]
        rejected, false, missed, found = np.bincount(kinds, self.counts, 4)
        return {
            "accuracy": (found + rejected) / self.counts.sum(),
            "iou": ratio(found, found + false + missed),
            "dice": ratio(2 * found, 2 * found + false + missed),
            "precision": ratio(found, found + false),
            "recall": ratio(found, found + missed),
        }


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _largest(groups: Longs1, values: Doubles1) -> Doubles1:
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, values)
    return largest


@parallel_kernel
def _count(truth: Labels, labels: Labels, tables: Ints3) -> None:
    height, width = labels.shape
    for band in prange(_BANDS):
        for y in range(band * height // _BANDS, (band + 1) * height // _BANDS):
            for x in range(width):
                tables[band, np.uint32(truth[y, x]), np.uint32(labels[y, x])] += 1
