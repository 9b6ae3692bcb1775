"""The rules by which a series goes from step to step.

A rule numbers its steps, and gives the time of any of these ticks directly. Adding one step again
and again would drift at a short month or a clock change, and take time in the length of a series.
"""

import dataclasses
import functools
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters.clock import Clock
from tsext.core import IntArray

DAYS_IN_MONTH = 30.436875
#: The day of the month that stands for its last.
LAST_DAY = 31
# Day 0 of the clock, 1970-01-01, is a Thursday.
_FIRST_WEEKDAY = 3

_MONTHS_IN = {
    pd.offsets.MonthBegin: 1,
    pd.offsets.MonthEnd: 1,
    pd.offsets.QuarterBegin: 3,
    pd.offsets.QuarterEnd: 3,
    pd.offsets.YearBegin: 12,
    pd.offsets.YearEnd: 12,
}


@dataclasses.dataclass(frozen=True)
class Step:
    """A numbered grid of times.

    Attributes
    ----------
    clock : Clock
        What its times count. Where `is_local`, they are on the wall clock.
    freq : pandas offset or int, optional
        What an index calls this spacing, if it has a name.
    """

    clock: Clock
    freq: Any = dataclasses.field(compare=False)

    def __str__(self) -> str:
        if self.clock.kind == "periods":
            return self.clock.unit
        name = getattr(self.freq, "freqstr", self.freq)
        return str(name or f"about {pd.Timedelta(round(self.duration), self.clock.unit)}")

    @property
    def is_local(self) -> bool:
        """Whether it follows the wall clock across a clock change."""
        return True

    @property
    def duration(self) -> float:
        """The mean length of a step."""
        raise NotImplementedError

    @functools.cached_property
    def tolerance(self) -> int:
        """How far a timestamp may lie from its step: a tenth of one, and at most three hours."""
        return min(self._shortest // 10, self.clock.day // 8)

    @property
    def _shortest(self) -> int:
        return int(np.diff(self.times(np.arange(9))).min())

    def times(self, ticks: IntArray) -> IntArray:
        """The times of some ticks."""
        raise NotImplementedError

    def locate(self, times: IntArray) -> tuple[IntArray, IntArray]:
        """The nearest tick to each time, and how far the time lies after it."""
        ends = np.array([times.min(), times.max()])
        ticks = ((ends - self.times(np.zeros(1, np.int64))) / self.duration).astype(np.int64)
        ticks += ((ends - self.times(ticks)) / self.duration).astype(np.int64)
        margin = np.array([-2, 2])
        while (reach := self.times(ticks + margin))[0] > ends[0] or reach[1] < ends[1]:
            margin *= 4
        first, last = ticks + margin
        table = self.times(np.arange(first, last + 1))
        rows = np.searchsorted(table[:-1] + np.diff(table) // 2, times)
        return first + rows, times - table[rows]


@dataclasses.dataclass(frozen=True)
class Fixed(Step):
    """Steps of one length, from time 0. Each series may have a shift of its own."""

    size: int
    follows_wall_clock: bool = False

    @property
    def is_local(self) -> bool:
        return self.follows_wall_clock

    @property
    def duration(self) -> float:
        return self.size

    @property
    def _shortest(self) -> int:
        return self.size

    def times(self, ticks: IntArray) -> IntArray:
        return ticks * self.size

    def locate(self, times: IntArray) -> tuple[IntArray, IntArray]:
        ticks = (times + self.size // 2) // self.size
        return ticks, times - ticks * self.size


@dataclasses.dataclass(frozen=True)
class Weekly(Step):
    """The same times in every week, such as business days or opening hours."""

    #: Rising times since Thursday's midnight.
    slots: tuple[int, ...]

    @property
    def duration(self) -> float:
        return 7 * self.clock.day / len(self.slots)

    def times(self, ticks: IntArray) -> IntArray:
        weeks, slots = np.divmod(ticks, len(self.slots))
        return np.asarray(weeks * (7 * self.clock.day) + self._slots[slots])

    @functools.cached_property
    def _slots(self) -> IntArray:
        return np.array(self.slots)


@dataclasses.dataclass(frozen=True)
class Monthly(Step):
    """The same days in every `interval`-th month; a day that a month lacks is its last."""

    days: tuple[int, ...]
    interval: int
    #: The first of those months, counted from January 1970.
    first_month: int
    time_of_day: int

    @property
    def duration(self) -> float:
        return DAYS_IN_MONTH * self.clock.day * self.interval / len(self.days)

    def times(self, ticks: IntArray) -> IntArray:
        rounds, slots = np.divmod(ticks, len(self.days))
        months = (rounds * self.interval + self.first_month).view("M8[M]")
        start, stop = (month.astype("M8[D]").view(np.int64) for month in (months, months + 1))
        days = np.minimum(start + np.array(self.days)[slots], stop) - 1
        return np.asarray(days * self.clock.day + self.time_of_day)


@dataclasses.dataclass(frozen=True)
class Offset(Step):
    """Any other offset of pandas, such as business month ends, counted from one of its times."""

    offset: Any
    anchor: int

    @functools.cached_property
    def duration(self) -> float:
        return float(np.diff(self.times(np.array([-40, 0])))[0] / 40)

    def times(self, ticks: IntArray) -> IntArray:
        unique, places = np.unique(ticks, return_inverse=True)
        start, known = pd.Timestamp(self.anchor, unit=self.clock.unit), self._known
        for tick in set(unique.tolist()).difference(known):
            # Going back by business hours ends at closing time, where going on gives the opening.
            back = self.offset * (tick - 1)
            time = start + self.offset * tick if tick > 0 else start + back + self.offset
            known[tick] = int(time.as_unit(self.clock.unit).asm8.view(np.int64))
        return np.array([known[tick] for tick in unique.tolist()])[places].reshape(ticks.shape)

    @functools.cached_property
    def _known(self) -> dict[int, int]:
        return {0: self.anchor}


def fixed(clock: Clock, size: int, *, is_local: bool | None = None) -> Fixed:
    """Steps of one length; by default, whole days follow the wall clock."""
    if clock.kind == "integers":
        return Fixed(clock, size, size)
    if clock.kind == "periods":
        return Fixed(clock, None, size)
    days, rest = divmod(size, clock.day)
    is_days = not rest and is_local is not False
    freq = pd.offsets.Day(days) if is_days else pd.Timedelta(size, clock.unit)
    return Fixed(clock, pd.tseries.frequencies.to_offset(freq), size, is_days or bool(is_local))


def weekly(clock: Clock, weekdays: IntArray, times_of_day: IntArray) -> Weekly:
    """Some times of day on some weekdays, of which Monday is 0."""
    days = (weekdays - _FIRST_WEEKDAY) % 7
    slots = np.sort((days[:, None] * clock.day + times_of_day).ravel())
    freq = None
    if len(times_of_day) == 1:
        mask = np.isin(np.arange(7), weekdays).astype(int).tolist()
        is_business = mask == [1, 1, 1, 1, 1, 0, 0]
        names = " ".join(np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])[weekdays])
        freq = pd.offsets.BDay() if is_business else pd.offsets.CDay(weekmask=names)
    return Weekly(clock, freq, tuple(slots.tolist()))


def weekday_of(clock: Clock, local: IntArray) -> IntArray:
    """The weekday of some wall-clock times."""
    return (local // clock.day + _FIRST_WEEKDAY) % 7


def month_and_day(clock: Clock, local: IntArray) -> tuple[IntArray, IntArray]:
    """The month since 1970 and the day of the month of some wall-clock times."""
    dates = (local // clock.day).view("M8[D]")
    months = dates.astype("M8[M]")
    return months.view(np.int64), (dates - months).view(np.int64) + 1


def step_of_freq(clock: Clock, freq: Any, time: int) -> Step:
    """The rule that an index's `freq` or step names, through one of its times."""
    if clock.kind == "integers":
        return fixed(clock, int(freq))
    kind = type(freq)
    if kind in (pd.offsets.Day, pd.offsets.Week):
        size = freq.n * clock.day * (7 if kind is pd.offsets.Week else 1)
        return Fixed(clock, freq, size, True)
    if isinstance(freq, pd.offsets.Tick):
        return Fixed(clock, freq, max(freq.nanos * clock.day // (86_400 * 10**9), 1))
    local = clock.to_local(np.array([time]))
    time_of_day = local % clock.day
    if freq == pd.offsets.BDay():
        return weekly(clock, np.arange(5), time_of_day)
    interval, ((month,), (day,)) = _MONTHS_IN.get(kind), month_and_day(clock, local)
    if kind is pd.DateOffset and freq.kwds and freq.kwds.keys() <= {"months", "years"}:
        interval = freq.kwds.get("months", 0) + 12 * freq.kwds.get("years", 0)
    if interval is None:
        return Offset(clock, freq, freq, int(local[0]))
    day, interval = LAST_DAY if kind.__name__.endswith("End") else int(day), interval * freq.n
    return Monthly(clock, freq, (day,), interval, int(month % interval), int(time_of_day[0]))
