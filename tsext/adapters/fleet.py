"""A detector's states for the series of a history, and new rows judged after them."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tsext.adapters import plain
from tsext.adapters.alerts import SCORE, Progress, Spans, Watch
from tsext.adapters.grids import Mask
from tsext.adapters.history import Chunk, History
from tsext.adapters.packed import NEVER, Packed
from tsext.core import BaseDetector, FloatArray, IntArray, States, Verdicts, last_observed, ranges

# A history keeps at least so many steps, in which a row may be sent again or come late.
_FEWEST_KEPT = 32
# The share by which the states grow when a series joins, so that few joins copy them all.
_SPARE_SHARE = 0.25


def kept_steps(core: BaseDetector) -> int:
    """How many of each series' last steps a history keeps."""
    return max(core.context_length + 1 if core.causal else 0, _FEWEST_KEPT)


def take(states: States, numbers: IntArray) -> States:
    """A copy of some series' states."""
    return {name: array[numbers] for name, array in states.items()}


def put(states: States, numbers: IntArray, new: States) -> None:
    """Replace some series' states."""
    for name, array in states.items():
        array[numbers] = new[name]


def feed(
    method: Callable[..., Verdicts],
    states: States,
    numbers: IntArray,
    values: Packed,
    *,
    by_channel: bool = True,
) -> Packed:
    """Pass series that lie end to end to a core's `advance` or `follow`; give the verdicts."""
    bounds = np.append(values.places, len(values.values))
    verdicts = method(states, numbers, values.values, bounds, by_channel=by_channel)
    return dataclasses.replace(values, values=table_of(verdicts))


def table_of(verdicts: Verdicts) -> FloatArray:
    """The verdicts side by side."""
    return np.column_stack([one for one in verdicts if one is not None])


def observed_stops(values: Packed, before: IntArray) -> IntArray:
    """The tick after each series' last observed value, or `before` if that is later."""
    some, stops = np.flatnonzero(values.lengths), before.copy()
    places = values.places[some]
    rows = last_observed(values.values, places + values.lengths[some] - 1, places).max(axis=1)
    some, ticks = some[rows >= 0], (values.starts[some] + rows - places + 1)[rows >= 0]
    stops[some] = np.maximum(stops[some], ticks)
    return stops


def after_gap(core: BaseDetector, values: Packed, some: IntArray, stops: IntArray) -> Packed:
    """The steps of some series from `stops` on, with no more NaN before them than has an effect."""
    gaps = (values.starts[some] - stops).clip(0)
    starts = np.where(gaps > 0, values.starts[some] - core.shortened_gaps(gaps), stops)
    return values.select(some, starts, np.maximum(values.stops[some], starts))


def overwrite(target: Packed, some: IntArray, source: Packed) -> None:
    """Copy the steps that `source` shares with some series of `target`."""
    starts = np.maximum(source.starts, target.starts[some])
    stops = np.minimum(source.stops, target.stops[some]).clip(starts)
    rows = ranges(target.rows(some, starts), stops - starts)
    target.values[rows] = source.take(np.arange(len(some)), starts, stops)


@dataclasses.dataclass(eq=False)
class Fleet:
    """The series of a stream.

    Attributes
    ----------
    history : History
        Each series' latest chunk, and some steps before it.
    states : dict of ndarray
        The core's states after those steps, and maybe spare rows.
    verdicts : Packed
        What was said of those steps, since a state can't go back to say it again.
    observed : ndarray of int
        The tick after each series' last observed value.
    watch : Watch
        The incidents that may still go on.
    """

    history: History
    states: States
    verdicts: Packed
    observed: IntArray
    watch: Watch

    @classmethod
    def of(cls, history: History, states: States) -> Self:
        """A stream that starts where a history ends."""
        stops, width = history.values.stops, history.values.values.shape[1]
        verdicts = Packed.of(np.empty((0, 2 + width)), stops, stops)
        return cls(history, states, verdicts, stops.copy(), Watch.empty(width))

    @property
    def progress(self) -> Progress:
        """How far each series has come."""
        return Progress.of(self.history, self.observed)

    def covers(self, chunk: Chunk) -> Mask:
        """Which series of a chunk go on from the stream, or repeat steps that it has judged."""
        is_covered = (chunk.series >= 0) & ~chunk.is_shifted
        starts, stops = chunk.values.starts, self.history.values.stops[chunk.series]
        if len(some := np.flatnonzero(is_covered & (starts < stops))):
            series = chunk.series[some]
            firsts = np.maximum(starts[some], self.verdicts.starts[series] - 1)
            stops = np.minimum(stops, chunk.values.stops)[some].clip(firsts + 1)
            said = self.verdicts.select(series, firsts, stops)
            is_unsaid = np.logical_or.reduceat(np.isnan(said.values[:, SCORE]), said.places)
            is_covered[some] = ~is_unsaid & (self.history.first_changes(chunk)[some] == NEVER)
        return np.asarray(is_covered)

    def preview(self, core: BaseDetector, chunk: Chunk, some: IntArray, table: Packed) -> None:
        """Judge some known series of a chunk, into `table`, and remember nothing."""
        series = chunk.series[some]
        new = after_gap(core, chunk.values, some, self.history.values.stops[series])
        own = np.arange(len(some))
        overwrite(table, some, feed(core.advance, take(self.states, series), own, new))
        self._recall(core, chunk, some, table)

    def extend(self, core: BaseDetector, chunk: Chunk, joining: States, table: Packed) -> IntArray:
        """Judge a chunk, into `table`, and remember it. Return the numbers of its series.

        `joining` holds the states of those that are new.
        """
        values, is_known = chunk.values, chunk.series >= 0
        stops = np.where(is_known, self.history.values.stops[chunk.series], values.starts)
        self._recall(core, chunk, np.flatnonzero(is_known), table)
        reach, everyone = kept_steps(core), np.arange(len(values))
        history, verdicts = self._without_long_absent(chunk, stops, reach)
        # Rows from before the kept steps are neither judged nor kept.
        starts = np.where(is_known, history.values.starts[chunk.series], values.starts)
        starts = np.maximum(values.starts, starts)
        kept = values.select(everyone, starts, np.maximum(values.stops, starts))
        history, series = history.extended(dataclasses.replace(chunk, values=kept))
        self._enroll(core, series[~is_known], joining, values.starts[~is_known])
        new = after_gap(core, values, everyone, stops)
        overwrite(table, everyone, feed(core.follow, self.states, series, new))
        self.verdicts = verdicts
        self.record(core, history, series, kept, table.select(everyone, kept.starts, kept.stops))
        return series

    def record(
        self, core: BaseDetector, history: History, series: IntArray, values: Packed, table: Packed
    ) -> None:
        """Keep a history that some series' values have extended, and the verdicts on those."""
        verdicts, reach = self.verdicts.merged(series, table), kept_steps(core)
        self.observed = self.observed.copy()
        self.observed[series] = observed_stops(values, self.observed[series])
        firsts = history.values.stops - reach
        firsts[series] = np.minimum(firsts[series], values.starts)
        # Trimming only now and then keeps the usual tick quick.
        if (firsts - history.values.starts).max() > reach:
            history = history.since(firsts)
            span = history.values.starts, history.values.stops
            verdicts = verdicts.select(np.arange(len(history)), *span)
        self.history, self.verdicts = history, verdicts

    def saved(self) -> plain.Plain:
        """All but the history, as plain data."""
        return {
            "states": self.states,
            "verdicts": plain.from_packed(self.verdicts),
            "observed": self.observed,
            "runs": self.watch.runs._asdict(),
            "incidents": self.watch.incidents._asdict(),
        }

    @classmethod
    def restored(cls, history: History, saved: plain.Plain) -> Self:
        """The reverse of `saved`. It shares no array that a stream writes to."""
        watch = Watch(Spans(**saved["runs"]), Spans(**saved["incidents"]))
        states = {name: np.array(array) for name, array in saved["states"].items()}
        return cls(history, states, plain.to_packed(saved["verdicts"]), saved["observed"], watch)

    def _recall(self, core: BaseDetector, chunk: Chunk, some: IntArray, table: Packed) -> None:
        """Fill in the steps that the stream has passed: as they were judged, or else anew."""
        known, values = self.history.values, chunk.values
        some = some[values.starts[some] < known.stops[chunk.series[some]]]
        if not len(some):
            return
        series = chunk.series[some]
        starts = np.maximum(values.starts[some], known.starts[series])
        stops = np.minimum(values.stops[some], known.stops[series]).clip(starts)
        said, given = (
            self.verdicts.select(series, starts, stops),
            values.select(some, starts, stops),
        )
        is_late = ~self.covers(chunk)[some] & (starts < stops)
        overwrite(table, some[~is_late], said.select(np.flatnonzero(~is_late)))
        if not len(late := np.flatnonzero(is_late)):
            return
        # The state can't go back, so a copy of it reads the steps before the late ones again.
        states, own = core.interrupted(take(self.states, series[late])), np.arange(len(late))
        firsts = np.maximum(starts[late] - kept_steps(core), known.starts[series[late]])
        replay = known.select(series[late], firsts, stops[late]).merged(own, given.select(late))
        overwrite(table, some[late], feed(core.advance, states, own, replay.select(own)))

    def _without_long_absent(
        self, chunk: Chunk, stops: IntArray, reach: int
    ) -> tuple[History, Packed]:
        """Drop the kept steps of series that rejoin the fleet, however long they were away."""
        history, starts = self.history, chunk.values.starts
        is_back = starts - stops > reach
        if is_back.any():
            is_back &= starts <= self.progress.present[chunk.series] + reach
        if not is_back.any():
            return history, self.verdicts

        def emptied(packed: Packed) -> Packed:
            ends = packed.starts.copy(), packed.stops.copy()
            for end in ends:
                end[chunk.series[is_back]] = starts[is_back]
            return Packed(packed.values, *ends, packed.places)

        return dataclasses.replace(history, values=emptied(history.values)), emptied(self.verdicts)

    def _enroll(self, core: BaseDetector, series: IntArray, states: States, starts: Any) -> None:
        if not len(series):
            return
        n_rows, needed = len(next(iter(self.states.values()))), int(series[-1]) + 1
        if needed > n_rows:
            spare = core.blank_states(needed - n_rows + int(_SPARE_SHARE * n_rows))
            for name, array in spare.items():
                self.states[name] = np.concatenate([self.states[name], array])
        put(self.states, series, states)
        self.observed = np.r_[self.observed, starts]
