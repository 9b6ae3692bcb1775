"""The columns of all series of a panel, as runs of one array."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tsext.core import FloatArray, IntArray, Origins, Panel, Record, bounds_of


class Columns(NamedTuple):
    """Each series' first column, then each one's second, and so on.

    Attributes
    ----------
    values : ndarray
        All columns end to end. A place is an index into it.
    bounds : ndarray
        The place of each column's row 0, and the end of the last.
    starts : ndarray
        The place of each column's first observed value.
    shifts : ndarray
        What turns a column's places into steps from the start of training.
    series, channels : ndarray
        Each column's series, by its place in the training panel, and its channel.
    """

    values: FloatArray
    bounds: IntArray
    starts: IntArray
    shifts: IntArray
    series: IntArray
    channels: IntArray

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        """Lay out some series."""
        panel = Panel.of(records)
        width = panel.values.shape[1]
        bounds = bounds_of(np.tile(panel.lengths, width))
        return cls(
            # A copy, since numba compiles anew for an array that is read-only.
            panel.values.T.flatten(),
            bounds,
            bounds[:-1] + panel.first_observed.T.ravel(),
            np.tile(panel.offsets, width) - bounds[:-1],
            np.tile(panel.numbers, width),
            np.repeat(np.arange(width), len(panel)),
        )

    def observed(self, column: int) -> FloatArray:
        """A view of a column from its first observed value on."""
        return self.values[self.starts[column] : self.bounds[column + 1]]

    def reduce(self, function: np.ufunc, values: Any = None) -> Any:
        """Reduce each column, or its part of other `values`."""
        return function.reduceat(self.values if values is None else values, self.bounds[:-1])

    def repeat(self, by_column: Any) -> Any:
        """A column's entry at each of its places."""
        return np.repeat(by_column, np.diff(self.bounds))

    def places(self, origins: Origins) -> Origins:
        """For each column, the places of its series' origins."""
        width = len(self.starts) // len(origins)
        counts = np.tile(np.diff(origins.bounds), width)
        rows = np.tile(origins.rows, width)
        return Origins(np.repeat(self.bounds[:-1], counts) + rows, bounds_of(counts))

    def gaps(self, places: Origins) -> IntArray:
        """How many values are missing between each place and the last observed one before it."""
        gaps = np.zeros(len(places.rows), dtype=int)
        if (is_gap := np.isnan(self.values[places.rows - 1])).any():
            observed = np.r_[-1, np.flatnonzero(~np.isnan(self.values))]
            rows, firsts = places.rows[is_gap], self.bounds[places.series[is_gap]]
            last = observed[observed.searchsorted(rows) - 1]
            gaps[is_gap] = np.where(last >= firsts, rows - 1 - last, 0)
        return gaps
