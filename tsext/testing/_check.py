"""A check, bound to its drivers, that can explain its failure."""

import functools
import inspect
import traceback
from typing import Any

_MOST_LINES = 25
_STOPPED = (
    "This error stopped the check. If it stops others too, compare the shapes that your hooks\n"
    "return with their docstrings."
)


class Check(functools.partial[None]):
    """Call it to run the check. A failure carries the promise and the usual fix as notes.

    They are the first paragraph of the check's docstring, and the rest of it.
    """

    @property
    def promise(self) -> str:
        """What the check demands."""
        return (inspect.getdoc(self.func) or self.func.__name__).partition("\n\n")[0]

    @property
    def usual_fix(self) -> str:
        """What most often makes a failing core pass; empty if the check doesn't say."""
        return (inspect.getdoc(self.func) or "").partition("\n\n")[2]

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        try:
            super().__call__(*args, **kwargs)
        except Exception as error:
            for note in filter(None, (self.promise, self.usual_fix)):
                error.add_note(note)
            raise

    def explain(self, error: Exception) -> str:
        """The promise, what went wrong, the plugin's line that raised, and the usual fix."""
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
        parts = [self.promise, *lines, where.rstrip(), _STOPPED if kind else "", self.usual_fix]
        return "\n".join(filter(None, parts))
