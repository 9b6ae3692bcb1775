"""sktime's frames as rows, and back."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsext.adapters.columns import column_order, reorder
from tsext.adapters.rows import Rows
from tsext.core import FloatArray, IntArray, bounds_of

FRAME_TYPES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]


class Layout(NamedTuple):
    """How the rows of a frame's index form series."""

    #: Without columns.
    rows: Rows
    #: The frame's row of each of those; None if each series' rows are together already.
    order: IntArray | None

    def arrange(self, values: FloatArray, columns: Sequence[Any]) -> Rows:
        """The rows, with some values that are in the frame's order."""
        return self.rows.with_values(values if self.order is None else values[self.order], columns)

    def restore(self, results: Any) -> Any:
        """A result for each row, in the frame's order."""
        return results if self.order is None else results[np.argsort(self.order)]


def layout_of(index: pd.Index, *, is_array: bool = False, role: str = "series") -> Layout:
    """Find the series of an index, in order of appearance, with no object for each."""
    blank = np.empty((len(index), 0))
    if (index.codes[-1] < 0).any() if index.nlevels > 1 else index.hasnans:
        raise ValueError(f"A row of the {role} has no time. Give it one, or leave it out.")
    if index.nlevels == 1:
        return Layout(
            dataclasses.replace(Rows.of(index, blank, role=role), is_array=is_array), None
        )
    # Most panels hold each series in one run of rows, which needs no sorting.
    changes = np.any([codes[1:] != codes[:-1] for codes in index.codes[:-1]], axis=0)
    bounds, order = np.r_[0, np.flatnonzero(changes) + 1, len(index)], None
    numbers = np.zeros(len(bounds) - 1, dtype=np.int64)
    for codes, level in zip(index.codes[:-1], index.levels, strict=False):
        numbers = pd.factorize(numbers * (len(level) + 1) + codes[bounds[:-1]])[0]
    if numbers[-1] != len(numbers) - 1:
        numbers = numbers.repeat(np.diff(bounds))
        order, bounds = np.argsort(numbers, kind="stable"), bounds_of(np.bincount(numbers))
    keys = index[bounds[:-1] if order is None else order[bounds[:-1]]].droplevel(-1)
    times, codes = index.levels[-1], index.codes[-1] if order is None else index.codes[-1][order]
    if len(times) > len(codes):
        # A slice of a long panel keeps all of its times.
        codes, used = pd.factorize(codes, sort=True)
        times = times[used]
    return Layout(Rows(blank, bounds, [times], (), keys, codes, role=role), order)


def read(
    frame: pd.DataFrame, columns: Sequence[Hashable], name: str, *, is_array: bool = False
) -> tuple[Rows, Layout]:
    """A frame's series, with the columns in the order of `columns`; an array's go by position."""
    layout = layout_of(frame.index, is_array=is_array)
    is_positional = is_array and frame.shape[1] == len(columns)
    order = None if is_positional else column_order(frame.columns, columns, name)
    return layout.arrange(reorder(floats(frame), order), list(columns)), layout


def floats(frame: pd.DataFrame) -> FloatArray:
    """The values as float64, with NaN for every kind of missing value."""
    values = frame.to_numpy()
    if values.dtype == object:
        values = frame.to_numpy(dtype=float, na_value=np.nan)
    return np.ascontiguousarray(values, dtype=float)


def is_array(data: Any) -> bool:
    """Whether it is one series without an index."""
    return isinstance(data, np.ndarray) and data.ndim < 3


def is_panel_array(data: Any) -> bool:
    """Whether it is a (series, column, time) array."""
    return isinstance(data, np.ndarray) and data.ndim == 3


def is_plain(data: Any) -> bool:
    """Whether it is a frame of one series of floats, in the form that sktime would give it."""
    return (
        type(data) is pd.DataFrame
        and isinstance(data.index, pd.RangeIndex | pd.DatetimeIndex | pd.PeriodIndex)
        and not data.empty
        and data.index.is_monotonic_increasing
        and data.columns.is_unique
        and set(data.dtypes) == {np.dtype(float)}
    )
