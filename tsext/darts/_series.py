"""Darts' series as rows, and back."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from numpy.typing import NDArray

from tsext.adapters import plain
from tsext.adapters.columns import column_order, reorder
from tsext.adapters.grids import Grids
from tsext.adapters.rows import Rows, label_of
from tsext.core import FloatArray, IntArray, bounds_of
from tsext.darts._private import time_axis


def read(series: Sequence[TimeSeries], columns: Sequence[str], role: str = "series") -> Rows:
    """The rows of some series, each known by its place in the list."""
    keys = pd.RangeIndex(len(series)) if len(series) > 1 else None
    try:
        arrays = [_values(one, columns, "") for one in series]
    except ValueError:
        # Naming each series would take longer than reading it.
        arrays = [_values(one, columns, label_of(keys, n, role)) for n, one in enumerate(series)]
    return rows_of(series, arrays, columns, keys, role)


def rows_of(
    series: Sequence[TimeSeries],
    arrays: Sequence[FloatArray],
    columns: Sequence[Any],
    keys: pd.Index | None,
    role: str = "series",
) -> Rows:
    """The rows of some series' times, with a (time, column) array for each."""
    values = np.ascontiguousarray(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), float)
    lengths = [*map(len, arrays)]
    if 0 in lengths:
        raise ValueError(f"There are no steps in {label_of(keys, lengths.index(0), role)}.")
    return Rows(
        values, bounds_of(np.array(lengths)), [*map(time_axis, series)], columns, keys, role=role
    )


def component_order(series: TimeSeries, expected: Sequence[str], name: str) -> IntArray | None:
    """The positions of the components seen in training; None if they are in that order.

    They match by name, or by position if no name is shared: in Darts, each series of a panel
    often has names of its own.
    """
    if series.width == len(expected) == 1:
        return None
    names = series.components.tolist()
    if len(names) == len(expected) and set(names).isdisjoint(expected):
        return None
    return column_order(names, expected, name)


def floats(series: TimeSeries, expected: Sequence[str], name: str) -> FloatArray:
    """The (time, component) values as float64, in the order of training."""
    return np.ascontiguousarray(_values(series, expected, name), dtype=float)


def check_deterministic(series: TimeSeries, name: str) -> None:
    """Refuse a series of samples."""
    if series.is_stochastic:
        raise ValueError(
            f"There are {series.n_samples} samples for each step in {name}, but one is needed. "
            "Reduce them first, for example with median()."
        )


def time_indexes(grids: Grids, series: IntArray, starts: IntArray, length: int) -> list[pd.Index]:
    """For each pair of series and tick, the index of `length` steps from there."""
    indexes: list[pd.Index] = [None] * len(series)
    _, kinds = np.unique([grids.choices[series], grids.shifts[series]], axis=1, return_inverse=True)
    order = np.lexsort((starts, kinds := kinds.ravel()))
    # Slices of one index are far quicker to make than an index each, but not across a long break.
    is_apart = (np.diff(kinds[order]) != 0) | (np.diff(starts[order]) > 10 * length + 100)
    for members in np.split(order, np.flatnonzero(is_apart) + 1):
        first, freq = starts[members[0]], grids.step(series[members[0]]).freq
        time = grids.show(series[members[0]], first)
        count = int(starts[members[-1]] - first) + length
        if grids.clock.kind == "integers":
            whole = pd.RangeIndex(time, time + count * freq, freq)
        else:
            whole = pd.date_range(time, periods=count, freq=freq, unit=grids.clock.unit)
        for member, row in zip(members.tolist(), (starts[members] - first).tolist(), strict=True):
            indexes[member] = whole[row : row + length]
    return indexes


def static_features(series: Sequence[TimeSeries]) -> dict[str, NDArray[np.object_]]:
    """The static covariates by name; those of single components also by their position."""
    features: dict[str, NDArray[np.object_]] = {}
    for number, one in enumerate(series):
        if (table := one.static_covariates) is None:
            continue
        for name, column in zip(table.columns, table.to_numpy(dtype=object).T, strict=True):
            for row, value in enumerate(column):
                key = f"{name}[{row}]" if len(column) > 1 else str(name)
                if key not in features:
                    features[key] = np.full(len(series), None)
                features[key][number] = (
                    float(value) if isinstance(value, numbers.Real) else str(value)
                )
    return features


def restored(saved: plain.Plain | None) -> TimeSeries | None:
    """The reverse of `plain.from_series`."""
    if saved is None:
        return None
    tables = {
        "times": plain.to_index(saved["times"]),
        "static_covariates": plain.to_frame(saved["static_covariates"]),
    }
    return TimeSeries(**saved | tables, copy=False)


def _values(series: TimeSeries, expected: Sequence[str], name: str) -> FloatArray:
    values: FloatArray = series.all_values(copy=False)
    if values.shape[1] == values.shape[2] == len(expected) == 1:
        return values[..., 0]
    check_deterministic(series, name)
    return reorder(values[..., 0], component_order(series, expected, name))
