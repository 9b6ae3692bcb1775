"""sktime's frames as dicts of series, and back."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.core import FloatArray

#: The values of all index levels but time; empty for a single series.
Key = tuple[Hashable, ...]
#: A time index and its (time, column) values. Plain, as it is saved with the model.
Track = tuple[pd.Index, FloatArray]

FRAME_TYPES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]


def label(key: Key) -> str:
    """How an error message refers to a series."""
    return f"series {key[0] if len(key) == 1 else key!r}" if key else "the series"


def floats(frame: pd.DataFrame) -> FloatArray:
    """A copy of the values as float64, with NaN for every kind of missing value."""
    return np.array(frame.to_numpy(dtype=float, na_value=np.nan), order="C")


def rows_by_series(index: pd.Index) -> dict[Key, Any]:
    """The rows of each series, in order of appearance."""
    if index.nlevels == 1:
        return {(): slice(None)}
    group = np.zeros(len(index), dtype=np.int64)
    for codes, level in zip(index.codes[:-1], index.levels[:-1], strict=True):
        group = pd.factorize(group * (len(level) + 1) + codes)[0]
    order = np.argsort(group, kind="stable")
    stops = np.cumsum(np.bincount(group))
    starts = np.r_[0, stops[:-1]]
    keys = index[order[starts]]
    return {key[:-1]: order[a:b] for key, a, b in zip(keys, starts, stops, strict=True)}


def split(frame: pd.DataFrame, columns: Sequence[Hashable], name: str) -> dict[Key, Track]:
    """Split a frame into its series, with the columns in the order of `columns`."""
    values = floats(frame)[:, timeline.column_order(frame.columns, columns, name)]
    times = frame.index.get_level_values(-1)
    return {key: (times[rows], values[rows]) for key, rows in rows_by_series(frame.index).items()}


def regularize(tracks: Mapping[Key, Track]) -> dict[Key, Track]:
    """Give each series a regular index, with NaN in its gaps."""
    done: dict[Key, Track] = {}
    step = None
    # The longest series shows the spacing best.
    for key in sorted(tracks, key=lambda key: -len(tracks[key][0])):
        index, values = tracks[key]
        whole = timeline.regular(index, label(key), step)
        step = timeline.step_of(whole) if step is None else step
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
        span = known[[0, -1]].union(times[[0, -1]].unique()) if len(known) else times
        whole = timeline.grid(span.rename(known.name), step, end=span[-1])
        if len(stray := times[(whole.get_indexer(times) < 0) | times.duplicated()]):
            raise ValueError(
                f"The time {stray[0]} of {label(key)} is repeated, or does not continue the "
                f"training data's spacing of {step}. Pass one row for each step."
            )
        after = timeline.place(times, values, whole)
        if len(known):
            after = np.where(np.isnan(after), timeline.place(known, before, whole), after)
        history[key] = whole, after
    return history


def join_index(keys: Iterable[Key], times: Sequence[pd.Index], names: Sequence[Any]) -> pd.Index:
    """The index of a frame that holds each series' times in turn."""
    if len(names) == 1:
        return times[0].rename(names[0])
    repeats = [len(index) for index in times]
    levels = [pd.Index(level).repeat(repeats) for level in zip(*keys, strict=True)]
    return pd.MultiIndex.from_arrays([*levels, times[0].append(list(times[1:]))], names=names)
