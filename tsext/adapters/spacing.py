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
#: Fewer rows may look like another spacing, or like the start of training, by chance.
TELLING_ROWS = 8
# Integers say nothing of the calendar, so most of their steps must have a row.
_MOST_STEPS_PER_INTEGER = 2
# Times that never occur are no steps, if chance would leave them all out this rarely.
_CHANCE_OF_PATTERN = 0.01


def find_step(clock: Clock, times: IntArray, label: str, known: Sequence[Step] = ()) -> Step:
    """The rule that holds some rising times with the fewest gaps; `known` ones are tried first."""
    for step in known:
        if _count_steps(step, times) == len(times):
            return step
    best: Step | None = None
    fewest = np.inf
    for step in _candidates(clock, times, known):
        if (count := _count_steps(step, times)) < fewest:
            best, fewest = step, count
        if fewest == len(times):
            break
    # Rows that show no spacing of their own are a sparse series at a known one.
    is_unclear = best is None or len(times) < 3 or len(times) < min(TELLING_ROWS, fewest)
    if is_unclear and (fitting := [one for one in known if _ticks(one, times) is not None]):
        return fitting[0]
    if best is None:
        raise ValueError(_irregular(clock, times, label))
    if clock.kind == "integers" and fewest > len(times):
        if fewest > _MOST_STEPS_PER_INTEGER * len(times):
            raise ValueError(_jumps(times, label))
        refuse_coded_dates(times, label)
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
    if (ticks := _ticks(step, times)) is None:
        return np.inf
    if (count := ticks[-1] - ticks[0] + 1) == len(times) or step.clock.kind == "periods":
        return float(count)
    # On a grid finer than the usual spacing, seasons and horizons would count other steps. Among
    # the random gaps of a sparse series, single steps need only be common.
    gaps = np.bincount(np.diff(ticks))
    is_usual = gaps[1] + 1 >= gaps.max() or gaps[1] >= max(gaps.max() / 3, 2)
    return float(count) if is_usual else np.inf


def _ticks(step: Step, times: IntArray) -> IntArray | None:
    """The tick of each time; None unless each has one of its own."""
    local = step.clock.to_local(times) if step.is_local else times
    ticks, errors = step.locate(local - shift_of(step, times))
    return ticks if np.abs(errors).max() <= step.tolerance and np.diff(ticks).all() else None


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
        if clock.kind == "timestamps" and not (np.diff(local) % clock.day).any():
            # Such as Monday, Wednesday and Friday, where no two days are neighbours.
            yield from _weekly(steps.fixed(clock, clock.day), local, int(local[0] % clock.day))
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
        yield step if clock.zone is None else _on_its_clock(step, times, local)


def _on_its_clock(step: Fixed, times: IntArray, local: IntArray) -> Fixed:
    """The steps in UTC or on the wall clock, if a clock change shows which they follow."""
    clock, size = step.clock, step.size
    on_wall = local[0] + step.locate(local - local[0])[0] * size
    follows_wall = np.array_equal(clock.from_local(on_wall), times)
    follows_utc = not (np.diff(times) % size).any()
    if follows_wall == follows_utc or follows_wall == step.is_local:
        return step
    return steps.fixed(clock, size, is_local=follows_wall)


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


def refuse_coded_dates(times: IntArray, label: str) -> None:
    """Refuse integers such as 202412, 202501, whose jumps are no gaps."""
    gaps, digits = np.diff(times), len(str(times[0])) - 4
    if not (0 < digits <= 10 and 1000 <= times[0] // 10**digits <= 2200 and gaps.min() == 1):
        return
    # The last field: a quarter, a day of the year, or two digits. It never gets near its base.
    base = 10**digits if digits <= 3 else 100
    field = times % base
    if field.max() < 0.6 * base and 2 * (field[1:][gaps > 1] <= 1).sum() > (gaps > 1).sum():
        raise ValueError(_jumps(times, label))


def _jumps(times: IntArray, label: str) -> str:
    gaps = np.diff(times)
    row, n_steps = int(gaps.argmax()), (times[-1] - times[0]) // np.gcd.reduce(gaps) + 1
    return (
        f"The index of {label} jumps, as from {times[row]} to {times[row + 1]}, which would make "
        f"{n_steps} steps of its {len(times)} rows. If the numbers stand for dates, convert them "
        "with pandas.to_datetime. If the rows are consecutive, number them so with reset_index; "
        "if they are not, add rows of NaN with reindex."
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
