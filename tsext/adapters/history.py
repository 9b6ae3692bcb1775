"""Where in time the rows of a series go. The rule is in the manual, under "Series and time"."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.adapters import grids as grid_tools
from tsext.adapters.clock import Clock
from tsext.adapters.grids import Grids, Located, Mask
from tsext.adapters.packed import NEVER, Packed
from tsext.adapters.roster import Roster
from tsext.adapters.rows import Rows
from tsext.adapters.sketch import ROUNDING, UNRELATED, distance, sketch_of
from tsext.adapters.spacing import TELLING_ROWS, refuse_coded_dates
from tsext.core import FloatArray, IntArray, bounds_of, last_observed, ranges

# The overlap that shows whether rows contradict the history.
_COMPARED_STEPS = 32
# Values that differ by less than this share are the same, computed twice.
_RECOMPUTED = 1e-9


@dataclasses.dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows on their series' grids, with NaN in the steps that have no row."""

    rows: Rows
    #: Each series' number in the history; -1 if it is new.
    series: IntArray
    #: None if the times don't matter, so that each series' rows are its steps.
    grids: Grids | None
    values: Packed
    #: Each row's place in `values`; None if there is no gap.
    places: IntArray | None = None
    #: Whether a series lies between the steps of its history, and so can't continue it.
    is_shifted: Mask | bool = False

    @classmethod
    def untimed(cls, rows: Rows, series: IntArray) -> Self:
        """The rows as they are."""
        return cls(rows, series, None, Packed.of(rows.values, 0 * rows.lengths, rows.lengths))

    @classmethod
    def alone(cls, rows: Rows, clock: Clock | None = None, known: Any = ()) -> Self:
        """New series, on the grids that their times show; `known` rules are tried first."""
        grids, located = grid_tools.find_grids(rows, clock or rows.clock, known)
        return cls.at(rows, np.full(len(rows), -1), grids, located)

    @classmethod
    def at(cls, rows: Rows, series: IntArray, grids: Grids, located: Located) -> Self:
        """Rows that have been located."""
        starts, stops, ticks, _ = located
        if ticks is None:
            return cls(rows, series, grids, Packed.of(rows.values, starts, stops))
        grid_tools.check_order(rows, grids.clock, ticks)
        bounds = bounds_of(stops - starts)
        places = ticks + (bounds[:-1] - starts).repeat(rows.lengths)
        values = np.full((bounds[-1], rows.values.shape[1]), np.nan)
        values[places] = rows.values
        return cls(rows, series, grids, Packed.of(values, starts, stops), places)

    def after(self, earlier: Packed, series: IntArray, starts: IntArray) -> Self:
        """With each series begun at an earlier tick, by the values of one of `earlier`."""
        own = self.values
        if np.array_equal(starts, own.starts):
            return self
        joined = Packed.of(
            earlier.take(series.clip(0), starts, own.stops).copy(), starts, own.stops
        )
        places = ranges(joined.rows(np.arange(len(own)), own.starts), own.lengths)
        joined.values[places] = own.values
        return dataclasses.replace(self, values=joined, places=self.pick(places))

    def pick(self, results: NDArray[Any]) -> NDArray[Any]:
        """From a result for each step, those of the rows."""
        return results if self.places is None else results[self.places]

    def steps_of_first(self, n_rows: int) -> IntArray:
        """How many steps each series' first rows span."""
        counts = np.minimum(self.rows.lengths, n_rows)
        if self.places is None or not n_rows:
            return counts
        return self.places[self.rows.bounds[:-1] + counts - 1] + 1 - self.values.places

    def wall_clock(self, number: int, start: int, stop: int) -> NDArray[np.datetime64] | None:
        """The local times of one series' ticks."""
        if self.grids is not None:
            return self.grids.clock.wall_clock(self.grids.times(number, np.arange(start, stop)))
        own = self.rows.take(np.array([number]))
        return own.clock.wall_clock(own.times(own.clock)[start:stop])


@dataclasses.dataclass(frozen=True, eq=False)
class History(Roster):
    """The series that an estimator has seen, each on its grid. It never changes."""

    grids: Grids
    values: Packed

    @classmethod
    def of(cls, chunk: Chunk, *, is_sketched: bool = True, is_kept: bool = True) -> Self:
        """The history of new series. One that `is_kept` does not share the user's array."""
        assert chunk.grids is not None
        values = chunk.values
        if is_kept and chunk.places is None:
            values = dataclasses.replace(values, values=values.values.copy())
        sketch = sketch_of(chunk.rows) if is_sketched else None
        return cls(chunk.rows.keys, sketch, chunk.grids, values)

    @property
    def clock(self) -> Clock:
        """What the times count."""
        return self.grids.clock

    @property
    def earliest(self) -> int:
        """The first time of any series."""
        return int(self.grids.times(np.arange(len(self)), self.values.starts).min())

    def following(self, rows: Rows, start: int | None = None) -> Rows:
        """Give an array the times after the last known step, or from a tick. Others keep theirs."""
        if not rows.is_array or self.keys is not None:
            return rows
        ticks = (self.values.stops[0] if start is None else start) + np.arange(rows.lengths[0])
        return dataclasses.replace(rows, indexes=[self.grids.index(0, ticks)], is_array=False)

    def repeating(self, rows: Rows) -> Rows:
        """Give an array that repeats the latest values, or the start of training, their times."""
        if not rows.is_array or self.keys is not None:
            return rows
        only, stops = np.zeros(1, dtype=np.int64), self.values.stops
        latest = self.values.take(only, stops - rows.lengths, stops)
        if np.allclose(rows.values, latest, _RECOMPUTED, 0, equal_nan=True):
            return self.following(rows, stops[0] - rows.lengths[0])
        sketch = self.sketch
        is_telling = sketch and rows.lengths[0] >= min(TELLING_ROWS, sketch.lengths[0])
        if sketch and is_telling and sketch.distances(rows, only)[0] <= ROUNDING:
            return self.following(rows, self.grids.locate(0, sketch.firsts)[0][0])
        return rows

    def place(
        self, rows: Rows, series: IntArray, *, may_shift: bool = False, may_skip: bool = False
    ) -> Chunk:
        """Put rows on their series' grids, and those of new series on grids of their own.

        With `may_shift`, a series may lie between its known steps, at the same spacing. With
        `may_skip`, it may have only every so many steps.
        """
        if not self.clock.can_read(rows.clock):
            raise ValueError(
                f"Training had {self.clock}, but {rows.label(0)} has {rows.clock}. Use one kind "
                "of index, and a time zone in both or neither."
            )
        grids = self._with_own_grids(rows, self.grids.take(series.clip(0)), series < 0)
        located = grid_tools.locate(rows, grids)
        if (is_shifted := ~located.fits(rows) & (series >= 0)).any():
            if not may_shift:
                raise ValueError(_off_grid(rows, grids, located))
            known, grids = grids, self._with_own_grids(rows, grids, is_shifted)
            check_spacing(rows, grids, known, is_shifted, each=True)
            located = grid_tools.locate(rows, grids)
        if not may_skip:
            self._refuse_coarser(rows, series, grids, located)
        chunk = Chunk.at(rows, series, grids, located)
        return dataclasses.replace(chunk, is_shifted=is_shifted)

    def align(self, rows: Rows, series: IntArray) -> Packed:
        """Covariates on the grids of their series, with a last column of ones where there is a row.

        Rows between the steps, and those of unknown series, are left out.
        """
        starts, stops = np.zeros((2, len(self)), dtype=np.int64)
        if not len(known := np.flatnonzero(series >= 0)):
            return Packed.of(np.empty((0, rows.values.shape[1] + 1)), starts, stops)
        known = known[np.argsort(series[known])]
        rows, series = rows.take(known), series[known]
        if not self.clock.can_read(rows.clock):
            raise ValueError(
                f"The series have {self.clock}, but {rows.label(0)} has {rows.clock}. Use one "
                "kind of index, and a time zone in both or neither."
            )
        rows = rows.with_values(np.column_stack([rows.values, np.ones(len(rows.values))]), ())
        grids = self.grids.take(series)
        located = grid_tools.locate(rows, grids)
        if located.ticks is not None:
            grid_tools.check_order(rows, self.clock, times := rows.times(self.clock))
            owners = np.arange(len(rows)).repeat(rows.lengths)
            # Of several rows near one step, the nearest counts.
            errors = np.abs(times - grids.times(owners, located.ticks))
            kept = np.argsort(-errors, kind="stable")
            kept = kept if located.is_near is None else kept[located.is_near[kept]]
            values = np.full(((located.stops - located.starts).sum(), rows.values.shape[1]), np.nan)
            placed = Packed.of(values, located.starts, located.stops)
            values[placed.rows(owners[kept], located.ticks[kept])] = rows.values[kept]
            rows = rows.with_values(values, ())
        starts[series], stops[series] = located.starts, located.stops
        return Packed.of(rows.values, starts, stops)

    def first_changes(self, chunk: Chunk) -> IntArray:
        """For each series of a chunk, the first known tick that it corrects; else `NEVER`."""
        changes, known = np.full(len(chunk.series), NEVER), np.flatnonzero(chunk.series >= 0)
        if len(known):
            new = chunk.values.select(known)
            changes[known] = self.values.first_change(chunk.series[known], new, _RECOMPUTED)
        return changes

    def extended(self, chunk: Chunk) -> tuple[Self, IntArray]:
        """With the chunk's values where it has some, and the number of each of its series."""
        assert chunk.grids is not None
        history, series = self.enrolled(chunk.rows, chunk.series)
        grids, new = self.grids, np.flatnonzero(chunk.series < 0)
        if len(new):
            grids = grids.replaced(series[new], chunk.grids.take(new))
        self.check_break(chunk)
        values = self.values.merged(series, chunk.values)
        return dataclasses.replace(history, grids=grids, values=values), series

    def since(self, ticks: IntArray) -> Self:
        """A copy of each series from a tick on, with a gap at that tick filled from before it."""
        packed, series = self.values, np.arange(len(self))
        kept = packed.select(series, ticks.clip(packed.starts), packed.stops)
        kept = dataclasses.replace(kept, values=kept.values.copy())
        rows = last_observed(packed.values, packed.rows(series, kept.starts), packed.places)
        carried = packed.values[rows, np.arange(rows.shape[1])]
        kept.values[kept.places] = np.where(rows < 0, np.nan, carried)
        return dataclasses.replace(self, values=kept)

    def context_starts(self, chunk: Chunk, length: int | None, *, compare: bool = True) -> IntArray:
        """For each series of a chunk, the tick from which the history leads up to it.

        That is `length` steps, or all, and further back over a gap. A series that does not go on
        from the history, or with `compare` one that plainly contradicts it, starts afresh.
        """
        series, starts = chunk.series.clip(0), chunk.values.starts.copy()
        earliest, stops = self.values.starts[series], self.values.stops[series]
        goes_on = (chunk.series >= 0) & ~chunk.is_shifted & (earliest < starts) & (starts <= stops)
        if length == 0 or not goes_on.any():
            return starts
        overlaps = np.minimum(stops, chunk.values.stops) - starts
        if compare and len(shared := np.flatnonzero(goes_on & (overlaps > 1))):
            goes_on[shared] = self._distances(chunk, shared) < UNRELATED
        first = earliest if length is None else np.maximum(earliest, starts - length)
        starts[goes_on] = self.values.reach_back(series[goes_on], first[goes_on])
        return starts

    def check_break(self, chunk: Chunk) -> None:
        """Refuse rows that lie so far from their series that a time must be mistyped."""
        known = np.flatnonzero(chunk.series >= 0)
        series, new = chunk.series[known], chunk.values
        stops = np.maximum(self.values.stops[series], new.stops[known])
        n_steps = stops - np.minimum(self.values.starts[series], new.starts[known])

        def describe(number: int) -> str:
            own, other = series[number], known[number]
            last = self.grids.show(own, self.values.stops[own] - 1)
            return (
                f"So far {self.label(own)} ends at {last}, and its new rows start at "
                f"{self.grids.show(own, new.starts[other])}"
            )

        # A stream keeps only its last steps, but its sketch knows how long the training was.
        n_rows = self.values.lengths if self.sketch is None else self.sketch.lengths
        n_rows = np.maximum(n_rows, self.values.lengths)[series] + new.lengths[known]
        grid_tools.check_span(n_steps, n_rows, describe)
        if self.clock.kind == "integers" and len(jumps := np.flatnonzero(n_steps > n_rows)):
            own, other = series[jumps[0]], known[jumps[:1]]
            ticks = np.arange(self.values.starts[own], self.values.stops[own])[-1000:]
            times = self.grids.times(own, ticks), chunk.rows.take(other).times(self.clock)
            refuse_coded_dates(np.union1d(*times), self.label(own))

    def refuse_renumbered(self, chunk: Chunk) -> None:
        """Refuse new values that start at row 0 again, as an array's do in sktime's pipelines."""
        if self.clock.kind != "integers" or (chunk.series < 0).any():
            return
        is_short = chunk.values.stops < self.values.stops[chunk.series]
        if not is_short.all() or chunk.rows.spans(self.clock)[0].any():
            return
        if np.median(self._distances(chunk, np.arange(len(is_short)))) > 2 * ROUNDING:
            own = chunk.series[0]
            raise ValueError(
                "The new rows are numbered from 0, so they would replace the first values of the "
                f"series. Number them from {self.grids.show(own, self.values.stops[own])}, or pass "
                "an array to the estimator itself or to a pipeline that was built with *."
            )

    def index(self, series: IntArray, ticks: IntArray, names: list[Any]) -> pd.Index:
        """The index of a frame with a row for each pair of series and tick."""
        if self.keys is None:
            return self.grids.index(0, ticks, names[0])
        if self.grids.is_shared:
            codes, unique = pd.factorize(ticks, sort=True)
            times = self.grids.index(0, unique)
        else:
            codes, unique = pd.factorize(self.grids.times(series, ticks), sort=True)
            times = self.clock.index(unique)
        keys = self.keys
        if not isinstance(keys, pd.MultiIndex):
            keys = pd.MultiIndex.from_arrays([keys])
        all_codes = [*(one[series] for one in keys.codes), codes]
        return pd.MultiIndex([*keys.levels, times], all_codes, names=names, verify_integrity=False)

    def _distances(self, chunk: Chunk, some: IntArray) -> FloatArray:
        """How far some series of a chunk are from the history, where they first overlap it."""
        starts, shape = chunk.values.starts[some], (len(some), 2 * _COMPARED_STEPS, -1)
        span = starts - _COMPARED_STEPS, starts + _COMPARED_STEPS
        known = self.values.take(chunk.series[some], *span).reshape(shape)
        return distance(chunk.values.take(some, *span).reshape(shape), known)

    def _with_own_grids(self, rows: Rows, grids: Grids, chosen: Mask) -> Grids:
        if not chosen.any():
            return grids
        some = np.flatnonzero(chosen)
        own, _ = grid_tools.find_grids(rows.take(some), self.clock, self.grids.steps)
        return grids.replaced(some, own)

    def _refuse_coarser(self, rows: Rows, series: IntArray, grids: Grids, located: Located) -> None:
        """Refuse new rows that come at a multiple of their series' spacing."""
        if located.ticks is None:
            return
        is_beyond = (series >= 0) & (located.stops > self.values.stops[series])
        if not (is_coarser := located.are_coarser(rows) & is_beyond).any():
            return
        gaps, density = located.gaps(rows, np.minimum), self._density(series.clip(0))
        # A few rows of a sparse series, or of one among many, may be evenly spaced by chance.
        is_telling = (density > 0.9) & is_coarser[rows.lengths > 2].all()
        is_coarser &= (is_telling | (rows.lengths >= TELLING_ROWS)) & (gaps * density > 1.2)
        if is_coarser.any():
            number = int(is_coarser.argmax())
            raise ValueError(
                f"Training had a spacing of {grids.step(number)}, but {rows.label(number)} has a "
                f"row only every {gaps[number]} steps. Resample it, or fit a model to its own "
                "spacing; if the steps between are missing, add them with asfreq."
            )

    def _density(self, series: IntArray) -> FloatArray:
        """The share of some series' latest steps that have a value."""
        stops = self.values.stops[series]
        is_missing = np.isnan(self.values.take(series, stops - _COMPARED_STEPS, stops)).all(axis=1)
        counts = (~is_missing).reshape(len(series), -1).sum(axis=1)
        return np.asarray(counts / self.values.lengths[series].clip(1, _COMPARED_STEPS))


def check_spacing(
    rows: Rows, grids: Grids, trained: Grids, chosen: Mask | bool = True, *, each: bool = False
) -> None:
    """Refuse series whose steps last longer or shorter than any in training, or `each` its own."""
    if grids.clock.kind != trained.clock.kind and not (grids.clock.day and trained.clock.day):
        return
    own, known = (one.durations / (one.clock.day or 1) for one in (grids, trained))
    ratios = own[:, None] / (known[:, None] if each else np.unique(known))
    if (is_other := (np.abs(np.log(ratios)).min(axis=1) > 0.05) & chosen).any():
        number = int(is_other.argmax())
        raise ValueError(
            f"Training had a spacing of {trained.step(number * each)}, but {rows.label(number)} "
            f"has one of {grids.step(number)}. Resample it, or fit a model to its own spacing."
        )


def _off_grid(rows: Rows, grids: Grids, located: Located) -> str:
    assert located.is_near is not None
    row = int(located.is_near.argmin())
    number, time = grid_tools.series_of(rows, row), grids.clock.show(rows.times(grids.clock)[row])
    return (
        f"The time {time} of {rows.label(number)} does not continue the training data's spacing "
        f"of {grids.step(number)}. Pass one row for each step."
    )
