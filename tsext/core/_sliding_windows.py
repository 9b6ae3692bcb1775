"""Every window of some series, without copying them all."""

from collections.abc import Iterator, Sequence

import numpy as np

from tsext.core._record import FloatArray, IntArray

_CELLS_PER_BATCH, _CELLS_PER_GROUP = 2**19, 2**16


def groups_of_one_length(series: Sequence[FloatArray]) -> Iterator[list[int]]:
    """The numbers of some (time, channel) series, in groups small enough to copy."""
    lengths = np.array([*map(len, series)])
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length).tolist()
        size = max(_CELLS_PER_GROUP // series[alike[0]].size, 1)
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


class SlidingWindows:
    """Every window of some (time, channel) series, gathered on demand."""

    def __init__(self, series: Sequence[FloatArray], length: int) -> None:
        self._values, self._steps = np.concatenate(series), np.arange(length)
        ends = np.cumsum([len(values) for values in series])
        self._starts = np.concatenate(
            [
                np.arange(end - len(one), end - length + 1)
                for one, end in zip(series, ends, strict=True)
            ]
        )

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, rows: IntArray) -> dict[str, FloatArray]:
        return {"values": self._values.take(self._starts[rows, None] + self._steps, axis=0)}

    def spread(self, count: int) -> IntArray:
        """The numbers of at most `count` windows, from all parts of the data and of a season."""
        if len(self) <= count:
            return np.arange(len(self))
        # An even stride could keep to one phase, so each is moved at random within its share.
        bounds = np.linspace(0, len(self), count + 1).astype(int)
        return np.random.default_rng(0).integers(bounds[:-1], bounds[1:])

    def batches(self, rows: IntArray) -> Iterator[FloatArray]:
        """Some windows as (batch, time, channel) arrays that fit the processor's cache."""
        size = max(1, _CELLS_PER_BATCH // (len(self._steps) * self._values.shape[1]))
        for start in range(0, len(rows), size):
            yield self[rows[start : start + size]]["values"]
