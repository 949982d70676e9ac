"""Using a second core while the first runs steps that do not divide."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

T = TypeVar("T")

_SIDE = ThreadPoolExecutor(1, initializer=numba.set_num_threads, initargs=(1,))


def alongside(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work` if the worker has a thread to spare. Call the result to get what it returns."""
    # Without OpenMP, numba falls back to a layer that aborts if two threads enter it.
    may_start = numba.get_num_threads() > 1 and numba.threading_layer() != "workqueue"
    return _SIDE.submit(work).result if may_start else work
