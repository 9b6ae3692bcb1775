"""The values of many series in one array, addressed by tick."""

import dataclasses
from typing import Any, Self

import numpy as np

from tsext.core import FloatArray, IntArray, bounds_of, last_observed, ranges

#: What `Packed.first_change` gives for a series in which nothing changes.
NEVER = np.iinfo(np.int64).max

# Room to grow that a series gets when it is moved: a share of its length, and a few steps.
_SPARE_SHARE, _SPARE_STEPS = 0.25, 8


@dataclasses.dataclass(frozen=True, eq=False)
class Packed:
    """Series `i` has the ticks from `starts[i]` up to `stops[i]`, from the row `places[i]` on.

    It never changes. `merged` gives a new one, which shares the array where it only adds rows
    after each series, so that a stream grows in constant time and a failed update harms nothing.
    """

    values: FloatArray
    starts: IntArray
    stops: IntArray
    places: IntArray
    #: The tick up to which each series has room; None if there is none to spare.
    limits: IntArray | None = None
    #: How far that room has been written, by any of those that share the array.
    written: IntArray | None = None

    @classmethod
    def of(cls, values: FloatArray, starts: IntArray, stops: IntArray) -> Self:
        """Series that lie end to end."""
        return cls(values, starts, stops, bounds_of(stops - starts)[:-1])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> IntArray:
        """The number of steps in each series."""
        return self.stops - self.starts

    def rows(self, series: Any, ticks: Any) -> IntArray:
        """Where some series' ticks lie in `values`."""
        return np.asarray(self.places[series] + (ticks - self.starts[series]))

    def take(self, series: IntArray, starts: IntArray, stops: IntArray) -> FloatArray:
        """Some series' values between two ticks, end to end; NaN where they have none.

        The result may be a view.
        """
        firsts = starts.clip(self.starts[series], self.stops[series])
        counts = stops.clip(self.starts[series], self.stops[series]) - firsts
        inside = self.values[_runs(self.rows(series, firsts), counts)]
        if np.array_equal(counts, stops - starts):
            return inside
        bounds = bounds_of(stops - starts)
        values = np.full((bounds[-1], inside.shape[1]), np.nan)
        values[ranges(bounds[:-1] + firsts - starts, counts)] = inside
        return values

    def select(self, series: IntArray, starts: Any = None, stops: Any = None) -> Self:
        """Some series, whole or between two ticks."""
        starts = self.starts[series] if starts is None else starts
        stops = self.stops[series] if stops is None else stops
        return self.of(self.take(series, starts, stops), starts, stops)

    def padded(self, count: int) -> Self:
        """With empty series added, up to `count`."""
        if count == len(self):
            return self
        arrays = self.starts, self.stops, self.places
        return type(self)(self.values, *(np.pad(one, (0, count - len(self))) for one in arrays))

    def reach_back(self, series: IntArray, ticks: IntArray, period: int = 1) -> IntArray:
        """The ticks, moved back to the values that would fill gaps in the `period` steps there."""
        starts, stops = self.starts[series], self.stops[series]
        if not len(inside := np.flatnonzero((ticks > starts) & (stops > starts))):
            return ticks
        series, ticks = series[inside], ticks.copy()
        wanted = np.minimum(ticks[inside, None] + np.arange(period), stops[inside, None] - 1)
        rows, firsts = self.rows(series[:, None], wanted), self.places[series, None]
        found = last_observed(self.values, rows, firsts, period)
        earliest = np.where(found < 0, rows[..., None], found).min(axis=(1, 2))
        ticks[inside] = np.minimum(ticks[inside], earliest - firsts[:, 0] + starts[inside])
        return ticks

    def first_change(self, series: IntArray, new: "Packed", tolerance: float = 0.0) -> IntArray:
        """The first tick of each series at which `new` has another value, or fills a gap."""
        own = np.arange(len(new))
        stops = np.minimum(new.stops, self.stops[series]).clip(new.starts)
        changes = np.full(len(new), NEVER)
        if (stops > new.starts).any():
            before, after = self.take(series, new.starts, stops), new.take(own, new.starts, stops)
            is_same = (before == after) | (np.abs(before - after) <= tolerance * np.abs(before))
            rows = np.flatnonzero(~(is_same | np.isnan(after)).all(axis=1))[::-1]
            bounds = bounds_of(stops - new.starts)
            owners = bounds.searchsorted(rows, side="right") - 1
            changes[owners] = new.starts[owners] + rows - bounds[owners]
        return changes

    def merged(self, series: IntArray, new: "Packed") -> Self:
        """With the values of `new` where it has some. Numbers beyond the last add series."""
        added = max(int(series.max()) + 1 - len(self), 0)
        starts, stops = (
            np.concatenate([a, np.zeros(added, int)]) for a in (self.starts, self.stops)
        )
        is_empty = starts[series] == stops[series]
        starts[series] = np.where(is_empty, new.starts, np.minimum(starts[series], new.starts))
        stops[series] = np.where(is_empty, new.stops, np.maximum(stops[series], new.stops))
        if self.written is not None and not added and self._has_room(series, new, starts, stops):
            result = dataclasses.replace(self, stops=stops)
            self.written[series] = stops[series]
        else:
            result = self._moved(starts, stops)
        rows = _runs(result.rows(series, new.starts), new.lengths)
        values = new.take(np.arange(len(new)), new.starts, new.stops)
        result.values[rows] = np.where(np.isnan(values), result.values[rows], values)
        return result

    def _has_room(self, series: IntArray, new: "Packed", starts: IntArray, stops: IntArray) -> bool:
        """Whether `new` can be written without a change to what any other holder sees."""
        return bool(
            self.written is not None
            and self.limits is not None
            and np.array_equal(starts, self.starts)
            and (stops <= self.limits).all()
            and np.array_equal(self.written[series], self.stops[series])
            and (self.first_change(series, new) == NEVER).all()
        )

    def _moved(self, starts: IntArray, stops: IntArray) -> Self:
        """The same values in a new array, with room from `starts` to beyond `stops`."""
        room = stops - starts + ((stops - starts) * _SPARE_SHARE).astype(np.int64) + _SPARE_STEPS
        bounds, series = bounds_of(room), np.arange(len(self))
        values = np.full((bounds[-1], self.values.shape[1]), np.nan)
        moved = type(self)(values, starts, stops, bounds[:-1], starts + room, stops.copy())
        rows = _runs(moved.rows(series, self.starts), self.lengths)
        values[rows] = self.take(series, self.starts, self.stops)
        return moved


def _runs(firsts: IntArray, counts: IntArray) -> slice | IntArray:
    """Runs of rows, as a slice if they follow one another."""
    if len(firsts) and np.array_equal(firsts[1:], firsts[:-1] + counts[:-1]):
        return slice(firsts[0], firsts[-1] + counts[-1])
    return ranges(firsts, counts)
