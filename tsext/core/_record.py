"""The one form in which a series reaches a core."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """One regularly spaced series. Its arrays may be the user's own: never write to them.

    Row 0 of every array is the same step. `times` and the covariates reach beyond `values`
    when a forecast needs them to.

    Attributes
    ----------
    values : ndarray of shape (time, channel)
        float64, with NaN for missing values.
    offset : int
        Steps from the start of training to row 0, which fixes a season's phase.
    times : ndarray of datetime64, optional
        Local wall-clock time of each step.
    past, future : ndarray of shape (time, covariate), optional
        Covariates known up to the present, and known in advance.
    label : str
        How an error message refers to the series.
    columns : sequence
        How an error message refers to the channels.
    """

    values: FloatArray
    offset: int = 0
    times: NDArray[np.datetime64] | None = None
    past: FloatArray | None = None
    future: FloatArray | None = None
    label: str = "the series"
    columns: Sequence[Any] = ()

    def __len__(self) -> int:
        return len(self.values)

    def locate(self, channel: int) -> str:
        """Name a channel for an error message."""
        column = self.columns[channel] if len(self.columns) else channel
        return f"column {str(column)!r} of {self.label}"

    def moment(self, row: int) -> str:
        """Name a step for an error message."""
        return f"row {row}" if self.times is None else str(self.times[row].astype("M8[s]"))

    def head(self, length: int) -> Self:
        """The record's first `length` steps."""
        arrays = {name: getattr(self, name) for name in ("values", "times", "past", "future")}
        cut = {name: array[:length] for name, array in arrays.items() if array is not None}
        return dataclasses.replace(self, **cut)

    def first_observed(self) -> IntArray:
        """The first row with a value in each channel; the length where there is none."""
        if len(self) and not np.isnan(self.values[0]).any():
            return np.zeros(self.values.shape[1], dtype=int)
        leading = np.logical_and.accumulate(np.isnan(self.values), axis=0)
        return np.asarray(leading.sum(axis=0))


def carry_forward(values: FloatArray, leading: float | None = None) -> FloatArray:
    """Fill each NaN of a (time, channel) array with the last value before it.

    NaN at the start becomes `leading`, or else the channel's first value. Complete input is
    returned as it is, not copied.
    """
    missing = np.isnan(values)
    if not missing.any():
        return values
    first = missing.argmin(axis=0) if leading is None else 0
    rows = np.where(missing, first, np.arange(len(values))[:, None])
    filled = np.take_along_axis(values, np.maximum.accumulate(rows, axis=0), axis=0)
    return filled if leading is None else np.where(np.isnan(filled), leading, filled)
