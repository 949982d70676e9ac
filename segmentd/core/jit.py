"""Numba kernels that compile once for each version of their source, and load on first use."""

import fcntl
import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding
from numba.core.caching import UserProvidedCacheLocator

if TYPE_CHECKING:
    prange, signed = range, int
else:
    from numba import prange
    from numpy import int64 as signed  # A `prange` index is unsigned, and would mix into floats.

__all__ = [
    "KERNELS",
    "Kernel",
    "Loading",
    "helper",
    "kernel",
    "parallel_kernel",
    "prange",
    "signed",
    "subroutine",
]

P = ParamSpec("P")
R = TypeVar("R")

KERNELS: list["Kernel[..., Any]"] = []
_ONE_AT_A_TIME = threading.Lock()  # Loading sets numba's cache folder, and stops the job's clock.
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_INTERNAL = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class Loading:
    """What the host process may decide about loading kernels."""

    cache_dir: Path = platformdirs.user_cache_path("segmentd")
    guard: Callable[[], AbstractContextManager[object]] = nullcontext


class Kernel(Generic[P, R]):
    """A compiled function whose one signature comes from its annotations."""

    def __init__(self, function: Callable[P, R], *, parallel: bool) -> None:
        self._function = cast(FunctionType, function)
        self._parallel = parallel
        self._dispatcher: Callable[P, R] | None = None
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        KERNELS.append(self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._dispatcher is None:
            self.load()
        assert self._dispatcher is not None
        return self._dispatcher(*args, **kwargs)

    @cached_property
    def fingerprint(self) -> str:
        # Numba's own key misses edits to helpers in other files, and would run stale code.
        parts = sorted(set(_ingredients(self._function)))
        return hashlib.sha256(repr((_toolchain(), parts)).encode()).hexdigest()[:16]

    @property
    def folder(self) -> Path:
        return Loading.cache_dir / f"{self.name}-{self.fingerprint}"

    @property
    def is_compiled(self) -> bool:
        return (self.folder / "compiled").exists()

    def load(self, *, wait: bool = True) -> bool:
        """Load or compile. Without `wait`, give up if another process is doing so."""
        if self._dispatcher is not None:
            return True
        self.folder.mkdir(parents=True, exist_ok=True)
        with _ONE_AT_A_TIME, Loading.guard(), (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                return False
            self._dispatcher = self._dispatcher or self._build()
            (self.folder / "compiled").touch()
        return True

    def _build(self) -> Callable[P, R]:
        vars(numba.config).update(
            CACHE_DIR=str(self.folder), CACHE_LOCATOR_CLASSES=f"{__name__}.FolderLocator"
        )
        parameters = inspect.signature(self._function).parameters.values()
        signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
        # Only explicit `prange` loops run in parallel, so no sum depends on the thread count.
        implicit = ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "fusion")
        parallel = self._parallel and dict.fromkeys(implicit, False)
        compiler = numba.njit(
            [signature], cache=True, nogil=True, error_model="numpy", parallel=parallel
        )
        return cast(Callable[P, R], compiler(self._function))


class FolderLocator(UserProvidedCacheLocator):
    """Ignores where the package is installed, so that identical installs share compiled code."""

    def get_cache_path(self) -> str:
        return str(vars(numba.config)["CACHE_DIR"])


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function, parallel=False)


def parallel_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function, parallel=True)


def subroutine(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call."""
    return cast(Callable[P, R], numba.njit(**_INTERNAL)(function))


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """An inlined `subroutine` that cannot allocate, which spares all reference counting."""
    return cast(Callable[P, R], numba.njit(**_INTERNAL, _nrt=False, forceinline=True)(function))


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    dtype, ndim, readonly = annotation.__metadata__[0]
    return numba.types.Array(getattr(numba.types, dtype), ndim, "C", readonly=readonly)


def _ingredients(function: FunctionType) -> Iterator[str]:
    """Yield the source files and constants that end up in a function's machine code."""
    yield _source(function.__code__.co_filename)
    yield function.__module__  # Numba imports it by name when it loads the code.
    yield repr(function.__annotations__)
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if hasattr(value, "py_func"):
            yield from _ingredients(cast(Any, value).py_func)
        elif isinstance(value, ModuleType) and value.__name__.startswith("segmentd."):
            yield _source(inspect.getfile(value))
        elif isinstance(value, int | float | tuple):
            yield f"{name}={value}"


@cache
def _source(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _toolchain() -> tuple[str, ...]:
    cpu = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return sys.implementation.cache_tag, numba.__version__, _source(__file__), *cpu
