"""Compiled kernels, and the threads that run them block by block. No result depends on the number of threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

BLOCK = 12_288
"""Rows per block: enough to hide the cost of a Python call, and few enough to stay in the processor's cache."""


class _OptionalCache(FunctionCache):
    """numba's cache of one kernel, except that a damaged file or a full disk only costs a compilation.

    numba has no public way to ask for that, so pyproject.toml allows only versions on which the tests of this pass.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # numba's own method loads the whole compiler, which takes 0.2 s
        try:
            compiled = self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that compile at once may give one file's name to the code for different types.
        return compiled if compiled and compiled.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            with suppress(OSError):  # the index is written first, and must not point to some older kernel's code
                Path(self._cache_file._index_path).unlink()


def kernel(function: F) -> F:
    """Compile a function on first use and cache it on disk if that can be done.

    A kernel may call only kernels in its own file, because numba's cache misses edits to any other.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # no folder can be written to
        compiled._cache = _OptionalCache(function)
    return compiled


_most_threads = ContextVar("most_threads", default=numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Return this process's pool: one inherited through a fork has no threads left."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "kernels")  # type: ignore[attr-defined]


def map_threads(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Return `work(item)` for each item, in order. This thread shares them with others, `NUMBA_NUM_THREADS` in all."""
    results = list(items)
    waiting = iter(range(len(results)))

    def work_off() -> None:
        try:
            for number in waiting:
                results[number] = work(results[number])
        finally:
            list(waiting)  # after an error, this leaves nothing for the other threads

    others = min(_most_threads.get(), len(results)) - 1
    futures = [_threads(os.getpid()).submit(work_off) for _ in range(others)]
    try:
        work_off()
    finally:
        for future in futures:
            if not future.cancel():  # one that has not begun may be queued behind the caller
                future.result()
    return results


def map_blocks(work: Callable[[slice], T], rows: int, block: int = BLOCK) -> list[T]:
    """Call `work` on consecutive slices of `rows` rows, in threads, and return its results in order.

    The slices do not depend on the number of threads, so neither does a sum of the results. There is always one
    slice, even for no rows.
    """
    if rows <= block:
        return [work(slice(0, rows))]
    return map_threads(work, (slice(start, min(start + block, rows)) for start in range(0, rows, block)))


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep `map_threads` in the calling thread, for a time when other processes are using the other cores."""
    token = _most_threads.set(1)
    try:
        yield
    finally:
        _most_threads.reset(token)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Return a context in which NumPy and SciPy multiply and factorise matrices in the calling thread alone.

    With more threads, the last bits of a product would depend on their number.
    """
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
