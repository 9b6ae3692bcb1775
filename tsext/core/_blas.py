"""Factorising small matrices on one thread.

LAPACK hands its threads a tiny task for each column, and on a busy machine each hand-over waits for
a time slice. The choice follows from the size alone, so that results don't depend on the load.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

# Rows times columns squared: a square of 512, or 10,000 rows of 115 columns.
_WORTH_THREADS = 2**27
# The thread count belongs to the whole process, so threads take turns with it.
_LOCK = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_LOCK=threading.RLock()))


@functools.cache
def _libraries() -> Any:
    # scipy has a copy of its own, which has to be loaded to be found.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def factorizing(n_rows: int, n_columns: int) -> Iterator[None]:
    """Wrap `eigh`, `qr`, `svd` or `lstsq` of a matrix; a small one then gets a single thread."""
    if n_rows * n_columns**2 > _WORTH_THREADS:
        yield
        return
    libraries = _libraries()
    with _LOCK, libraries.limit(limits=1):
        yield
