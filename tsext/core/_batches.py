"""The forecasts that one call asks for, and parts of them."""

import dataclasses
import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._panel import Origins, Panel
from tsext.core._ragged import bounds_of
from tsext.core._record import FloatArray, IntArray

Generators = Sequence[np.random.Generator]

#: Number of trailing observations hashed into each series' random seed.
SEEDING_STEPS = 256
_CELLS_PER_BATCH = 2**22


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """Forecasts of `horizon` steps, from each origin in a panel."""

    panel: Panel
    origins: Origins
    horizon: int

    def __len__(self) -> int:
        return len(self.origins.rows)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(origin, step, channel)."""
        return len(self), self.horizon, self.panel.values.shape[1]

    def at(self, series: IntArray, rows: IntArray) -> Self:
        """Forecasts from other origins, given in the order of their series."""
        numbers, counts = np.unique(series, return_counts=True)
        panel = self.panel if len(numbers) == len(self.panel) else self.panel.take(numbers)
        return type(self)(panel, Origins(rows, bounds_of(counts)), self.horizon)

    def take(self, chosen: IntArray) -> Self:
        """Some of the forecasts, by their rising numbers."""
        if len(chosen) == len(self):
            return self
        return self.at(self.origins.series[chosen], self.origins.rows[chosen])

    def groups(self, chosen: IntArray, n_copies: int) -> list[IntArray]:
        """Split forecasts' numbers, so that `n_copies` of each group take little memory."""
        size = max(1, _CELLS_PER_BATCH // (n_copies * self.horizon * self.shape[2]))
        return [chosen[start : start + size] for start in range(0, len(chosen), size)]

    def known_values(self, steps: IntArray) -> FloatArray:
        """The values at (origin, ...) steps from each origin, with a last axis of channels.

        The origin is step 0. Values from there on, and before the series' start, are NaN.
        """
        column = (-1, *[1] * (steps.ndim - 1))
        rows = self.origins.rows.reshape(column) + steps
        starts = self.panel.bounds[self.origins.series].reshape(column)
        values = self.panel.values.take(starts + rows, axis=0, mode="clip")
        values[(rows < 0) | (steps >= 0)] = np.nan
        return values

    def recent_values(self, count: int) -> FloatArray:
        """The (origin, time, channel) values before each origin: `count`, or as many as any has."""
        count = max(1, min(count, int(self.origins.rows.max())))
        return self.known_values(np.arange(-count, 0)[None])

    def generators(self, seed: int, signature: Callable[[FloatArray], NDArray[Any]]) -> Generators:
        """A generator for each origin, seeded also by a signature of the values before it."""
        return [
            np.random.default_rng(
                [
                    seed,
                    record.skipped + row,
                    zlib.crc32(signature(record.values[:row][-SEEDING_STEPS:]).tobytes()),
                ]
            )
            for record, rows in zip(self.panel, self.origins, strict=True)
            for row in rows.tolist()
        ]


#: Gives the (origin, step, channel) point forecasts of a batch.
Predictor = Callable[[Batch], FloatArray]
