"""The time axis of one pandas index, for the code that works on a single series."""

import numpy as np
import pandas as pd

from tsext.adapters.history import Chunk
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray


def on_grid(index: pd.Index, values: FloatArray, label: str) -> tuple[pd.Index, FloatArray]:
    """A series on its regular index, with NaN in the steps that have no row."""
    chunk = _alone(index, label, values)
    return _axis(chunk, int(chunk.values.lengths[0]), index.name), chunk.values.values


def regular(index: pd.Index, label: str) -> pd.Index:
    """The regular index that holds every entry of a sorted one, with its gaps left open."""
    whole, _ = on_grid(index, np.empty((len(index), 0)), label)
    if len(stray := index[~index.isin(whole)]):
        raise ValueError(
            f"The times of {label} show no regular spacing, such as the step to {stray[0]}. Round "
            "them, or give them a spacing with resample."
        )
    return whole


def extend(index: pd.Index, length: int) -> pd.Index:
    """A regular index, cut or continued to `length` steps."""
    if length <= len(index):
        return index[:length]
    return _axis(_alone(index, "the series"), length, index.name)


def steps_after(known: pd.Index, times: pd.Index, label: str) -> IntArray | None:
    """How many steps each time lies after the end of a series; None if one is off its grid."""
    chunk = _alone(known, label)
    assert chunk.grids is not None
    if not chunk.grids.clock.can_read(Rows.of(times, np.empty((len(times), 0))).clock):
        return None
    ticks, is_near = chunk.grids.locate(0, chunk.grids.clock.numbers(times))
    return ticks - chunk.values.stops[0] + 1 if is_near.all() else None


def _alone(index: pd.Index, label: str, values: FloatArray | None = None) -> Chunk:
    values = np.empty((len(index), 0)) if values is None else values
    return Chunk.alone(Rows.of(index, values, role=label.removeprefix("the ")))


def _axis(chunk: Chunk, length: int, name: object) -> pd.Index:
    assert chunk.grids is not None
    return chunk.grids.index(0, chunk.values.starts[0] + np.arange(length), name)
