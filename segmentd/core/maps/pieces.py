"""Connected pieces of a label map (4-neighbourhood), held as horizontal runs."""

from dataclasses import dataclass
from typing import SupportsInt

import numpy as np

from segmentd.core.arrays import Bools1, Bytes2, Floats2, Ints1, Ints2, Labels, Longs2, Mask, Rgb
from segmentd.core.jit import helper, kernel, parallel_kernel, prange
from segmentd.core.maps.runs import BANDS, Runs, band

_HIDDEN = -2
_FAR = 2**62


@dataclass(frozen=True)
class Pieces:
    """Pieces are numbered in the raster order of their first pixels."""

    runs: Runs  # Labelled with piece numbers.
    sizes: Ints1
    labels: Ints1

    @classmethod
    def of(cls, labels: Labels, hidden: Mask | None = None) -> "Pieces":
        """Hidden pixels make pieces of their own, which neither absorb nor are absorbed."""
        runs = Runs.of(labels if hidden is None else np.where(hidden, _HIDDEN, labels))
        of_run = np.empty_like(runs.ends)
        count = _connect(runs.row_starts, runs.ends, runs.labels, of_run)
        sizes, piece_labels = np.zeros(count, np.int32), np.empty(count, np.int32)
        _measure(runs.row_starts, runs.ends, runs.labels, of_run, sizes, piece_labels)
        return cls(Runs(runs.row_starts, runs.ends, of_run), sizes, piece_labels)

    @property
    def hidden(self) -> Bools1:
        return np.equal(self.labels, _HIDDEN)

    def hosts(self, keep: Bools1, rgb: Rgb, enough: int = 2**31, unlike: int = 0) -> Ints1:
        """For each piece, the kept piece that absorbs it; an island without one picks its own.

        Borůvka's rounds: each group without a kept piece joins the neighbour nearest in colour.
        A group of `enough` pixels is kept too, if it differs from all its neighbours by `unlike`
        levels, summed over red, green and blue.
        """
        runs, colors = self.runs, np.zeros((len(keep), 3), np.float32)
        _mean_colors(runs.row_starts, runs.ends, runs.labels, self.sizes, rgb, colors)
        rounded = colors.round(out=colors).astype(np.uint8)
        del colors
        contacts, spans = runs.contacts(keep.astype(np.uint8) + 2 * self.hidden.view(np.uint8))
        return _absorb(contacts, spans, keep.copy(), rounded, self.sizes.copy(), enough, unlike)

    def paint_numbered(self, hosts: Ints1, out: Labels) -> int:
        """Number the visible hosts from 0, paint each piece as its host, and return the count."""
        is_host = (hosts == np.arange(len(hosts), dtype=np.int32)) & ~self.hidden
        numbers = np.cumsum(is_host, dtype=np.int32) - 1
        self.runs.paint(numbers[hosts], out)
        return int(numbers[-1]) + 1

    def as_map(self) -> Labels:
        """Each pixel's piece, hidden or not."""
        out = np.empty((len(self.runs.row_starts) - 1, self.runs.ends[-1]), np.int32)
        self.runs.paint(np.arange(len(self.sizes), dtype=np.int32), out)
        return out

    def paint_each(self, out: Labels) -> int:
        return self.paint_numbered(np.arange(len(self.sizes), dtype=np.int32), out)


def largest_of_each(groups: Ints1, sizes: Ints1) -> Bools1:
    groups = groups - groups.min()
    ranks = sizes.astype(np.int64) << 32 | np.arange(len(sizes))
    best = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(best, groups, ranks)
    return np.asarray(ranks == best[groups])


@helper
def root(parents: Ints1, node: SupportsInt) -> int:
    at = np.uint32(int(node))
    while np.uint32(parents[at]) != at:
        parents[at] = parents[np.uint32(parents[at])]
        at = np.uint32(parents[at])
    return int(at)


@helper
def _join_rows(row_starts: Ints1, ends: Ints1, labels: Ints1, y: int, parents: Ints1) -> None:
    above, run, stop = np.uint64(row_starts[y - 1]), np.uint64(row_starts[y]), row_starts[y + 1]
    while run < stop:
        if labels[above] == labels[run]:
            first, second = root(parents, above), root(parents, run)
            parents[max(first, second)] = min(first, second)
        end_above, end = ends[above], ends[run]
        above, run = above + np.uint64(end_above <= end), run + np.uint64(end <= end_above)


@parallel_kernel
def _connect(row_starts: Ints1, ends: Ints1, labels: Ints1, parents: Ints1) -> int:
    height = len(row_starts) - 1
    for task in prange(BANDS):
        top, bottom = band(task, height, BANDS)
        for run in range(row_starts[top], row_starts[bottom]):
            parents[run] = run
        for y in range(top + 1, bottom):
            _join_rows(row_starts, ends, labels, y, parents)
    for seam in range(BANDS):
        top, _ = band(seam, height, BANDS)
        if top:
            _join_rows(row_starts, ends, labels, top, parents)
    count = 0
    for run in range(len(parents)):  # A parent precedes its child, so it is numbered already.
        is_root = parents[run] == run
        parents[run] = count if is_root else parents[parents[run]]
        count += is_root
    return count


@kernel
def _measure(
    row_starts: Ints1, ends: Ints1, labels: Ints1, of_run: Ints1, sizes: Ints1, piece_labels: Ints1
) -> None:
    for y in range(len(row_starts) - 1):
        start = 0
        for run in range(row_starts[y], row_starts[y + 1]):
            sizes[of_run[run]] += ends[run] - start
            piece_labels[of_run[run]] = labels[run]
            start = ends[run]


@kernel
def _mean_colors(
    row_starts: Ints1, ends: Ints1, of_run: Ints1, sizes: Ints1, rgb: Rgb, colors: Floats2
) -> None:
    for y in range(len(row_starts) - 1):
        start = 0
        for run in range(row_starts[y], row_starts[y + 1]):
            piece, middle = of_run[run], (start + ends[run]) >> 1  # It stands for its run.
            share = np.float32(ends[run] - start) / np.float32(sizes[piece])
            for channel in range(3):
                colors[piece, channel] += share * rgb[y, middle, channel]
            start = ends[run]


@kernel
def _absorb(
    contacts: Ints2,
    spans: Longs2,
    keep: Bools1,
    colors: Bytes2,
    sizes: Ints1,
    enough: int,
    unlike: int,
) -> Ints1:
    parents = np.arange(len(keep), dtype=np.int32)
    # The colour gap stands above the neighbour's number, so one minimum finds both.
    nearest = np.full(len(keep), _FAR, np.int64)
    while (spans[:, 1] > spans[:, 0]).any():
        for start, stop in spans:
            for i in range(np.uint64(start), np.uint64(stop)):
                first, second, gap = (
                    np.uint32(contacts[i, 0]),
                    np.uint32(contacts[i, 1]),
                    np.int64(0),
                )
                for channel in range(3):
                    gap += abs(np.int64(colors[first, channel]) - np.int64(colors[second, channel]))
                nearest[first] = min(nearest[first], gap << 32 | second)
                nearest[second] = min(nearest[second], gap << 32 | first)
        for piece in range(len(keep)):
            if parents[piece] == piece and not keep[piece] and nearest[piece] < _FAR:
                keep[piece] = sizes[piece] >= enough and nearest[piece] >> 32 >= unlike
                if not keep[piece]:
                    parents[piece] = root(parents, np.int32(nearest[piece]))
                nearest[piece] = _FAR
        for piece in range(len(keep)):
            host = parents[piece] = root(parents, piece)
            size, sizes[piece] = sizes[piece], 0
            sizes[host] += size
        for span in spans:
            count = np.uint64(span[0])
            for i in range(count, np.uint64(span[1])):
                one, other = parents[contacts[i, 0]], parents[contacts[i, 1]]
                contacts[count, 0], contacts[count, 1] = one, other
                count += np.uint64((one != other) & ~(keep[one] & keep[other]))
            span[1] = count
    return parents
