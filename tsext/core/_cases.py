"""Many series as whole cases, to be classified, embedded or compared."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tsext.core._gaps import interpolate
from tsext.core._record import FloatArray, IntArray, Record


@dataclasses.dataclass(frozen=True, eq=False)
class Cases:
    """Series of any lengths, end to end in one array. Indexing gives a `Record`.

    Attributes
    ----------
    values : ndarray of shape (total length, channel)
        float64, C-contiguous, and possibly the user's own: never write to it.
    bounds : ndarray of shape (number of cases + 1,)
        The row at which each case starts, and the end of the last.
    columns : sequence
        How an error message refers to the channels.
    weights : ndarray of shape (number of cases,), optional
        How much each case counts in training; None if all count alike.
    """

    values: FloatArray
    bounds: IntArray
    columns: Sequence[Any] = ()
    weights: FloatArray | None = None

    @classmethod
    def of(cls, series: Sequence[FloatArray] | FloatArray, columns: Sequence[Any] = ()) -> Self:
        """Pack (time, channel) arrays, or one (case, time, channel) array."""
        if not len(series):
            raise ValueError("At least one series is needed, but got none.")
        if isinstance(series, np.ndarray):
            values, bounds = (
                series.reshape(-1, series.shape[2]),
                np.arange(len(series) + 1) * series.shape[1],
            )
        elif len(widths := {one.shape[1] for one in series}) > 1:
            raise ValueError(f"All series need the same columns, but they have {sorted(widths)}.")
        else:
            values, bounds = np.concatenate(series), np.cumsum([0, *map(len, series)])
        return cls(np.ascontiguousarray(values, dtype=float), bounds, columns)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> Record:
        values = self.values[self.bounds[number] : self.bounds[number + 1]]
        return Record(values, label=f"series {number}", columns=self.columns)

    def __iter__(self) -> Iterator[Record]:
        return map(self.__getitem__, range(len(self)))

    @functools.cached_property
    def lengths(self) -> IntArray:
        """The number of steps in each case."""
        return np.diff(self.bounds)

    @property
    def n_channels(self) -> int:
        """The number of channels."""
        return int(self.values.shape[1])

    @property
    def usual_length(self) -> int:
        """A length to resample to: one that few cases exceed."""
        return int(np.sort(self.lengths)[int(0.9 * (len(self) - 1) + 0.5)])

    def with_values(self, values: FloatArray) -> Self:
        """The same cases with other values."""
        return dataclasses.replace(self, values=values)

    def with_weights(self, weights: ArrayLike | None) -> Self:
        """The same cases with other weights."""
        return dataclasses.replace(
            self, weights=None if weights is None else np.asarray(weights, dtype=float)
        )

    def take(self, numbers: IntArray) -> Self:
        """Some of the cases."""
        lengths = self.lengths[numbers]
        bounds = np.r_[0, np.cumsum(lengths)]
        rows = np.arange(bounds[-1]) + np.repeat(self.bounds[numbers] - bounds[:-1], lengths)
        weights = None if self.weights is None else self.weights[numbers]
        return dataclasses.replace(self, values=self.values[rows], bounds=bounds, weights=weights)

    def resampled(self, length: int) -> FloatArray:
        """A (case, length, channel) array, with other lengths stretched by straight lines."""
        if (self.lengths == length).all():
            return self.values.reshape(len(self), length, -1)
        places = np.arange(length) * (self.lengths[:, None] - 1) / max(length - 1, 1)
        before, share = self.bounds[:-1, None] + places.astype(int), (places % 1)[..., None]
        start = self.values[before]
        return np.asarray(start + share * (self.values[before + (share[..., 0] > 0)] - start))

    def padded(self, length: int, fill: float = 0.0) -> FloatArray:
        """A (case, length, channel) array, with longer cases cut and `fill` after shorter ones."""
        steps = np.arange(length)
        rows = np.minimum(self.bounds[:-1, None] + steps, len(self.values) - 1)
        return np.where((steps < self.lengths[:, None])[..., None], self.values[rows], fill)

    def as_array(self, length: int, *, with_padded: bool) -> FloatArray:
        """The resampled cases and, as further channels, the padded ones, which show duration."""
        resampled = self.resampled(length)
        return np.dstack([resampled, self.padded(length)]) if with_padded else resampled

    def cleaned(self, name: str, *, fill: bool, fallback: FloatArray | None = None) -> Self:
        """Drop NaN padding at the ends of cases, and with `fill` bridge the gaps within.

        A channel with no value in a case becomes `fallback`, if that is given.
        """
        if np.isfinite(self.values).all() and self.lengths.all():
            return self
        series = []
        for record in self:
            values = record.values
            if np.isinf(values).any():
                row, channel = np.argwhere(np.isinf(values))[0]
                raise ValueError(
                    f"{name} got an infinite value in {record.locate(channel)} at row {row}. "
                    "Replace it with a number or with NaN."
                )
            if not len(observed := np.flatnonzero(~np.isnan(values).all(axis=1))):
                raise ValueError(f"{name} got no values in {record.label}. Leave it out.")
            values = values[: observed[-1] + 1]
            if fill and np.isnan((values := interpolate(values))[0]).any():
                if fallback is None:
                    where = record.locate(int(np.isnan(values[0]).argmax()))
                    raise ValueError(f"{name} got no values in {where}. Fill it, or leave it out.")
                values = np.where(np.isnan(values), fallback, values)
            series.append(values)
        return self.of(series, self.columns).with_weights(self.weights)
