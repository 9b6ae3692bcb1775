"""sktime's frames as dicts of series, and back."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.adapters.timeline import Track
from tsext.core import FloatArray, IntArray

#: The values of all index levels but time; empty for a single series.
Key = tuple[Hashable, ...]

FRAME_TYPES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]


def label(key: Key) -> str:
    """How an error message refers to a series."""
    return f"series {key[0] if len(key) == 1 else key!r}" if key else "the series"


def floats(frame: pd.DataFrame, *, copy: bool = False) -> FloatArray:
    """The values as float64, with NaN for every kind of missing value."""
    values = frame.to_numpy()
    if values.dtype == object:
        values = frame.to_numpy(dtype=float, na_value=np.nan)
    return np.array(values, dtype=float, order="C", copy=copy or None)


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


def rows_by_series(index: pd.MultiIndex) -> tuple[IntArray, IntArray]:
    """The rows of a panel, series by series in order of appearance, and each series' end."""
    # Most panels hold each series in one run of rows, which needs no sorting.
    changes = np.any([codes[1:] != codes[:-1] for codes in index.codes[:-1]], axis=0)
    stops = np.r_[np.flatnonzero(changes) + 1, len(index)]
    if index[stops - 1].droplevel(-1).is_unique:
        return np.arange(len(index)), stops
    group = np.zeros(len(index), dtype=np.int64)
    for codes, level in zip(index.codes[:-1], index.levels[:-1], strict=True):
        group = pd.factorize(group * (len(level) + 1) + codes)[0]
    return np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))


def split(frame: pd.DataFrame, columns: Sequence[Hashable], name: str) -> dict[Key, Track]:
    """Copy a frame's series, with the columns in the order of `columns`.

    Series with the same times share one index object, so that work on it is done once.
    """
    order, index = timeline.column_order(frame.columns, columns, name), frame.index
    values = timeline.reorder(floats(frame, copy=index.nlevels == 1), order)
    if index.nlevels == 1:
        return {(): (index, values)}
    rows, stops = rows_by_series(index)
    starts, values, codes = np.r_[0, stops[:-1]], values[rows], index.codes[-1][rows]
    tracks, indexes = {}, {}
    for key, start, stop in zip(index[rows[starts]], starts, stops, strict=True):
        if (times := codes[start:stop].tobytes()) not in indexes:
            indexes[times] = index.levels[-1][codes[start:stop]]
        tracks[key[:-1]] = indexes[times], values[start:stop]
    return tracks


def regularize(tracks: Mapping[Key, Track]) -> dict[Key, Track]:
    """Give each series a regular index, with NaN in its gaps."""
    done: dict[Key, Track] = {}
    wholes: dict[int, pd.Index] = {}
    hint = None
    # The longest series shows the spacing best.
    for key in sorted(tracks, key=lambda key: -len(tracks[key][1])):
        index, values = tracks[key]
        if (whole := wholes.get(id(index))) is None:
            whole = wholes[id(index)] = timeline.regular(index, label(key), hint)
            hint = hint or timeline.step_of(whole)
        done[key] = whole, timeline.place(index, values, whole)
    return {key: done[key] for key in tracks}


def merge(old: Mapping[Key, Track], new: Mapping[Key, Track]) -> dict[Key, Track]:
    """Join the series by time; where both have a value, the new one counts."""
    merged = {**old, **new}
    for key in old.keys() & new.keys():
        index = old[key][0].union(new[key][0]).rename(old[key][0].name)
        before, after = (timeline.place(*tracks[key], index) for tracks in (old, new))
        merged[key] = index, np.where(np.isnan(after), before, after)
    return merged


def extend_history(old: Mapping[Key, Track], new: Mapping[Key, Track]) -> dict[Key, Track]:
    """Merge new rows into regular series, which keep their spacing."""
    history = dict(old)
    for key, (times, values) in new.items():
        known, before = old.get(key, (times[:0], values[:0]))
        step = timeline.step_of(old.get(key, next(iter(old.values())))[0])
        timeline.on_grid(times, step, label(key))
        ends = known[[0, -1]].union(times[[0, -1]].unique()).unique() if len(known) else times
        whole = timeline.on_grid(ends.rename(known.name), step, label(key))
        after = timeline.place(times, values, whole)
        if len(known):
            after = np.where(np.isnan(after), timeline.place(known, before, whole), after)
        history[key] = whole, after
    return history


def numbered_from(frame: pd.DataFrame | None, start: int) -> Any:
    """The frame with its rows counted from `start`."""
    return None if frame is None else frame.set_axis(pd.RangeIndex(start, start + len(frame)))


def join_index(keys: Iterable[Key], times: Sequence[pd.Index], names: Sequence[Any]) -> pd.Index:
    """The index of a frame that holds each series' times in turn."""
    if len(names) == 1:
        return times[0].rename(names[0])
    repeats = [len(index) for index in times]
    levels = [pd.Index(level).repeat(repeats) for level in zip(*keys, strict=True)]
    return pd.MultiIndex.from_arrays([*levels, times[0].append(list(times[1:]))], names=names)
