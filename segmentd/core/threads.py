"""Spreading library calls and serial kernels over the worker's threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")

_BAND_PIXELS = 1 << 18  # Few enough for a band's temporaries to stay in cache.


def map_in_threads(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` may not call a parallel kernel."""
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(numba.get_num_threads()) as pool:
        return list(pool.map(function, items))


def bands(shape: tuple[int, ...], least_rows: int = 1) -> list[slice]:
    step = max(_BAND_PIXELS // shape[1], least_rows, 1)
    return [slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step)]


def widened(rows: slice, reach: int) -> tuple[slice, slice]:
    """These rows with `reach` more on each side, and where they lie among those."""
    top = max(rows.start - reach, 0)
    return slice(top, rows.stop + reach), slice(rows.start - top, rows.stop - top)


def in_bands(
    function: Callable[[Any], Any], image: NDArray[Any], reach: int = 0, dtype: Any = None
) -> NDArray[Any]:
    """`function(image)`, if a row of that depends only on the rows within `reach` of it."""
    if len(parts := bands(image.shape, 8 * reach)) == 1:
        return np.asarray(function(image), dtype)
    row = function(image[:1])
    out = np.empty((len(image), *row.shape[1:]), dtype or row.dtype)

    def fill(rows: slice) -> None:
        around, own = widened(rows, reach)
        out[rows] = function(image[around])[own]

    map_in_threads(fill, parts)
    return out
