"""The transformation task."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._base import Core
from tsext.core._record import FloatArray, Record


class Transformer(Core):
    """Base of series-to-series transformers: implement `_transform`, and `_fit` if needed.

    Each series of a panel gets a core of its own, whose `_fit` is given that one record. The
    words for `capabilities` are:

    - ``causal``: with default parameters, no output depends on a later value; see `is_causal`.
    - ``missing_values``: takes NaN and leaves it in place; otherwise it is refused.
    - ``imputer``: returns no NaN, and leaves observed values as they are.
    - ``smoother``: also serves as a Darts filter.
    - ``invertible``: implements `_inverse`. Without it, the inverse changes nothing.
    - ``lossy``: the inverse does not restore every input.
    - ``pointwise``: each cell is mapped alone, so the times don't matter.
    - ``columnwise``: each column is fitted and mapped alone, and is the last axis of every
      fitted array. The series of a panel may then come side by side in one record.
    - ``needs_history``: `_inverse` reads the original values before its record.
    - ``global``: one core is fitted on all series of a panel.
    """

    task: ClassVar[str] = "transform"

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return "causal" in self.capabilities

    @property
    def is_columnwise(self) -> bool:
        """Whether, with these parameters, no column affects another."""
        return "columnwise" in self.capabilities

    @property
    def context_length(self) -> int | None:
        """How many earlier steps affect an output; None if all do."""
        return 0

    def fit(self, records: Sequence[Record]) -> Self:
        """Learn from the training series."""
        for record in records:
            self._check_values(record)
            self._check_length(record, len(record), self.min_train_length, "to fit")
        self._fit(records)
        return self

    def transform(self, record: Record) -> FloatArray:
        """Map a record to an array of the same shape."""
        # A pointwise map carries infinity through to the check of its result.
        if not self.capabilities >= {"pointwise", "missing_values"}:
            self._check_values(record)
        with np.errstate(all="ignore"):
            return self._checked(record, self._transform(record), "transform")

    def inverse_transform(self, record: Record, history: Record) -> FloatArray:
        """Map transformed values back; `history` holds the original values seen so far."""
        if "invertible" not in self.capabilities:
            return record.values
        with np.errstate(all="ignore"):
            return self._checked(record, self._inverse(record, history), "invert")

    def _fit(self, records: Sequence[Record]) -> None:
        """Set the fitted attributes."""

    def _transform(self, record: Record) -> FloatArray:
        raise NotImplementedError(f"{type(self).__name__} must implement _transform.")

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        raise NotImplementedError(f"{type(self).__name__} must implement _inverse.")

    def _remedy(self, verb: str) -> str:
        """What to do about a value that it can't 'transform' or 'invert'."""
        return "It lies outside the range that was fitted."

    def _checked(self, record: Record, result: FloatArray, verb: str) -> FloatArray:
        """Refuse a result in which a number became NaN or infinite."""
        if not (is_finite := np.isfinite(result)).all():
            for row, channel in np.argwhere(~is_finite & ~np.isnan(record.values))[:1]:
                raise ValueError(
                    f"{self.name()} can't {verb} the value {record.values[row, channel]:g} in "
                    f"{record.locate(channel)} at {record.moment(row)}. {self._remedy(verb)}"
                )
        return result
