"""Finding the rule of a series' steps from its times."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tsext.adapters import steps
from tsext.adapters.clock import Clock
from tsext.adapters.steps import Fixed, Monthly, Step
from tsext.core import IntArray

#: Beyond so many steps for each row, the data is irregular and not merely gapped.
MOST_STEPS_PER_ROW = 20
# Integers say nothing of the calendar, so most of their steps must have a row.
_MOST_STEPS_PER_INTEGER = 2
# Times that never occur are no steps, if chance would leave them all out this rarely.
_CHANCE_OF_PATTERN = 0.01


def find_step(clock: Clock, times: IntArray, label: str, known: Sequence[Step] = ()) -> Step:
    """The rule that holds some rising times with the fewest gaps; `known` ones are tried first."""
    for step in known:
        if _count_steps(step, times) == len(times):
            return step
    best, fewest = None, np.inf
    for step in _candidates(clock, times, known):
        if (count := _count_steps(step, times)) < fewest:
            best, fewest = step, count
        if fewest == len(times):
            break
    if best is None:
        raise ValueError(_irregular(clock, times, label))
    if clock.kind == "integers" and fewest > len(times):
        _refuse_coded_dates(times, fewest, label)
    return best


def shift_of(step: Step, times: IntArray) -> int:
    """How far after the rule's own times a series lies: a round amount, if jitter allows."""
    if not isinstance(step, Fixed):
        return 0
    local = step.clock.to_local(times) if step.is_local else times
    errors = step.locate(local - local[0])[1]
    shift = int(local[0] + np.sort(errors)[len(errors) // 2])
    if errors.any():
        for unit in _round_lengths(step.clock):
            rounded = (shift + unit // 2) // unit * unit
            if np.abs(step.locate(local - rounded)[1]).max() <= step.tolerance:
                return rounded % step.size
    return shift % step.size


def _count_steps(step: Step, times: IntArray) -> float:
    """How many of the rule's steps the times span; infinite if they don't follow it."""
    if times[-1] - times[0] > MOST_STEPS_PER_ROW * len(times) * step.duration:
        return len(times) + np.inf
    local = step.clock.to_local(times) if step.is_local else times
    ticks, errors = step.locate(local - shift_of(step, times))
    gaps = np.diff(ticks)
    if np.abs(errors).max() > step.tolerance or not gaps.all():
        return np.inf
    # On a grid finer than the usual spacing, seasons and horizons would count other steps.
    is_usual = np.bincount(np.r_[1, gaps]).argmax() == 1 or step.clock.kind == "periods"
    return float(ticks[-1] - ticks[0] + 1) if is_usual else np.inf


def _candidates(clock: Clock, times: IntArray, known: Sequence[Step]) -> Iterator[Step]:
    """Rules that may hold the times. Of two that fit equally well, the likelier comes first."""
    yield from known
    if clock.kind == "periods":
        yield steps.fixed(clock, pd.PeriodDtype(clock.unit).freq.n)
    elif clock.kind == "integers":
        yield steps.fixed(clock, int(np.gcd.reduce(np.diff(times))) or 1)
    elif len(times) > 1:
        local = clock.to_local(times)
        if clock.kind == "timestamps":
            yield from _monthly(clock, local)
        for step in _fixed(clock, times, local):
            yield step
            if clock.kind == "timestamps" and _count_steps(step, times) < np.inf:
                yield from _weekly(step, local, shift_of(step, times))
        yield from _named(clock, times)


def _fixed(clock: Clock, times: IntArray, local: IntArray) -> Iterator[Fixed]:
    """The usual gap, rounded ever less, and the smallest one."""
    gaps = np.diff(times)
    shortest = gaps[gaps < 1.3 * gaps.min()]
    usual = int(np.sort(shortest)[len(shortest) // 2])
    sizes = [(usual + unit // 2) // unit * unit for unit in _round_lengths(clock)]
    # Gaps that are all alike show no jitter, so they are not rounded.
    sizes = [usual] if (shortest == usual).all() else sizes
    if not (np.diff(local) % clock.day).any():
        sizes.insert(0, int(np.diff(local).min()))
    for size in dict.fromkeys(size for size in sizes if abs(size - usual) <= usual / 10):
        step = steps.fixed(clock, size)
        if clock.kind == "timestamps" and size % (7 * clock.day) == 0:
            weekday = int(steps.weekday_of(clock, local[:1] + step.tolerance)[0])
            freq = pd.offsets.Week(size // (7 * clock.day), weekday=weekday)
            step = dataclasses.replace(step, freq=freq)
        # Days that are 24 hours long across a clock change were laid out in UTC.
        if step.is_local and (np.diff(local) % clock.day).any() and not (gaps % size).any():
            step = steps.fixed(clock, size, is_local=False)
        yield step


def _weekly(step: Fixed, local: IntArray, shift: int) -> Iterator[Step]:
    """The weekdays, and then also the times of day, that occur."""
    clock, day = step.clock, step.clock.day
    if day % step.size:
        return
    local = local - step.locate(local - shift)[1]
    weekdays, times_of_day = np.unique(steps.weekday_of(clock, local)), np.unique(local % day)
    n_days = (local[-1] - local[0]) / day
    if step.size == day and weekdays.max() < 5:
        yield steps.weekly(clock, np.arange(5), times_of_day[:1])
    for kept, n_rounds in ((np.arange(7), n_days), (weekdays, n_days / 7)):
        pattern = steps.weekly(clock, kept, times_of_day)
        missing = 1 - len(local) / _count_steps(pattern, clock.from_local(local))
        is_sure = n_rounds >= 2 and len(pattern.slots) * missing**n_rounds < _CHANCE_OF_PATTERN
        if is_sure and missing < 0.5:
            yield pattern


def _monthly(clock: Clock, local: IntArray) -> Iterator[Step]:
    """The days of the month that occur."""
    if np.diff(local).min() < 5 * clock.day:
        return
    # Rounding to the hour keeps jitter at midnight from changing the day.
    hour = clock.day // 24
    if len(set((local % clock.day).tolist())) > 1:
        local = (local + hour // 2) // hour * hour
    months, days = steps.month_and_day(clock, local)
    is_last = steps.month_and_day(clock, local + clock.day)[1] == 1
    chosen = sorted(set(days[~is_last].tolist()))
    if is_last.any() and days[is_last].max() > max(chosen, default=0):
        chosen.append(steps.LAST_DAY)
    if len(chosen) > 1 and len(local) <= 2 * len(chosen):
        return
    interval = int(np.gcd.reduce(np.diff(months))) if len(chosen) == 1 else 1
    time_of_day = int(np.sort(local % clock.day)[len(local) // 2])
    step = Monthly(clock, None, tuple(chosen), interval, int(months[0] % interval), time_of_day)
    yield dataclasses.replace(step, freq=_monthly_freq(step))


def _monthly_freq(step: Monthly) -> pd.DateOffset | None:
    first, *others = step.days
    if not others and first in (1, steps.LAST_DAY):
        times = step.times(np.arange(4)).view(f"M8[{step.clock.unit}]")
        return pd.DatetimeIndex(times, freq="infer").freq
    if not others:
        return pd.DateOffset(months=step.interval)
    if len(others) == 1 and first == 1 and others[0] < 28:
        return pd.offsets.SemiMonthBegin(day_of_month=others[0])
    if others == [steps.LAST_DAY] and first < 28:
        return pd.offsets.SemiMonthEnd(day_of_month=first)
    return None


def _named(clock: Clock, times: IntArray) -> Iterator[Step]:
    """What pandas makes of the times, and of short runs of them."""
    if clock.kind != "timestamps" or len(times) < 3:
        return
    index, starts = clock.index(times), np.linspace(0, len(times) - 3, 10).astype(int)
    runs = {0: index} | {start + 1: index[start : start + 3] for start in starts.tolist()}
    found = {pd.infer_freq(run): run for run in runs.values()}
    for name, run in found.items():
        freq = name and pd.tseries.frequencies.to_offset(name)
        if freq and not isinstance(freq, pd.offsets.Tick | pd.offsets.Day):
            yield steps.step_of_freq(clock, freq, int(clock.numbers(run)[0]))


def _round_lengths(clock: Clock) -> list[int]:
    """A day, an hour, a minute, a second and its decimal parts, down to the clock's unit."""
    parts = [1, 24, 1440, *(86_400 * 10**digits for digits in range(10))]
    return [clock.day // part for part in parts if clock.day >= part]


def _refuse_coded_dates(times: IntArray, n_steps: float, label: str) -> None:
    """Refuse integers such as 202412, 202501, whose jumps are no gaps."""
    gaps, digits = np.diff(times), len(str(times[0])) - 4
    after = times[1:][gaps > 1]
    is_dated = 0 < digits <= 10 and 1000 <= times[0] // 10**digits <= 2200
    is_coded = is_dated and gaps.min() == 1 and (after % min(10**digits, 100) <= 1).mean() > 0.5
    if is_coded or n_steps > _MOST_STEPS_PER_INTEGER * len(times):
        row = int(gaps.argmax())
        raise ValueError(
            f"The index of {label} jumps, as from {times[row]} to {times[row + 1]}, which would "
            f"make {n_steps:.0f} steps of its {len(times)} rows. If the numbers stand for dates, "
            "convert them with pandas.to_datetime. If the rows are consecutive, number them so "
            "with reset_index; if they are not, add rows of NaN with reindex."
        )


def _irregular(clock: Clock, times: IntArray, label: str) -> str:
    gaps = np.diff(times)
    sizes, counts = np.unique(gaps, return_counts=True)
    example = ""
    if len(sizes) > 1:
        example = (
            f", such as the step to {clock.show(times[1:][gaps != sizes[counts.argmax()]][0])}"
        )
    remedy = "Give them one with asfreq or resample"
    if clock.kind == "integers":
        remedy = "Convert them with pandas.to_datetime, or number the rows with reset_index"
    return (
        f"The times of {label} ({len(times)} from {clock.show(times[0])} to "
        f"{clock.show(times[-1])}) show no regular spacing{example}. {remedy}."
    )
