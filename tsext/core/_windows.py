"""Windows over many series, gathered a batch at a time so that memory stays bounded."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tsext.core._gaps import carry_forward
from tsext.core._panel import Origins, Panel
from tsext.core._ragged import bounds_of, last_observed, ranges
from tsext.core._record import FloatArray, IntArray
from tsext.core._scaling import Normalized, divide
from tsext.core._traits import is_intermittent

_CELLS_PER_BATCH = 2**19


class Covariates(NamedTuple):
    """The scaled (row, covariate) inputs of some `Stretches`."""

    past: FloatArray
    future: FloatArray


class Stretches(NamedTuple):
    """For each series of a panel, the rows from a start up to a stop; they may lie outside it."""

    starts: IntArray
    stops: IntArray

    def rows(self, bounds: IntArray) -> IntArray:
        """Their places among series that lie end to end; outside a series, its nearest row."""
        lengths = self.stops - self.starts
        rows = ranges(bounds[:-1] + self.starts, lengths)
        if (self.starts < 0).any():
            np.maximum(rows, bounds[:-1].repeat(lengths), out=rows)
        if (self.stops > np.diff(bounds)).any():
            np.minimum(rows, bounds[1:].repeat(lengths) - 1, out=rows)
        return rows

    def padded(self, values: FloatArray, bounds: IntArray) -> FloatArray:
        """Their rows of series that lie end to end, with NaN outside a series."""
        lengths = np.diff(bounds)
        if not self.starts.any() and np.array_equal(self.stops, lengths):
            return values
        taken, places = values.take(self.rows(bounds), axis=0), bounds_of(self.stops - self.starts)
        after = (self.stops - lengths).clip(0)
        taken[ranges(places[:-1], (-self.starts).clip(0))] = np.nan
        taken[ranges(places[1:] - after, after)] = np.nan
        return taken

    def filled(self, values: FloatArray, bounds: IntArray, leading: FloatArray) -> FloatArray:
        """Their rows, with each gap filled by the series' last value, or else by `leading`."""
        taken = values.take(self.rows(bounds), axis=0)
        if not np.isnan(taken).any():
            return taken
        firsts = last_observed(values, bounds[:-1] + self.starts.clip(0), bounds[:-1])
        carried = values[firsts, np.arange(values.shape[1])]
        taken[bounds_of(self.stops - self.starts)[:-1]] = np.where(firsts < 0, leading, carried)
        return np.ascontiguousarray(carry_forward(taken))


class WindowInputs(NamedTuple):
    """The (window, time, column) inputs of a batch."""

    values: FloatArray
    past: FloatArray
    future: FloatArray


class Windows:
    """The inputs around each origin: `length` steps before it, covariates `horizon` beyond.

    Values before the start of a series are NaN. `covariates` gives those of the windows' stretches,
    and each series' row of `static` follows its future covariates at every step. The values, but
    not the covariates, start `n_earlier` steps before that.
    """

    def __init__(
        self,
        panel: Panel,
        origins: Origins,
        length: int,
        horizon: int,
        covariates: Callable[[Panel, Stretches], Covariates],
        static: FloatArray,
        n_earlier: int = 0,
    ) -> None:
        self.length, self.horizon, self._n_earlier = length, horizon, n_earlier
        self._stretches = stretches = Stretches(
            origins.first - length - n_earlier, origins.last + horizon
        )
        places = bounds_of(stretches.stops - stretches.starts)[:-1]
        self._past, self._future = covariates(panel, stretches)
        self._values = self._targets = stretches.padded(panel.values, panel.bounds)
        if np.isnan(panel.values).any():
            rows = panel.bounds[:-1, None] + panel.first_observed
            leading = np.take_along_axis(panel.values, rows.clip(0, len(panel.values) - 1), 0)
            self._values = stretches.filled(panel.values, panel.bounds, leading)
            self._values[ranges(places, (-stretches.starts).clip(0))] = np.nan
        self._origins, self._shifts, self._static = (
            origins,
            places + n_earlier - origins.first,
            static,
        )

    def __len__(self) -> int:
        return len(self._origins.rows)

    @property
    def cells_per_window(self) -> int:
        """The size of one window's inputs."""
        inputs = self._values, self._past, self._future, self._static
        width = sum(array.shape[1] for array in inputs)
        return int(width * (self.length + self.horizon) + self._n_earlier * self._values.shape[1])

    def batches(
        self, n_paths: int = 1, rows: IntArray | None = None, fewest: int = 1
    ) -> Iterator[IntArray]:
        """Window numbers, by default all, in groups that fit the cache, or else of `fewest`."""
        rows = np.arange(len(self)) if rows is None else rows
        size = max(fewest, _CELLS_PER_BATCH // (n_paths * self.cells_per_window))
        for start in range(0, len(rows), size):
            yield rows[start : start + size]

    def progress(self, rows: IntArray) -> FloatArray:
        """How far along its series' windows each of these is, from 0 to below 1."""
        series, bounds = self._locate(rows)[0], self._origins.bounds
        return (rows - bounds[series]) / (bounds[series + 1] - bounds[series])

    def inputs(self, rows: IntArray) -> WindowInputs:
        """The inputs of the windows with these numbers."""
        return self._inputs(*self._locate(rows))

    def _locate(self, rows: IntArray) -> tuple[IntArray, IntArray]:
        """Each window's series, and its first row in the packed stretches."""
        series = self._origins.bounds.searchsorted(rows, side="right") - 1
        return series, self._origins.rows[rows] + self._shifts[series]

    def _inputs(self, series: IntArray, starts: IntArray) -> WindowInputs:
        reach = self.length + self.horizon
        future = _gather(self._future, starts, reach)
        if self._static.size:
            static = self._static[series, None].repeat(reach, axis=1)
            future = np.concatenate([future, static], axis=2)
        values = _gather(self._values, starts - self._n_earlier, self._n_earlier + self.length)
        return WindowInputs(values, _gather(self._past, starts, reach), future)


class TrainingWindows(Windows):
    """Normalised windows with their targets.

    Indexing with an array of window numbers gives a dict of (batch, time, column) arrays:
    ``values``, ``past`` and ``future`` are the model's inputs, and its output times ``gain``
    should equal ``target``, which is NaN where nothing was observed. The gain expresses errors
    in each series' own `units`, so that neither large series nor flat windows dominate.
    ``level`` and ``unit`` bring the target back to the data's units. It covers the horizon and,
    for models that learn from each step, the last `overlap` steps of the window.
    ``is_intermittent`` marks the channels whose forecast should be a mean. ``weight`` is there if
    the targets have weights.
    """

    def __init__(
        self,
        panel: Panel,
        origins: Origins,
        length: int,
        horizon: int,
        covariates: Callable[[Panel, Stretches], Covariates],
        static: FloatArray,
        normalize: Callable[[FloatArray], Normalized],
        units: FloatArray,
        overlap: int = 0,
        n_earlier: int = 0,
    ) -> None:
        super().__init__(panel, origins, length, horizon, covariates, static, n_earlier)
        self._normalize, self._overlap, self._units = normalize, overlap, units
        self._is_intermittent, self._weights = is_intermittent(panel), None
        if panel.weights is not None:
            weights = np.broadcast_to(
                divide(panel.weights, np.nanmean(panel.weights, keepdims=True)), panel.values.shape
            )
            self._weights = np.nan_to_num(self._stretches.padded(weights, panel.bounds))

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        series, starts = self._locate(rows)
        values, past, future = self._inputs(series, starts)
        values, level, scale = self._normalize(values)
        first = starts + self.length - self._overlap
        target = _gather(self._targets, first, self._overlap + self.horizon)
        unit = self._units[series, None]
        # In place, since a batch of long, wide targets takes hundreds of megabytes.
        target -= level
        target *= divide(np.ones(1), unit)
        batch: dict[str, Any] = {
            "values": values,
            "past": past[:, : self.length],
            "future": future,
            "target": target,
            "gain": divide(scale, unit),
            "level": np.broadcast_to(level, unit.shape),
            "unit": unit,
            "is_intermittent": self._is_intermittent[series, None],
        }
        if self._weights is not None:
            batch["weight"] = _gather(self._weights, first, target.shape[1])
        return batch

    def unbroken_series(self) -> FloatArray | None:
        """The (time, channel) values in their `units`, if these are all windows of one series.

        It is None if there are more series, gaps, padding or weights.
        """
        values = self._targets[self._n_earlier :]
        is_whole = (
            len(self._units) == 1 and len(values) == len(self) + self.length + self.horizon - 1
        )
        if not is_whole or self._weights is not None or np.isnan(values).any():
            return None
        return divide(values - values[0], self._units)


def _gather(array: FloatArray, starts: IntArray, length: int) -> FloatArray:
    """A (window, time, column) copy of the `length` rows from each start."""
    # Indexing a strided view copies whole windows, several times quicker than row by row.
    shape = len(array) - length + 1, length, array.shape[1]
    view = np.lib.stride_tricks.as_strided(array, shape, (array.strides[0], *array.strides))
    return np.ascontiguousarray(view[starts])
