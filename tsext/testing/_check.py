"""A check, bound to its drivers, that can explain its failure."""

import functools
import inspect
import traceback
from typing import Any

_MOST_LINES = 25


class Check(functools.partial[None]):
    """Call it to run the check. A failure carries the promise as a note, which pytest shows."""

    @property
    def promise(self) -> str:
        """What the check demands."""
        return inspect.getdoc(self.func) or self.func.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        try:
            super().__call__(*args, **kwargs)
        except Exception as error:
            error.add_note(self.promise)
            raise

    def explain(self, error: Exception) -> str:
        """The promise, what went wrong, and the plugin's line if the error arose in its code."""
        kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
        lines = [line for line in f"{kind}{error}".splitlines() if line.strip()]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["..."]
        package = self.args[0].core.__module__.partition(".")[0]
        own = [
            (frame, number)
            for frame, number in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] == package
        ]
        where = "".join(traceback.StackSummary.extract(own[-1:]).format())
        return "\n".join([self.promise, *lines, where]).rstrip()
