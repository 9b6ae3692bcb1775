"""Regular time axes on pandas indexes: integers, periods, timestamps and time deltas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray

#: A time index and its (time, column) values. Plain, as it is saved with the model.
Track = tuple[pd.Index, FloatArray]

# Beyond this many grid steps for each row, the data is irregular rather than gapped.
_MOST_STEPS_PER_ROW = 20


def step_of(index: pd.Index) -> Any:
    """The spacing that an index declares, or None."""
    return index.step if isinstance(index, pd.RangeIndex) else getattr(index, "freq", None)


def grid(index: pd.Index, step: Any, *, periods: int | None = None, end: Any = None) -> pd.Index:
    """The regular index that starts where `index` does, of some length or up to `end`."""
    start, name = index[0], index.name
    if isinstance(index, pd.PeriodIndex):
        return pd.period_range(start, end, periods, freq=step, name=name)
    if isinstance(index, pd.DatetimeIndex):
        return pd.date_range(start, end, periods, freq=step, name=name, unit=index.unit)
    if isinstance(index, pd.TimedeltaIndex):
        return pd.timedelta_range(start, end, periods, freq=step, name=name, unit=index.unit)
    stop = end + 1 if periods is None else start + periods * step
    return pd.RangeIndex(start, stop, step, name=name)


def extend(index: pd.Index, length: int) -> pd.Index:
    """A regular index, cut or continued to `length` steps."""
    return index[:length] if length <= len(index) else grid(index, step_of(index), periods=length)


def regular(index: pd.Index, label: str, step: Any = None) -> pd.Index:
    """The regular index that holds every entry of a sorted one, with its gaps left open.

    `step` is tried first, for indexes too short to show their own spacing.
    """
    if step_of(index) is not None and not isinstance(index, pd.PeriodIndex):
        return index
    if step is not None and index.equals(whole := grid(index, step, periods=len(index))):
        return whole
    if index.has_duplicates:
        raise ValueError(
            f"The time {index[index.duplicated()][0]} occurs more than once in {label}. Keep one "
            "row for each time, for example with groupby(level=-1).mean()."
        )
    if isinstance(index, pd.PeriodIndex):
        return grid(index, index.freq, end=index[-1])
    grids = [grid(index, candidate, end=index[-1]) for candidate in _candidate_steps(index, step)]
    for whole in sorted(grids, key=len):
        rows = whole.get_indexer(index)
        # On a grid finer than the usual spacing, seasons and horizons would count other steps.
        if rows.min() >= 0 and np.bincount(np.r_[1, np.diff(rows)]).argmax() == 1:
            return whole
    gaps = pd.Series(index[1:] - index[:-1])
    example = (
        f", such as the step to {index[1:][gaps != gaps.mode()[0]][0]}"
        if gaps.nunique() > 1
        else ""
    )
    raise ValueError(
        f"The times of {label} ({len(index)} from {index[0]} to {index[-1]}) show no regular "
        f"spacing{example}. Give them one with asfreq or resample."
    )


def _candidate_steps(index: pd.Index, step: Any) -> list[Any]:
    if len(index) == 1:
        return [1] if index.dtype.kind in "iu" else []
    if index.dtype.kind in "iu":
        smallest: Any = int(np.gcd.reduce(np.diff(index)))
    elif inferred := _inferred_step(index):
        return [inferred]
    else:
        smallest = (index[1:] - index[:-1]).min()
    if (index[-1] - index[0]) / smallest > _MOST_STEPS_PER_ROW * len(index):
        return []
    steps = [step]
    if isinstance(index, pd.DatetimeIndex):
        starts = np.linspace(0, max(len(index) - 3, 0), 30).astype(int)
        steps += [*dict.fromkeys(_inferred_step(index[start : start + 3]) for start in starts)]
        steps += ["MS", "ME", "B", "D"]
        if smallest.days >= 28 and index.day.nunique() == 1:
            steps.append(pd.DateOffset(months=round(smallest.days / 30.4)))
    return [candidate for candidate in (*steps, smallest) if candidate is not None]


def _inferred_step(index: pd.Index) -> Any:
    return type(index)(index, freq="infer", copy=True).freq


def place(index: pd.Index, values: FloatArray, whole: pd.Index) -> FloatArray:
    """Spread the rows of `values` over the index `whole`, with NaN where there is none."""
    if len(index) == len(whole) and (index is whole or index.equals(whole)):
        return values
    rows = index.get_indexer(whole)
    return np.where(rows[:, None] < 0, np.nan, values[rows])


def on_grid(index: pd.Index, step: Any, label: str) -> pd.Index:
    """The regular index of a known spacing that holds every entry of a sorted one."""
    if step_of(index) == step and not isinstance(index, pd.PeriodIndex):
        return index
    is_datetime = isinstance(step, pd.offsets.BaseOffset)
    if is_datetime == (index.dtype.kind in "iu"):
        raise ValueError(f"The times of {label} are of another kind than in training.")
    whole = grid(index, step, end=index[-1])
    if not whole.equals(index) and len(stray := index[~index.isin(whole) | index.duplicated()]):
        raise ValueError(
            f"The time {stray[0]} of {label} is repeated, or does not continue the training "
            f"data's spacing of {step}. Pass one row for each step."
        )
    return whole


def pick(whole: pd.Index, values: FloatArray, index: pd.Index) -> FloatArray:
    """The reverse of `place`: the rows at the times of `index`."""
    return values if len(whole) == len(index) else values[whole.get_indexer(index)]


def steps_from(start: Any, index: pd.Index) -> int:
    """How many steps a regular index starts after `start`; negative if before."""
    if index[0] == start:
        return 0
    if isinstance(index, pd.RangeIndex):
        return int((index[0] - start) // index.step)
    first, last = sorted([start, index[0]])
    step = step_of(index)
    if isinstance(index, pd.DatetimeIndex) and isinstance(step, pd.offsets.Tick):
        count = (last - first) // pd.Timedelta(step)
    else:
        between = grid(pd.Index([first]), step, end=last)
        count = (between < last).sum()
    return int(count if index[0] > start else -count)


def is_comparable(start: Any, index: pd.Index) -> bool:
    """Whether a time and an index are of one kind, so that steps between them exist."""
    return _kind(start) == _kind(index[0])


def _kind(time: Any) -> tuple[type, bool]:
    has_zone = getattr(time, "tzinfo", None) is not None
    return int if isinstance(time, np.integer) else type(time), has_zone


def wall_clock(index: pd.Index) -> NDArray[np.datetime64] | None:
    """Local times without their zone; None if the index holds no dates."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        return None
    times: NDArray[np.datetime64] = (index if index.tz is None else index.tz_localize(None)).values
    return times


def align_covariates(
    index: pd.Index, values: FloatArray, wanted: pd.Index, required: IntArray, label: str
) -> FloatArray:
    """Covariates at the times `wanted`, refusing any that lack one of the `required` rows."""
    needed = wanted[required]
    absent = needed[index.get_indexer(needed) < 0]
    if len(absent):
        given = f"cover {index[0]} to {index[-1]}" if len(index) else "are empty"
        raise ValueError(
            f"The {label} are needed from {needed[0]} to {needed[-1]}, but they {given} and lack "
            f"{absent[0]}. Pass values for the whole range."
        )
    return place(index, values, wanted)


def column_order(given: Sequence[Any], expected: Sequence[Any], label: str) -> IntArray | None:
    """Where the columns seen in training are among `given`, by name; None if in that order."""
    given, expected = list(given), list(expected)
    if given == expected:
        return None
    if len(given) != len(expected) or set(given) != set(expected):
        raise ValueError(
            f"The columns of {label} are {given}, but training had {expected}. Pass the same "
            "columns, in any order."
        )
    return np.array([given.index(name) for name in expected])


def reorder(values: FloatArray, order: IntArray | None, *, undo: bool = False) -> FloatArray:
    """Put the last axis in a `column_order`, or back."""
    return values if order is None else values.take(np.argsort(order) if undo else order, axis=-1)
