"""Hiding other libraries' warnings, safely in threads."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterator
from typing import Any


class _Silence:
    """Python has one list of filters, so blocks that overlap in threads share one change to it."""

    def __init__(self) -> None:
        self.lock, self.depth, self.undo = threading.Lock(), 0, contextlib.ExitStack()

    def enter(self) -> None:
        with self.lock:
            self.depth += 1
            if self.depth == 1:
                before, show = warnings.filters[:], warnings.showwarning
                self.undo.enter_context(warnings.catch_warnings(action="ignore"))
                # A library in another thread may save these two, and put them back later.
                changed: Any = warnings.filters
                self.undo.callback(changed.__setitem__, slice(None), before)
                # statsmodels turns its warnings on when it is first imported.
                warnings.showwarning = lambda *a, **k: None if self.depth else show(*a, **k)

    def leave(self) -> None:
        with self.lock:
            self.depth -= 1
            if not self.depth:
                self.undo.close()


_SILENCE = _Silence()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_SILENCE, "lock", threading.Lock()))


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Hide all warnings in the block. Unlike `catch_warnings`, it may overlap itself in threads."""
    _SILENCE.enter()
    try:
        yield
    finally:
        _SILENCE.leave()
