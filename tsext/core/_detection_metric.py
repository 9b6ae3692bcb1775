"""The detection-metric task."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core._base import Core
from tsext.core._hooks import hook
from tsext.core._record import FloatArray, IntArray

Flags = NDArray[np.bool_]

_LONGEST_RUN_OF_CHANGES = 10


def runs(flags: Flags) -> tuple[IntArray, IntArray]:
    """The start and the end, which is excluded, of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


class DetectionMetric(Core):
    """Base of the metrics of anomalies and change points: implement `_score`."""

    task: ClassVar[str] = "detection_metric"
    capability_words: ClassVar[Mapping[str, str]] = {
        "scores": "The prediction is a score for each step, not a flag.",
        "change_points": "A flag marks the first step of a segment.",
        "needs_length": "Unflagged steps at the end of the series matter.",
        "lower_is_better": "An error rather than a score.",
    }
    #: The function's name in Darts, where the snake case of the class would not split it.
    function_name: ClassVar[str | None] = None

    @classmethod
    def public_name(cls, host: str) -> str:
        return (cls.function_name or cls._snake_name()) if host == "darts" else cls.name()

    def score(self, truth: FloatArray, predicted: FloatArray) -> float:
        """The metric of two arrays of one length."""
        flags = self._flags(truth, "The true labels")
        if "scores" not in self.capabilities:
            return float(self._score(flags, self._flags(predicted, "The predictions")))
        if not np.isfinite(predicted).all():
            row = np.isfinite(predicted).argmin()
            raise ValueError(
                f"{self.name()} needs finite scores, but row {row} has {predicted[row]}."
            )
        return float(self._score(flags, predicted))

    @hook
    def _score(self, truth: Flags, predicted: NDArray[Any]) -> float:
        """The metric of the true flags and the predicted flags or scores, one for each step."""
        raise NotImplementedError(f"{type(self).__name__} must implement _score.")

    def _flags(self, values: FloatArray, what: str) -> Flags:
        if (is_other := (values != 0) & (values != 1)).any():
            row = is_other.argmax()
            raise ValueError(
                f"{what} must be 0 or 1 for {self.name()}, but row {row} has {values[row]:g}. "
                "Apply a threshold to scores, or use a metric of scores such as VUSPR."
            )
        flags = np.asarray(values == 1)
        if "change_points" in self.capabilities:
            starts, stops = runs(flags)
            if (is_long := stops - starts > _LONGEST_RUN_OF_CHANGES).any():
                start = starts[is_long.argmax()]
                raise ValueError(
                    f"{what} look like segment labels: they stay 1 from row {start} on. "
                    f"{self.name()} needs a 1 only where a segment starts."
                )
        return flags
