"""Windows over many series, gathered a batch at a time so that memory stays bounded."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tsext.core._gaps import carry_forward
from tsext.core._record import FloatArray, IntArray, Record
from tsext.core._scaling import Normalized, divide

_CELLS_PER_BATCH = 2**19


class Covariates(NamedTuple):
    """The scaled (time, covariate) inputs of a stretch of one series."""

    past: FloatArray
    future: FloatArray


class WindowInputs(NamedTuple):
    """The (window, time, column) inputs of a batch."""

    values: FloatArray
    past: FloatArray
    future: FloatArray


class Windows:
    """The inputs around each origin: `length` steps before it, covariates `horizon` beyond.

    Values before the start of a series are NaN. `covariates` gives those of a record between two
    rows, and each series' row of `static` follows its future covariates at every step.
    """

    def __init__(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        length: int,
        horizon: int,
        covariates: Callable[[Record, int, int], Covariates],
        static: FloatArray,
    ) -> None:
        self.length, self.horizon = length, horizon
        self._spans = [(int(rows.min()) - length, int(rows.max()) + horizon) for rows in origins]
        values, pasts, futures, starts, size = [], [], [], [], 0
        for record, rows, (start, stop) in zip(records, origins, self._spans, strict=True):
            past, future = covariates(record, start, stop)
            values.append(padded(carry_forward(record.values[:stop]), start, stop))
            pasts.append(past)
            futures.append(future)
            starts.append(rows - length - start + size)
            size += stop - start
        self._values, self._past, self._future = map(np.concatenate, (values, pasts, futures))
        self._starts, self._static = np.concatenate(starts), static
        self._series = np.repeat(np.arange(len(records)), [len(rows) for rows in origins])

    def __len__(self) -> int:
        return len(self._starts)

    def batches(self, n_paths: int = 1) -> Iterator[IntArray]:
        """All window numbers, in groups small enough to stay in the processor's cache."""
        inputs = self._values, self._past, self._future, self._static
        width = sum(array.shape[1] for array in inputs)
        size = max(1, _CELLS_PER_BATCH // (n_paths * width * (self.length + self.horizon)))
        for start in range(0, len(self), size):
            yield np.arange(start, min(start + size, len(self)))

    def inputs(self, rows: IntArray) -> WindowInputs:
        """The inputs of the windows with these numbers."""
        steps = self._steps(rows)
        future = self._future.take(steps, axis=0)
        if self._static.size:
            static = self._static[self._series[rows], None].repeat(steps.shape[1], axis=1)
            future = np.concatenate([future, static], axis=2)
        values = self._values.take(steps[:, : self.length], axis=0)
        return WindowInputs(values, self._past.take(steps, axis=0), future)

    def _steps(self, rows: IntArray) -> IntArray:
        return np.asarray(self._starts[rows, None] + np.arange(self.length + self.horizon))


class TrainingWindows(Windows):
    """Normalised windows with their targets.

    Indexing with an array of window numbers gives a dict of (batch, time, column) arrays:
    ``values``, ``past`` and ``future`` are the model's inputs, and its output times ``gain``
    should equal ``target``, which is NaN where nothing was observed. The gain expresses errors
    in each series' own `units`, so that neither large series nor flat windows dominate.
    ``level`` and ``unit`` bring the target back to the data's units. It covers the horizon and,
    for models that learn from each step, the last `overlap` steps of the window.
    """

    def __init__(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        length: int,
        horizon: int,
        covariates: Callable[[Record, int, int], Covariates],
        static: FloatArray,
        normalize: Callable[[FloatArray], Normalized],
        units: FloatArray,
        overlap: int = 0,
    ) -> None:
        super().__init__(records, origins, length, horizon, covariates, static)
        self._normalize, self._first_target = normalize, length - overlap
        self._targets = np.concatenate(
            [
                padded(record.values, *span)
                for record, span in zip(records, self._spans, strict=True)
            ]
        )
        self._units = units

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        values, past, future = self.inputs(rows)
        values, level, scale = self._normalize(values)
        target = self._targets.take(self._steps(rows)[:, self._first_target :], axis=0)
        unit = self._units[self._series[rows], None]
        # In place, since a batch of long, wide targets takes hundreds of megabytes.
        target -= level
        target *= divide(np.ones(1), unit)
        return {
            "values": values,
            "past": past[:, : self.length],
            "future": future,
            "target": target,
            "gain": divide(scale, unit),
            "level": np.broadcast_to(level, unit.shape),
            "unit": unit,
        }


def rows_between(array: FloatArray, start: int, stop: int) -> FloatArray:
    """Rows `start` to `stop`, repeating the first or last row where they lie outside the array."""
    if start >= 0 and stop <= len(array):
        return array[start:stop]
    return array.take(np.arange(start, stop), axis=0, mode="clip")


def padded(array: FloatArray, start: int, stop: int) -> FloatArray:
    """Rows `start` to `stop`, with NaN where they lie outside the array."""
    if start >= 0 and stop <= len(array):
        return array[start:stop]
    result, inside = np.full((stop - start, array.shape[1]), np.nan), array[max(start, 0) : stop]
    result[max(-start, 0) :][: len(inside)] = inside
    return result
