"""Compiled loops and the threads that run them."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numpy as np

from tsext.core._record import IntArray
from tsext.core._sharing import share_cores

Function = TypeVar("Function", bound=Callable[..., Any])
T = TypeVar("T")

# Threads cost more than they save on fewer basic operations than this.
_WORTH_THREADS = 2e6
# Parts of about this many operations keep threads busy evenly, and answer Ctrl-C soon.
_WORK_IN_A_PART = 1e9


def compiled(function: Function) -> Function:
    """Compile with numba on first call: without the GIL, and cached if a folder is writable."""
    import numba

    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))


def in_threads(function: Callable[[IntArray], T], count: int, n_jobs: int, work: float) -> list[T]:
    """Call `function` on consecutive parts of `range(count)`, which cost `work` operations in all.

    Plain threads are safe beside torch and after a fork, which numba's own pools are not.
    """
    n_threads = worker_count(n_jobs) if work > _WORTH_THREADS else 1
    n_parts = max(1 if n_threads == 1 else 4 * n_threads, int(work / _WORK_IN_A_PART))
    parts = np.array_split(np.arange(count), min(count, n_parts))
    if n_threads == 1 or len(parts) == 1:
        return list(map(function, parts))
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, parts))


_FORK = {"has_inherited_pool": False}


def _note_inherited_pool() -> None:
    """GNU OpenMP would make numba end the child, and leave its parent waiting forever."""
    # numba raises ValueError until its pool has started.
    with contextlib.suppress(KeyError, AttributeError, ValueError):
        _FORK["has_inherited_pool"] = sys.modules["numba"].threading_layer() == "omp"


if sys.platform == "linux":
    os.register_at_fork(after_in_child=_note_inherited_pool)


@contextlib.contextmanager
def numba_pool() -> Iterator[None]:
    """Wrap another library's parallel numba code, so that it keeps to this process's threads."""
    import numba

    if _FORK["has_inherited_pool"]:
        raise RuntimeError(
            "This needs numba's OpenMP threads, which can't run in a process that was forked after "
            "its parent had used them. Start the workers with 'spawn', or through joblib."
        )
    # The pool's start resets its starter's OpenMP thread count, which torch's rounding follows.
    with ThreadPoolExecutor(1) as starter:
        starter.submit(numba.get_num_threads).result()
    before = numba.get_num_threads()
    numba.set_num_threads(n_threads := min(before, worker_count(-1)))
    share_cores(n_threads)
    try:
        yield
    finally:
        numba.set_num_threads(before)


def worker_count(n_jobs: int) -> int:
    """Resolve `n_jobs`: a negative one counts back from the cores that this process may use."""
    if n_jobs > 0:
        return n_jobs
    import joblib

    # joblib and Dask set this in their workers, so that together they fill the machine once.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, (int(limit) if limit.isdigit() else joblib.cpu_count()) + 1 + n_jobs)
