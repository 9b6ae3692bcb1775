"""The components and samples of Darts' series that a transformer works on."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries

from tsext.adapters.columns import column_order, reorder
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray
from tsext.darts import _series
from tsext.darts._private import with_values


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """The components of some series that are to be transformed, in the order of training."""

    series: Sequence[TimeSeries]
    columns: Sequence[str]
    mask: Any

    def rows(self, keys: pd.Index | None) -> Rows:
        """The rows of each series' first sample."""
        arrays = [self._values(one)[..., 0] for one in self.series]
        return _series.rows_of(self.series, arrays, self.columns, keys)

    def samples(self, rows: Rows) -> tuple[IntArray, Rows]:
        """Each sample as a series of its own, and the number of the series that it belongs to."""
        owners = np.arange(len(rows)).repeat([one.n_samples for one in self.series])
        if len(owners) == len(rows):
            return owners, rows
        arrays = [
            np.moveaxis(self._values(one), 2, 0).reshape(-1, len(self.columns))
            for one in self.series
        ]
        return owners, rows.take(owners).with_values(
            np.concatenate(arrays, dtype=float), self.columns
        )

    def series_with(self, values: FloatArray) -> list[TimeSeries]:
        """The series with other values, given as those of `samples` are."""
        results, start = [], 0
        for one in self.series:
            samples = one.all_values(copy=False)
            length, _, count = samples.shape
            own = values[start : (start := start + length * count)].reshape(count, length, -1)
            own = own.transpose(1, 2, 0)
            if (chosen := self._chosen(one)) is None:
                own = own.astype(samples.dtype, copy=np.may_share_memory(own, samples))
            else:
                own, part = samples.copy(), own
                own[:, chosen] = part
            results.append(with_values(one, own))
        return results

    def _values(self, series: TimeSeries) -> FloatArray:
        samples, chosen = series.all_values(copy=False), self._chosen(series)
        return np.asarray(samples if chosen is None else samples[:, chosen])

    def _chosen(self, series: TimeSeries) -> IntArray | None:
        """The components to take, by name if the names are those of training; None for all."""
        if self.mask is None and series.width == len(self.columns) == 1:
            return None
        if self.mask is not None and len(self.mask) != series.width:
            raise ValueError(
                f"The mask is for {len(self.mask)} components, but a series has {series.width}."
            )
        places = np.arange(series.width) if self.mask is None else np.flatnonzero(self.mask)
        names = series.components[places].tolist()
        if len(names) != len(self.columns) or set(names) == set(self.columns):
            places = reorder(places, column_order(names, self.columns, "the series"))
        return None if np.array_equal(places, np.arange(series.width)) else places
