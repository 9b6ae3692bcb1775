"""One BLAS thread for all but large matrices.

OpenBLAS hands its threads tasks of microseconds, and has them spin in between. On idle cores that
gains nearly nothing, and on a busy machine each hand-over waits for a time slice. The choice
follows from the size alone, so that results don't depend on the load.
"""

import contextlib
import functools
import os
import threading
from typing import Any

# Rows times columns squared: a square of 1,024, or 100,000 rows of 100 columns.
_WORTH_THREADS = 2**30


@functools.cache
def _libraries() -> Any:
    # scipy has a copy of its own, which has to be loaded to be found.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    # These are numpy's and scipy's. A BLAS on OpenMP's threads may be torch's too.
    return ThreadpoolController().select(threading_layer="pthreads").lib_controllers


class _Threads:
    """The thread count belongs to the whole process, so the scopes of all threads are counted."""

    def __init__(self) -> None:
        self.lock, self.n_limited, self.n_large = threading.Lock(), 0, 0
        #: The caller's counts, while they are lowered.
        self.usual: list[tuple[Any, int]] | None = None

    def count(self, limited: int, large: int) -> None:
        libraries = _libraries()
        with self.lock:
            self.n_limited, self.n_large = self.n_limited + limited, self.n_large + large
            is_limited = self.n_limited > 0 and self.n_large == 0
            if is_limited and self.usual is None:
                self.usual = [(library, library.get_num_threads()) for library in libraries]
                for library, _ in self.usual:
                    library.set_num_threads(1)
            elif not is_limited and self.usual is not None:
                for library, count in self.usual:
                    library.set_num_threads(count)
                self.usual = None


_THREADS = _Threads()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_THREADS, "lock", threading.Lock()))


class _Scope(contextlib.ContextDecorator):
    def __init__(self, limited: int, large: int) -> None:
        self.limited, self.large = limited, large

    def __enter__(self) -> None:
        _THREADS.count(self.limited, self.large)

    def __exit__(self, *_: object) -> None:
        _THREADS.count(-self.limited, -self.large)


#: Decorates the methods of a task's base that run a core's work.
one_blas_thread = _Scope(1, 0)


def linear_algebra(n_rows: int, n_columns: int) -> contextlib.AbstractContextManager[None]:
    """Wrap the square or a factorisation of a matrix, so that a large one gets all BLAS threads.

    Estimators otherwise run numpy's on one.
    """
    return _Scope(0, 1) if n_rows * n_columns**2 > _WORTH_THREADS else one_blas_thread
