"""From a label map to a table and back. NumPy would first copy the labels to 64 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentd.core.arrays import Ints1, Longs1, Longs2
from segmentd.core.jit import parallel_kernel, prange, signed
from segmentd.core.maps.runs import band, bands_for

_BLOCK = 16


def count_each(labels: NDArray[np.int32], count: int) -> Longs1:
    """How many of the labels, which lie below `count`, have each value."""
    tallies = np.zeros((bands_for(labels.size, count), count), np.int64)
    _count(labels.reshape(-1), tallies)
    return np.asarray(tallies.sum(axis=0))


def look_up(table: NDArray[Any], labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """`table[labels]`. A label beyond the table gets its last entry, and so does -1."""
    out = np.empty(labels.shape, np.int32)
    _look_up(np.ascontiguousarray(table, np.int32), labels.reshape(-1), out.reshape(-1))
    return out


@parallel_kernel
def _count(labels: Ints1, tallies: Longs2) -> None:
    for task in prange(len(tallies)):
        start, stop = band(signed(task), len(labels), len(tallies))
        tally, whole = tallies[task], stop - (stop - start) % _BLOCK
        for first in range(start, whole, _BLOCK):
            label, differs = labels[first], False
            for i in range(_BLOCK):
                differs |= labels[np.uint64(first + i)] != label
            for i in range(_BLOCK * differs):
                tally[np.uint32(labels[np.uint64(first + i)])] += 1
            tally[np.uint32(label)] += _BLOCK * (not differs)
        for i in range(whole, stop):
            tally[labels[i]] += 1


@parallel_kernel
def _look_up(table: Ints1, labels: Ints1, out: Ints1) -> None:
    last = np.uint32(len(table) - 1)
    for i in prange(len(labels)):
        out[i] = table[min(np.uint32(labels[i]), last)]
