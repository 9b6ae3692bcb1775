"""The time axes of many series at once, and where rows lie on them."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.adapters import spacing
from tsext.adapters.clock import Clock
from tsext.adapters.rows import Rows, declared_step
from tsext.adapters.steps import Fixed, Step, step_of_freq, weekday_of
from tsext.core import FloatArray, IntArray, bounds_of, ranges

Mask = NDArray[np.bool_]

# Steps that a series may always span, and the most that its rows may leave empty.
_SMALL_SPAN, _LONGEST_GAP = 10_000, 1_000_000


@dataclasses.dataclass(frozen=True, eq=False)
class Grids:
    """For each series, the rule of its steps and its shift from that rule's own times."""

    steps: tuple[Step, ...]
    #: Each series' place in `steps`.
    choices: IntArray
    shifts: IntArray

    @classmethod
    def repeating(cls, step: Step, shift: int, count: int) -> Self:
        """One grid for `count` series."""
        return cls((step,), np.zeros(count, dtype=np.int64), np.full(count, shift))

    @property
    def clock(self) -> Clock:
        """What all their times count."""
        return self.steps[0].clock

    @functools.cached_property
    def is_shared(self) -> bool:
        """Whether all series have the same grid."""
        return bool(
            (self.choices == self.choices[0]).all() and (self.shifts == self.shifts[0]).all()
        )

    @property
    def durations(self) -> FloatArray:
        """The mean length of each series' steps."""
        return np.array([step.duration for step in self.steps])[self.choices]

    def step(self, series: int) -> Step:
        """The rule of one series."""
        return self.steps[int(self.choices[series])]

    def take(self, series: IntArray) -> Self:
        """The grids of some series."""
        return type(self)(self.steps, self.choices[series], self.shifts[series])

    def replaced(self, series: IntArray, other: "Grids") -> Self:
        """With other grids for some series, whose numbers may lie beyond the present ones."""
        steps = tuple(dict.fromkeys((*self.steps, *other.steps)))
        added = max(int(series.max()) + 1 - len(self.choices), 0)
        choices, shifts = (np.pad(array, (0, added)) for array in (self.choices, self.shifts))
        choices[series] = np.array([*map(steps.index, other.steps)])[other.choices]
        shifts[series] = other.shifts
        return type(self)(steps, choices, shifts)

    def times(self, series: Any, ticks: IntArray) -> IntArray:
        """The times of some ticks; `series` is one number, or one for each tick."""
        times = np.empty(ticks.shape, dtype=np.int64)
        for step, part, shifts in self._by_step(series):
            own = step.times(ticks[part]) + shifts
            times[part] = self.clock.from_local(own) if step.is_local else own
        return times

    def locate(self, series: Any, times: IntArray) -> tuple[IntArray, Mask]:
        """The nearest tick to each time, and whether it is near enough to be that step."""
        ticks, is_near = np.empty(times.shape, dtype=np.int64), np.empty(times.shape, dtype=bool)
        for step, part, shifts in self._by_step(series):
            own = self.clock.to_local(times[part]) if step.is_local else times[part]
            ticks[part], errors = step.locate(own - shifts)
            is_near[part] = np.abs(errors) <= step.tolerance
        return ticks, is_near

    def show(self, series: int, tick: Any) -> Any:
        """The time of a series' tick, for a message."""
        return self.clock.show(self.times(series, np.array([tick]))[0])

    def index(self, series: int, ticks: IntArray, name: Any = None) -> pd.Index:
        """The index of some rising ticks of one series; consecutive ones get a `freq`."""
        times, freq = self.times(series, ticks), self.step(series).freq
        if freq is None or ticks[-1] - ticks[0] != len(ticks) - 1:
            return self.clock.index(times, name)
        if self.clock.kind == "integers":
            return pd.RangeIndex(times[0], times[-1] + freq, freq, name=name)
        index = self.clock.index(times, name)
        # pandas has no name for steps that a clock change or a short month has moved.
        with contextlib.suppress(Exception):
            index.freq = freq
        return index

    def _by_step(self, series: Any) -> Iterator[tuple[Step, Any, IntArray]]:
        """Each rule, which entries of `series` follow it, and their shifts."""
        choices = self.choices[series] if len(self.steps) > 1 else np.zeros((), dtype=int)
        if choices.ndim == 0:
            yield self.steps[choices], ..., self.shifts[series]
            return
        for choice in np.unique(choices).tolist():
            part = choices == choice
            yield self.steps[choice], part, self.shifts[series[part]]


@dataclasses.dataclass(frozen=True, eq=False)
class WallClock:
    """The local times of some series between two ticks, worked out when they are asked for."""

    grids: Grids
    series: IntArray
    starts: IntArray
    stops: IntArray

    def of_series(self, place: int) -> NDArray[np.datetime64] | None:
        """Those of one of the series; None if it has no dates."""
        start, stop = int(self.starts[place]), int(self.stops[place])
        if (table := self._shared) is None:
            return self._at(self.series[place], np.arange(start, stop))
        return table[start - self._first : stop - self._first]

    def of_all(self) -> NDArray[np.datetime64] | None:
        """Those of all, end to end."""
        lengths = self.stops - self.starts
        if (table := self._shared) is None:
            return self._at(self.series.repeat(lengths), ranges(self.starts, lengths))
        return table[ranges(self.starts - self._first, lengths)]

    @functools.cached_property
    def _first(self) -> int:
        return int(self.starts.min())

    @functools.cached_property
    def _shared(self) -> NDArray[np.datetime64] | None:
        """The times of all ticks in their range, if one grid serves all and they overlap enough."""
        stop = self.stops.max()
        if not self.grids.is_shared or stop - self._first > (self.stops - self.starts).sum():
            return None
        return self._at(0, np.arange(self._first, stop))

    def _at(self, series: Any, ticks: IntArray) -> NDArray[np.datetime64] | None:
        clock = self.grids.clock
        return clock.wall_clock(self.grids.times(series, ticks)) if clock.has_dates else None


class Located(NamedTuple):
    """Where the rows of some series lie on their grids."""

    #: Each series' first tick, and the tick after its last.
    starts: IntArray
    stops: IntArray
    #: Each row's tick; None if no series has a gap.
    ticks: IntArray | None
    #: Whether each row is on its grid; None if all are.
    is_near: Mask | None

    def fits(self, rows: Rows) -> Mask:
        """Whether all of a series' rows are on its grid."""
        if self.is_near is None:
            return np.ones(len(rows), dtype=bool)
        return np.logical_and.reduceat(self.is_near, rows.bounds[:-1])

    def gaps(self, rows: Rows, reduce: np.ufunc) -> IntArray:
        """A reduction of the distances between each series' rows; 1 if it has but one row."""
        if self.ticks is None or not (is_long := rows.lengths > 1).any():
            return np.ones(len(rows), dtype=np.int64)
        result, within = np.ones(len(rows), dtype=np.int64), np.diff(self.ticks)
        within = np.delete(within, rows.bounds[1:-1] - 1)
        result[is_long] = reduce.reduceat(within, bounds_of(rows.lengths - 1)[:-1][is_long])
        return result

    def are_coarser(self, rows: Rows) -> Mask:
        """Whether a series has three rows or more, evenly spaced, and none of them neighbours."""
        if self.ticks is None:
            return np.zeros(len(rows), dtype=bool)
        least, most, common = (self.gaps(rows, one) for one in (np.minimum, np.maximum, np.gcd))
        n_gaps = rows.lengths - 1
        is_full = self.stops - self.starts - 1 < 1.3 * least * n_gaps
        # Random gaps may all be multiples of the least, but not many of them.
        is_telling = n_gaps * np.log10(common.clip(1)) > 6
        is_even = (most < 1.2 * least) | (common == least) & (is_full | is_telling)
        return np.asarray((n_gaps > 1) & (least > 1) & is_even)


def locate(rows: Rows, grids: Grids) -> Located:
    """Find each row's tick on its series' grid."""
    series, clock = np.arange(len(rows)), grids.clock
    first, last = rows.spans(clock)
    check_span(
        (last - first) / grids.durations,
        rows.lengths,
        lambda n: (
            f"The times of {rows.label(n)} run from {clock.show(first[n])} to {clock.show(last[n])}"
        ),
    )
    if rows.freqs is not None:
        ends, is_near = grids.locate(np.concatenate([series] * 2), np.concatenate([first, last]))
        starts, stops = ends[: len(rows)], ends[len(rows) :] + 1
        if is_near.all() and np.array_equal(stops - starts, rows.lengths):
            return Located(starts, stops, None, None)
    if rows.codes is not None and grids.is_shared:
        # Each time is located once, however many series have it.
        ticks, is_near = grids.locate(0, clock.numbers(rows.indexes[0]))
        ticks, is_near = ticks[rows.codes], is_near if is_near.all() else is_near[rows.codes]
    else:
        owners = 0 if grids.is_shared else series.repeat(rows.lengths)
        ticks, is_near = grids.locate(owners, rows.times(clock))
    starts, stops = ticks[rows.bounds[:-1]], ticks[rows.bounds[1:] - 1] + 1
    is_rising = ticks[1:] > ticks[:-1]
    is_rising[rows.bounds[1:-1] - 1] = True
    is_whole = is_rising.all() and is_near.all() and np.array_equal(stops - starts, rows.lengths)
    return Located(starts, stops, None if is_whole else ticks, None if is_near.all() else is_near)


def check_span(n_steps: Any, n_rows: IntArray, describe: Callable[[int], str]) -> None:
    """Refuse at once a series whose rows would leave nearly all of its steps empty."""
    if not (n_steps > _SMALL_SPAN).any():
        return
    limit = n_rows + (spacing.MOST_STEPS_PER_ROW * n_rows).clip(_SMALL_SPAN, _LONGEST_GAP)
    if (is_over := n_steps > limit).any():
        number = int(is_over.argmax())
        raise ValueError(
            f"{describe(number)}: about {n_steps[number]:,.0f} steps, for {n_rows[number]:,} rows. "
            "Look for a mistyped time; after so long a break, fit again on the later rows."
        )


def check_order(rows: Rows, clock: Clock, keys: IntArray) -> None:
    """Refuse a series whose `keys`, its rows' times or ticks, don't rise."""
    is_rising = keys[1:] > keys[:-1]
    is_rising[rows.bounds[1:-1] - 1] = True
    if not is_rising.all():
        row = int(is_rising.argmin()) + 1
        time, label = clock.show(rows.times(clock)[row]), rows.label(series_of(rows, row))
        if keys[row] < keys[row - 1]:
            raise ValueError(f"The times of {label} go back at {time}. Sort them first.")
        raise ValueError(
            f"The time {time} occurs more than once in {label}. Keep one row for each time, for "
            "example with groupby(level=-1).mean()."
        )


def series_of(rows: Rows, row: int) -> int:
    """The number of the series that a row belongs to."""
    return int(rows.bounds.searchsorted(row, side="right")) - 1


def find_grids(rows: Rows, clock: Clock, known: Sequence[Step] = ()) -> tuple[Grids, Located]:
    """Each series' grid, with its rows located.

    The longest series shows the spacing best, so all others that fit its grid share it. Those
    that don't, or that are regular at another spacing, choose in the same way among themselves.
    """
    if rows.freqs is not None:
        return _declared_grids(rows, rows.freqs, clock)
    freq = declared_step(rows.indexes[0])
    # pandas gives any two rows that are picked from a regular index a `freq` of their own.
    if rows.codes is not None and freq is not None and (len(rows.indexes[0]) > 2 or not known):
        known = [*known, step_of_freq(clock, freq, int(clock.numbers(rows.indexes[0])[-1]))]
    grids, pending, tried = None, np.arange(len(rows)), list[Step]()
    while len(pending):
        rest = rows.take(pending)
        longest = rest.take(np.array([rest.lengths.argmax()]))
        check_order(longest, clock, times := longest.times(clock))
        # A short or sparse series is taken to have the spacing of those before it.
        step = _step_of(rest, times, longest.label(0), clock, [*known, *tried])
        own, located = _on_step(rest, step, spacing.shift_of(step, times))
        is_settled = located.fits(rest)
        if step not in tried:
            is_settled &= ~_have_own_spacing(rest, located) & ~_skip_weekdays(rest, own, located)
        is_settled[rest.lengths.argmax()] = True
        if grids is None and is_settled.all():
            return own, located
        grids = own if grids is None else grids.replaced(pending, own)
        pending, tried = pending[~is_settled], [*tried, step]
    assert grids is not None
    return grids, locate(rows, grids)


def _step_of(rows: Rows, times: IntArray, label: str, clock: Clock, known: list[Step]) -> Step:
    """The rule of the longest series' times or, if they are sparse days, of all series' times."""
    try:
        return spacing.find_step(clock, times, label, known)
    except ValueError:
        if len(rows) == 1 or clock.kind != "timestamps":
            raise
        with contextlib.suppress(ValueError):
            shared = spacing.find_step(clock, np.unique(every := rows.times(clock)), label)
            # Irregular times also fill a fine grid between them, without being its steps.
            least = np.delete(np.diff(every), rows.bounds[1:-1] - 1).min()
            if shared.duration >= clock.day and least < 1.5 * shared.duration:
                return spacing.find_step(clock, times, label, [shared])
        raise


def _have_own_spacing(rows: Rows, located: Located) -> Mask:
    """Whether a series is coarser than the grid; among sparse ones, a few rows don't show that."""
    is_coarser = located.are_coarser(rows)
    is_sparse = (rows.lengths > 2) & (located.stops - located.starts > 2 * rows.lengths)
    if (is_sparse & ~is_coarser & located.fits(rows)).any():
        return is_coarser & (rows.lengths >= spacing.TELLING_ROWS)
    return is_coarser


def _on_step(rows: Rows, step: Step, shift: int) -> tuple[Grids, Located]:
    """The rows on a rule's grid. With steps of one length, a series may have a shift of its own."""
    grids = Grids.repeating(step, shift, len(rows))
    if isinstance(step, Fixed):
        first = rows.spans(step.clock)[0]
        own = (step.clock.to_local(first) if step.is_local else first) % step.size
        grids = Grids(grids.steps, grids.choices, np.where(grids.locate(0, first)[1], shift, own))
    return grids, locate(rows, grids)


def _skip_weekdays(rows: Rows, grids: Grids, located: Located) -> Mask:
    """Whether a series never has some weekday of the grid, and nearly always has the others."""
    clock, step = grids.clock, grids.steps[0]
    if located.ticks is None or clock.kind != "timestamps" or step.duration > 1.5 * clock.day:
        return np.zeros(len(rows), dtype=bool)
    weekdays = weekday_of(clock, clock.to_local(rows.times(clock))).astype(np.uint8)
    counts = np.bitwise_count(np.bitwise_or.reduceat(1 << weekdays, rows.bounds[:-1]))
    n_steps, share = located.stops - located.starts, counts / counts.max()
    is_long = n_steps * step.duration >= 14 * clock.day
    return np.asarray(is_long & (share < 1) & (rows.lengths > 0.8 * share * n_steps))


def _declared_grids(rows: Rows, freqs: list[Any], clock: Clock) -> tuple[Grids, Located]:
    """The grids that the indexes name. They are counted back from each series' last time."""
    last, series = rows.spans(clock)[1], np.arange(len(rows))
    kinds: dict[Any, int] = {}
    # Hashing an offset is slow, and most series of a list share the very same one.
    by_identity = {
        key: kinds.setdefault(freq, len(kinds))
        for key, freq in {id(one): one for one in freqs}.items()
    }
    numbers = np.array([by_identity[id(freq)] for freq in freqs])
    grids, pending = None, series
    while len(pending):
        leader = pending[0]
        step = step_of_freq(clock, freqs[leader], int(last[leader]))
        members = pending[numbers[pending] == numbers[leader]]
        local = clock.to_local(last[members]) if step.is_local else last[members]
        if isinstance(step, Fixed):
            shifts = local % step.size
        else:
            members = members[(step.locate(local)[1] == 0) | (members == leader)]
            shifts = np.zeros_like(members)
        own = Grids((step,), np.zeros_like(members), shifts)
        if len(members) == len(rows):
            grids = own
            break
        grids = (grids or Grids.repeating(step, 0, len(rows))).replaced(members, own)
        pending = np.setdiff1d(pending, members, assume_unique=True)
    assert grids is not None
    stops = grids.locate(series, last)[0] + 1
    return grids, Located(stops - rows.lengths, stops, None, None)
