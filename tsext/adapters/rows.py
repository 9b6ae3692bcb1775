"""The one form that a host's series and panels are read into."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from tsext.adapters.clock import Clock
from tsext.core import FloatArray, IntArray, bounds_of, ranges

_UNITS = ("s", "ms", "us", "ns")


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """The rows of some series, one series after another, not yet placed in time.

    Attributes
    ----------
    values : ndarray of shape (row, column)
        float64, and possibly the user's own.
    bounds : ndarray of shape (number of series + 1,)
        The row at which each series starts, and the end of the last.
    indexes : sequence of pandas.Index
        Each series' times or, with `codes`, one index of all the times that occur.
    columns : sequence
        The names of the columns.
    keys : pandas.Index, optional
        Each series' name or number; None for a lone series.
    codes : ndarray of shape (row,), optional
        Each row's place in the one index.
    is_array : bool
        Whether the rows came without times, so that their index only counts them.
    role : str
        What an error message calls one of the series.
    """

    values: FloatArray
    bounds: IntArray
    indexes: Sequence[pd.Index]
    columns: Sequence[Any] = ()
    keys: pd.Index | None = None
    codes: IntArray | None = None
    is_array: bool = False
    role: str = "series"

    @classmethod
    def of(
        cls, index: pd.Index, values: FloatArray, columns: Sequence[Any] = (), role: str = "series"
    ) -> Self:
        """The rows of a lone series."""
        return cls(values, np.array([0, len(values)]), [index], columns, role=role)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @functools.cached_property
    def lengths(self) -> IntArray:
        """The number of rows in each series."""
        return self.bounds[1:] - self.bounds[:-1]

    @functools.cached_property
    def clock(self) -> Clock:
        """The clock that reads all their times."""
        if len(self.indexes) == 1:
            return Clock.of(self.indexes[0])
        by_type = {index.dtype: index for index in self.indexes}
        first, *others = map(Clock.of, by_type.values())
        for other in others:
            if not first.can_read(other):
                raise ValueError(
                    f"Some of the {self.role} have {first}, and others {other}. Give them all "
                    "one kind of index."
                )
            first = max(first, other, key=lambda one: one.unit and _UNITS.index(one.unit))
        return first

    @functools.cached_property
    def freqs(self) -> list[Any] | None:
        """The spacing that each series' index declares, if all do."""
        if self.codes is not None:
            return None
        freqs = [*map(declared_step, self.indexes)]
        return None if any(freq is None for freq in freqs) else freqs

    @property
    def is_named(self) -> bool:
        """Whether the series have keys other than numbers."""
        return self.keys is not None and self.keys.dtype.kind not in "iu"

    def label(self, number: int) -> str:
        """How an error message refers to a series."""
        return label_of(self.keys, number, self.role)

    def times(self, clock: Clock) -> IntArray:
        """The time of each row."""
        times = [clock.numbers(index) for index in self.indexes]
        joined = times[0] if len(times) == 1 else np.concatenate(times)
        return joined if self.codes is None else joined[self.codes]

    def spans(self, clock: Clock) -> tuple[IntArray, IntArray]:
        """Each series' first and last time."""
        if self.codes is not None:
            times = clock.numbers(self.indexes[0])
            return times[self.codes[self.bounds[:-1]]], times[self.codes[self.bounds[1:] - 1]]
        if clock not in self._spans:
            is_counted = clock.kind == "integers"
            times_of = (index if is_counted else clock.numbers(index) for index in self.indexes)
            self._spans[clock] = np.array([(one[0], one[-1]) for one in times_of], dtype=np.int64)
        first, last = self._spans[clock].T.copy()
        return first, last

    @functools.cached_property
    def _spans(self) -> dict[Clock, IntArray]:
        return {}

    def with_values(self, values: FloatArray, columns: Sequence[Any]) -> Self:
        """The same rows with other columns."""
        return dataclasses.replace(self, values=values, columns=columns)

    def take(self, numbers: IntArray) -> Self:
        """Some of the series; a number may be repeated."""
        if np.array_equal(numbers, np.arange(len(self))):
            return self
        rows = ranges(self.bounds[numbers], self.lengths[numbers])
        is_coded = self.codes is not None
        return dataclasses.replace(
            self,
            values=self.values[rows],
            bounds=bounds_of(self.lengths[numbers]),
            indexes=self.indexes if is_coded else [self.indexes[one] for one in numbers.tolist()],
            keys=None if self.keys is None else self.keys[numbers],
            codes=None if self.codes is None else self.codes[rows],
        )

    def counted(self) -> Self:
        """The same rows, each series' numbered from 0."""
        codes = ranges(np.zeros_like(self.lengths), self.lengths)
        return dataclasses.replace(self, indexes=[pd.RangeIndex(self.lengths.max())], codes=codes)


def declared_step(index: pd.Index) -> Any:
    """The spacing that an index promises, or None. That of periods does not rule out gaps."""
    if isinstance(index, pd.RangeIndex):
        return index.step
    return None if isinstance(index, pd.PeriodIndex) else getattr(index, "freq", None)


def label_of(keys: pd.Index | None, number: int, role: str = "series") -> str:
    """How an error message refers to the series with one of some keys."""
    if keys is None:
        return f"the {role}"
    return f"{role} {_without_numpy(keys[number])!r}"


def _without_numpy(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_without_numpy, key))
    return key.item() if isinstance(key, np.generic) else key
