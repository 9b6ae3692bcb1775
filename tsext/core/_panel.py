"""Many series, and the rows that their forecasts start from, as whole arrays."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._ragged import bounds_of, last_observed, ranges
from tsext.core._record import Checkpoint, FloatArray, IntArray, Record


@dataclasses.dataclass(frozen=True, eq=False)
class Panel(Sequence[Record]):
    """The series that a forecaster is given, end to end in one array.

    It is a sequence of `Record`, each made when it is first asked for. A core that reads the
    arrays instead handles all series at once, which is far quicker on thousands of them.

    Attributes
    ----------
    values : ndarray of shape (total length, channel)
        float64, and possibly the user's own: never write to it.
    bounds : ndarray of shape (number of series + 1,)
        The row at which each series starts, and the end of the last.
    make_record : callable
        Makes the record of a series, by its number.
    make_times : callable
        Makes `times`.
    numbers, offsets : ndarray of shape (number of series,)
        Each series' `Record.number` and `Record.offset`.
    past, future : ndarray of shape (total length + lead * number of series, covariate), optional
        The covariates, from the rows in `covariate_bounds`.
    lead : int
        The rows by which each series' covariates reach beyond its values.
    weights : ndarray of shape (total length, channel), optional
        Each value's weight in training.
    static : mapping
        For each static feature, an array with a number or a string for each series.
    checkpoints : sequence, optional
        Each series' `Record.checkpoint`, if any has one.
    """

    values: FloatArray
    bounds: IntArray
    make_record: Callable[[int], Record]
    make_times: Callable[[], NDArray[np.datetime64] | None]
    numbers: IntArray
    offsets: IntArray
    past: FloatArray | None = None
    future: FloatArray | None = None
    lead: int = 0
    weights: FloatArray | None = None
    static: Mapping[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    checkpoints: Sequence[Checkpoint | None] | None = None

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Panel":
        """Pack some records; a panel is returned as it is."""
        if isinstance(records, Panel):
            return records
        records, lengths = list(records), np.array([len(record) for record in records])
        arrays = {
            name: [getattr(record, name) for record in records]
            for name in ("times", "past", "future")
            if all(getattr(record, name) is not None for record in records)
        }
        lead = int(max([0, *(np.max([*map(len, one)] - lengths) for one in arrays.values())]))

        def packed(name: str) -> Any:
            return _joined(arrays[name], lengths + lead) if name in arrays else None

        weights = [record.weights for record in records]
        checkpoints = [record.checkpoint for record in records]
        return Panel(
            _joined([record.values for record in records], lengths),
            bounds_of(lengths),
            records.__getitem__,
            lambda: packed("times"),
            np.array([record.number for record in records]),
            np.array([record.offset for record in records]),
            packed("past"),
            packed("future"),
            lead,
            None if weights[0] is None else _joined(weights, lengths),
            {
                name: np.array([record.static.get(name) for record in records], dtype=object)
                for name in records[0].static
            },
            checkpoints if any(checkpoints) else None,
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[one] for one in range(len(self))[number]]
        number = range(len(self))[number]
        if number not in self._records:
            self._records[number] = self.make_record(number)
        return self._records[number]

    def __iter__(self) -> Iterator[Record]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        # `make_record` may hold far more than these series.
        return Panel.of, (list(self),)

    @functools.cached_property
    def lengths(self) -> IntArray:
        """The number of steps in each series."""
        return np.diff(self.bounds)

    @functools.cached_property
    def covariate_bounds(self) -> IntArray:
        """The row of `past` and `future` at which each series starts, and the end of the last."""
        return self.bounds + self.lead * np.arange(len(self.bounds))

    @functools.cached_property
    def times(self) -> NDArray[np.datetime64] | None:
        """The local time of each row of the covariates, if the series have timestamps."""
        return self.make_times()

    @functools.cached_property
    def first_observed(self) -> IntArray:
        """The (series, channel) first row with a value; the length where there is none."""
        firsts = np.zeros((len(self), self.values.shape[1]), dtype=np.int64)
        late = np.flatnonzero(np.isnan(self.values[self.bounds[:-1]]).any(axis=1))
        if len(late):
            lengths = self.lengths[late]
            steps = ranges(np.zeros_like(late), lengths)
            is_missing = np.isnan(self.values[ranges(self.bounds[late], lengths)])
            candidates = np.where(is_missing, np.repeat(lengths, lengths)[:, None], steps[:, None])
            firsts[late] = np.minimum.reduceat(candidates, bounds_of(lengths)[:-1])
        return firsts

    def heads(self, lengths: IntArray) -> Self:
        """Each series' first `lengths` steps, with covariates that reach no further."""
        if not self.lead and np.array_equal(lengths, self.lengths):
            return self
        rows = ranges(self.bounds[:-1], lengths)
        covariate_rows = ranges(self.covariate_bounds[:-1], lengths) if self.lead else rows
        return self._select(
            rows,
            covariate_rows,
            lengths,
            lambda one: self[one].head(lengths[one]),
            lead=0,
            checkpoints=None,
        )

    def take(self, numbers: IntArray) -> Self:
        """Some of the series."""
        lengths = self.lengths[numbers]
        rows = ranges(self.bounds[numbers], lengths)
        covariate_rows = ranges(self.covariate_bounds[numbers], lengths + self.lead)
        return self._select(
            rows,
            covariate_rows,
            lengths,
            lambda one: self[numbers[one]],
            numbers=self.numbers[numbers],
            offsets=self.offsets[numbers],
            checkpoints=self.checkpoints and [self.checkpoints[one] for one in numbers],
            static={name: column[numbers] for name, column in self.static.items()},
        )

    def last_observed(self, series: IntArray, rows: IntArray, period: int = 1) -> FloatArray:
        """The values at some rows, with a last axis of channels.

        A missing value is replaced by the latest one a whole number of periods before it, and is
        NaN if there is none. `series` and `rows` broadcast against each other.
        """
        starts = self.bounds[series]
        places = last_observed(self.values, starts + rows, starts, period)
        found = self.values[places, np.arange(self.values.shape[1])]
        return np.where(places < 0, np.nan, found)

    def _select(
        self,
        rows: IntArray,
        covariate_rows: IntArray,
        lengths: IntArray,
        make_record: Callable[[int], Record],
        **changes: Any,
    ) -> Self:
        return dataclasses.replace(
            self,
            values=self.values[rows],
            bounds=bounds_of(lengths),
            make_record=make_record,
            make_times=lambda: None if self.times is None else self.times[covariate_rows],
            past=None if self.past is None else self.past[covariate_rows],
            future=None if self.future is None else self.future[covariate_rows],
            weights=None if self.weights is None else self.weights[rows],
            **changes,
        )

    @functools.cached_property
    def _records(self) -> dict[int, Record]:
        return {}


@dataclasses.dataclass(frozen=True, eq=False)
class Origins(Sequence[IntArray]):
    """For each series of a panel, the rising rows at which its forecasts start; at least one.

    Attributes
    ----------
    rows : ndarray of shape (number of origins,)
        All series' rows, one series after another.
    bounds : ndarray of shape (number of series + 1,)
        Where each series' rows start in `rows`, and the end of the last.
    """

    rows: IntArray
    bounds: IntArray

    @classmethod
    def of(cls, origins: Sequence[IntArray]) -> "Origins":
        """Pack an array for each series; packed origins are returned as they are."""
        if isinstance(origins, Origins):
            return origins
        return Origins(np.concatenate(origins), bounds_of(np.array([*map(len, origins)])))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[one] for one in range(len(self))[number]]
        number = range(len(self))[number]
        return self.rows[self.bounds[number] : self.bounds[number + 1]]

    @functools.cached_property
    def series(self) -> IntArray:
        """The number of each origin's series."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    @functools.cached_property
    def first(self) -> IntArray:
        """Each series' earliest origin."""
        return np.minimum.reduceat(self.rows, self.bounds[:-1])

    @functools.cached_property
    def last(self) -> IntArray:
        """Each series' latest origin."""
        return np.maximum.reduceat(self.rows, self.bounds[:-1])


def _joined(arrays: Sequence[Any], lengths: IntArray) -> Any:
    """The arrays end to end, each with its last row repeated up to its length."""
    parts = [
        array if len(array) == length else array.take(np.arange(length), axis=0, mode="clip")
        for array, length in zip(arrays, lengths.tolist(), strict=True)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
