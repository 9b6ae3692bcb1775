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


def rows_by_series(index: pd.MultiIndex) -> tuple[IntArray, IntArray]:
    """The rows of a panel, series by series in order of appearance, and each series' end."""
    group = np.zeros(len(index), dtype=np.int64)
    for codes, level in zip(index.codes[:-1], index.levels[:-1], strict=True):
        group = pd.factorize(group * (len(level) + 1) + codes)[0]
    return np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))


def split(
    frame: pd.DataFrame, columns: Sequence[Hashable], name: str, *, copy: bool = True
) -> dict[Key, Track]:
    """Split a frame into its series, with the columns in the order of `columns`.

    Series with the same times share one index object, so that work on it is done once.
    """
    order, index = timeline.column_order(frame.columns, columns, name), frame.index
    values = timeline.reorder(floats(frame, copy=copy and index.nlevels == 1), order)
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


def like(frame: pd.DataFrame, series: Sequence[FloatArray], columns: Sequence[Hashable]) -> Any:
    """The reverse of `split`: new values under the labels of `frame`."""
    values = series[0]
    if frame.index.nlevels > 1:
        values = np.empty(frame.shape)
        values[rows_by_series(frame.index)[0]] = np.concatenate(series)
    values = timeline.reorder(values, timeline.column_order(frame.columns, columns, "X"), undo=True)
    # An array that pandas lent out is read-only, and still the user's.
    return pd.DataFrame(values, frame.index, frame.columns, copy=not values.flags.owndata)


def regularize(
    tracks: Mapping[Key, Track], steps: Mapping[Key, Any] | None = None
) -> dict[Key, Track]:
    """Give each series a regular index, with NaN in its gaps; `steps` are known spacings."""
    done: dict[Key, Track] = {}
    wholes: dict[tuple[int, Any], pd.Index] = {}
    hint = None
    # The longest series shows the spacing best.
    for key in sorted(tracks, key=lambda key: -len(tracks[key][1])):
        (index, values), step = tracks[key], (steps or {}).get(key)
        if (whole := wholes.get((id(index), step))) is None:
            if step is None:
                whole = timeline.regular(index, label(key), hint)
            else:
                whole = timeline.on_grid(index, step, label(key))
            wholes[id(index), step], hint = whole, hint or timeline.step_of(whole)
        is_whole = len(whole) == len(values)
        done[key] = whole, values if is_whole else timeline.place(index, values, whole)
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
