"""The one form in which a series reaches a core."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]


class Checkpoint(NamedTuple):
    """What a stateful forecaster has made of the values before a row of a record."""

    row: int
    state: Any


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
    static : mapping
        Features of the whole series, by name: numbers, or strings for categories.
    number : int
        The series' place in the training panel, which selects a local forecaster's model.
    covariate_columns : mapping
        How an error message refers to the columns of "past" and of "future".
    weights : ndarray of shape (time, channel), optional
        Each value's weight in training.
    categories : mapping
        For each covariate that holds categories, by name, the labels that its codes stand for.
    skipped : int
        The series' steps before row 0, which were left out as beyond the core's `lookback`.
    checkpoint : Checkpoint, optional
        A state to go on from, in place of reading the rows before it.
    """

    values: FloatArray
    offset: int = 0
    times: NDArray[np.datetime64] | None = None
    past: FloatArray | None = None
    future: FloatArray | None = None
    label: str = "the series"
    columns: Sequence[Any] = ()
    static: Mapping[str, float | str] = dataclasses.field(default_factory=dict)
    number: int = 0
    covariate_columns: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    weights: FloatArray | None = None
    categories: Mapping[Any, Sequence[Any]] = dataclasses.field(default_factory=dict)
    skipped: int = 0
    checkpoint: Checkpoint | None = None

    def __len__(self) -> int:
        return len(self.values)

    def locate(self, channel: int, kind: str = "values") -> str:
        """Name a channel, or a column of "past" or "future", for an error message."""
        names = self.columns if kind == "values" else self.covariate_columns.get(kind, ())
        owner = self.label if kind == "values" else f"the {kind} covariates of {self.label}"
        return f"column {str(names[channel] if len(names) else channel)!r} of {owner}"

    def covariate_names(self, kind: str) -> list[str]:
        """The names of the columns of "past" or "future"."""
        array, names = getattr(self, kind), self.covariate_columns.get(kind, ())
        count = 0 if array is None else array.shape[1]
        return [*map(str, names)] if len(names) == count else [f"{kind}_{k}" for k in range(count)]

    def moment(self, row: int) -> str:
        """Name a step for an error message."""
        return f"row {row}" if self.times is None else str(self.times[row].astype("M8[s]"))

    def head(self, length: int) -> Self:
        """The record's first `length` steps."""
        return self.rows(0, length)

    def rows(self, start: int, stop: int | None) -> Self:
        """The record's steps from `start` up to `stop`."""
        names = "values", "times", "past", "future", "weights"
        arrays = {name: getattr(self, name) for name in names}
        cut = {name: array[start:stop] for name, array in arrays.items() if array is not None}
        return dataclasses.replace(self, offset=self.offset + start, checkpoint=None, **cut)

    def first_observed(self) -> IntArray:
        """The first row with a value in each channel; the length where there is none."""
        if len(self) and not np.isnan(self.values[0]).any():
            return np.zeros(self.values.shape[1], dtype=int)
        missing = np.isnan(self.values)
        return np.where(missing.all(axis=0), len(self), missing.argmin(axis=0))
