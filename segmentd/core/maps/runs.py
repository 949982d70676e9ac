"""A label map as horizontal runs, so that later work follows the boundaries, not the area."""

from dataclasses import dataclass

import numpy as np

from segmentd.core import simd
from segmentd.core.arrays import Bytes1, Ints1, Ints2, Labels, Longs1, Longs2
from segmentd.core.jit import helper, parallel_kernel, prange

BANDS = 8  # Fixed, so that results do not depend on the number of threads.
_MEMORY = 1024  # Slots in the table of recent contacts, which drops most repeats.


@dataclass(frozen=True)
class Runs:
    """Row y holds the runs `row_starts[y]:row_starts[y + 1]`; each stops before its `ends` x."""

    row_starts: Ints1
    ends: Ints1
    labels: Ints1

    @classmethod
    def of(cls, labels: Labels) -> "Runs":
        row_starts = row_starts_of(labels)
        ends, run_labels = np.empty(row_starts[-1], np.int32), np.empty(row_starts[-1], np.int32)
        _fill_runs(labels, row_starts, ends, run_labels)
        return cls(row_starts, ends, run_labels)

    @property
    def starts(self) -> Ints1:
        starts = np.roll(self.ends, 1)
        starts[self.row_starts[:-1]] = 0
        return starts

    def contacts(self, reluctance: Bytes1) -> tuple[Ints2, Longs2]:
        """Pairs of labels that touch and whose reluctances sum to less than 2, with some repeats.

        Only the (start, stop) ranges in the second array are filled; the rest takes no memory.
        """
        pairs, spans = np.empty(3 * len(self.ends), np.int64), np.empty((BANDS, 2), np.int64)
        _find_contacts(self.row_starts, self.ends, self.labels, reluctance, pairs, spans)
        return pairs.view(np.int32).reshape(-1, 2), spans

    def paint(self, values: Ints1, out: Labels) -> None:
        """Fill each run with its label's entry in `values`."""
        _paint(self.row_starts, self.ends, self.labels, values, out)


def row_starts_of(labels: Labels) -> Ints1:
    row_starts = np.zeros(len(labels) + 1, np.int32)
    _count_runs(labels, row_starts[1:])
    return np.cumsum(row_starts, out=row_starts)


def bands_for(pixels: int, labels: int) -> int:
    """How many bands can each have a table of the labels, without outweighing the pixels."""
    return BANDS if labels * BANDS < pixels // 16 else 1


@helper
def band(index: int, length: int, bands: int) -> tuple[int, int]:
    return index * length // bands, (index + 1) * length // bands


@parallel_kernel
def _count_runs(labels: Labels, counts: Ints1) -> None:
    for y in prange(len(labels)):
        row, changes = labels[y], 0
        for x in range(len(row) - 1):
            changes += row[x] != row[x + 1]
        counts[y] = changes + 1


@parallel_kernel
def _fill_runs(labels: Labels, row_starts: Ints1, ends: Ints1, run_labels: Ints1) -> None:
    for y in prange(len(labels)):
        row, run = labels[y], np.uint64(row_starts[y])
        for x in range(len(row) - 1):  # Branch-free: a run's slot is overwritten until it ends.
            ends[run] = x + 1
            run += np.uint64(row[x] != row[x + 1])
        ends[run] = len(row)
        for each in range(row_starts[y], row_starts[y + 1]):
            run_labels[each] = row[ends[each] - 1]


@helper
def _note(first: int, second: int, shy: Bytes1, seen: Longs1, contacts: Longs1, count: int) -> int:
    # Written always and counted sometimes, because a branch here is unpredictable.
    low, high = np.uint64(min(first, second)), np.uint64(max(first, second))
    pair, slot = np.int64(low << 32 | high), (low * np.uint64(31) + high) % np.uint64(_MEMORY)
    is_news = (low != high) & (shy[low] + shy[high] < 2) & (seen[slot] != pair)
    contacts[np.uint64(count)] = seen[slot] = pair
    return count + int(is_news)


@parallel_kernel
def _find_contacts(
    row_starts: Ints1, ends: Ints1, labels: Ints1, shy: Bytes1, contacts: Longs1, spans: Longs2
) -> None:
    for task in prange(BANDS):
        top, bottom = band(task, len(row_starts) - 1, BANDS)
        seen = np.zeros(_MEMORY, np.int64)
        # A row makes fewer contacts than twice its own runs plus those of the row above.
        count = spans[task, 0] = 2 * np.int64(row_starts[top]) + row_starts[max(top - 1, 0)]
        for y in range(top, bottom):
            run, stop = np.uint64(row_starts[y]), row_starts[y + 1]
            for right in range(row_starts[y] + 1, stop):
                count = _note(labels[right - 1], labels[right], shy, seen, contacts, count)
            above = np.uint64(row_starts[max(y - 1, 0)])
            while y > 0 and run < stop:
                count = _note(labels[above], labels[run], shy, seen, contacts, count)
                end_above, end = ends[above], ends[run]
                above, run = above + np.uint64(end_above <= end), run + np.uint64(end <= end_above)
        spans[task, 1] = count


@parallel_kernel
def _paint(row_starts: Ints1, ends: Ints1, labels: Ints1, values: Ints1, out: Labels) -> None:
    for y in prange(len(out)):
        start = 0
        for run in range(row_starts[y], row_starts[y + 1]):
            value, end = values[labels[run]], ends[run]
            if end + simd.LANES <= out.shape[1]:  # The next run paints over the excess.
                for x in range(start, end, simd.LANES):
                    simd.fill(out, (y, x), value)
            else:
                for x in range(start, end):
                    out[y, x] = value
            start = end
