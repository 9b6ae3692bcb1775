"""The transformation task."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from tsext.core._base import Core
from tsext.core._blas import one_blas_thread
from tsext.core._hooks import hook
from tsext.core._record import FloatArray, Record


class Transformer(Core):
    """Base of series-to-series transformers: implement `_transform`, and `_fit` if needed.

    Each series of a panel gets a core of its own, whose `_fit` is given that one record.
    """

    task: ClassVar[str] = "transform"
    capability_words: ClassVar[Mapping[str, str]] = {
        "causal": "With default parameters, no output depends on a later value; see `is_causal`.",
        "missing_values": "Takes NaN and leaves it in place; otherwise it is refused.",
        "imputer": "Returns no NaN, and leaves observed values as they are.",
        "smoother": "Also serves as a Darts filter.",
        "invertible": "Implements `_inverse`. Without it, the inverse changes nothing.",
        "lossy": "The inverse does not restore every input.",
        "pointwise": "Each cell is mapped alone, so the times don't matter; implies ``dateless``.",
        "columnwise": "Each column is fitted and mapped alone, and is the last axis of every "
        "fitted array. The series of a panel may then come side by side in one record.",
        "needs_history": "`_inverse` reads the original values before its record.",
        "dateless": "Reads no `Record.times`, so a ``columnwise`` core may get series of different "
        "dates side by side.",
        "global": "One core is fitted on all series of a panel.",
        "components": "Implements `components`.",
    }

    @property
    def is_causal(self) -> bool:
        """Whether, with these parameters, no output depends on a later value."""
        return "causal" in self.capabilities

    @property
    def is_columnwise(self) -> bool:
        """Whether, with these parameters, no column affects another."""
        return "columnwise" in self.capabilities

    @property
    def is_seasonal(self) -> bool:
        """Whether, with these parameters, an output depends on the phase in `Record.offset`."""
        return False

    @property
    def context_length(self) -> int | None:
        """How many earlier steps affect an output; None if all do.

        If those begin with a gap, the steps back to the last value before it come too.
        """
        return 0

    @property
    def inverse_context_length(self) -> int | None:
        """How many original values before its record `_inverse` reads; None if it may read all.

        With a number, `history` may start later than the series, at its own `offset`.
        """
        return None

    @one_blas_thread
    def fit(self, records: Sequence[Record]) -> Self:
        """Learn from the training series."""
        for record in records:
            self.check_values(record)
            self.check_length(record, len(record), self.min_train_length, "to fit")
        self._fit(records)
        return self

    @one_blas_thread
    def transform(self, record: Record) -> FloatArray:
        """Map a record to an array of the same shape."""
        # A pointwise map keeps infinity in its cell, so checking the result is enough.
        if not self.capabilities >= {"pointwise", "missing_values"}:
            self.check_values(record)
        with np.errstate(all="ignore"):
            return self.check_result(record, self._transform(record), "transform")

    def inverse_transform(self, record: Record, history: Record) -> FloatArray:
        """Map transformed values back; `history` holds the original values seen so far."""
        if "invertible" not in self.capabilities:
            return record.values
        with np.errstate(all="ignore"):
            return self.check_result(record, self._inverse(record, history), "invert")

    def components(self) -> dict[str, FloatArray]:
        """The parts of the training series, by name, each in the shape of its values."""
        raise NotImplementedError(f"{type(self).__name__} must implement components.")

    @hook
    def _fit(self, records: Sequence[Record]) -> None:
        """Set the fitted attributes."""

    @hook
    def _transform(self, record: Record) -> FloatArray:
        """The record's values after the transform, in the same shape."""
        raise NotImplementedError(f"{type(self).__name__} must implement _transform.")

    @hook
    def _inverse(self, record: Record, history: Record) -> FloatArray:
        """The original values of a transformed record, which follows or overlaps `history`."""
        raise NotImplementedError(f"{type(self).__name__} must implement _inverse.")

    @hook
    def _out_of_range_advice(self, verb: str) -> str:
        """The end of the error about a value that it can't 'transform' or 'invert'."""
        return "It lies outside the range that was fitted."

    def check_result(self, record: Record, result: FloatArray, verb: str) -> FloatArray:
        """Return `result`, unless a number became NaN or infinite; `verb` names the step."""
        is_finite = np.isfinite(result)
        if is_finite.all() or not (is_lost := ~is_finite & ~np.isnan(record.values)).any():
            return result
        row, channel = np.argwhere(is_lost)[0]
        raise ValueError(
            f"{self.name()} can't {verb} the value {record.values[row, channel]:g} in "
            f"{record.locate(channel)} at {record.moment(row)}. {self._out_of_range_advice(verb)}"
        )
