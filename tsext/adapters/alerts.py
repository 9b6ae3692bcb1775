"""From flagged and missing steps to a table of incidents."""

import dataclasses
import datetime
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tsext.adapters.grids import Grids, Mask
from tsext.adapters.history import History
from tsext.adapters.packed import Packed
from tsext.core import FloatArray, IntArray, ranges

#: A number of steps, or a length of time such as "15min".
Duration = int | str | datetime.timedelta | np.timedelta64
MIN_DURATION, COOLDOWN, NO_DATA = 1, 30, 10
#: The columns of a table of verdicts, which has a row for each step; the channels come last.
SCORE, FLAG, CHANNELS = 0, 1, slice(2, None)

# At most so many columns are blamed, each with at least this share of the first one's score.
_MOST_BLAMED, _BLAMED_SHARE = 5, 0.5


class Rules(NamedTuple):
    """What makes an incident, in steps of each series."""

    min_duration: IntArray
    cooldown: IntArray
    no_data: IntArray | None

    @classmethod
    def of(
        cls, grids: Grids, min_duration: Duration, cooldown: Duration, no_data: Duration | None
    ) -> Self:
        """Check a user's rules, and count them in steps."""
        return cls(
            _steps(min_duration, "min_duration", grids, 1),
            _steps(cooldown, "cooldown", grids, 0),
            None if no_data is None else _steps(no_data, "no_data", grids, 1),
        )


class Spans(NamedTuple):
    """Stretches of some series, from a first to a last tick, with their highest verdicts."""

    series: IntArray
    firsts: IntArray
    lasts: IntArray
    peaks: FloatArray

    @classmethod
    def none(cls, width: int) -> Self:
        """No stretch, of verdicts with so many columns."""
        series, firsts, lasts = np.zeros((3, 0), dtype=np.int64)
        return cls(series, firsts, lasts, np.zeros((0, width)))

    def take(self, rows: Any) -> "Spans":
        """Some of them."""
        return Spans(*(array[rows] for array in self))

    def joined(self, other: "Spans", reach: IntArray) -> "Spans":
        """These and others, as one wherever at most a series' `reach` steps lie between."""
        both = Spans._make(map(np.concatenate, zip(self, other, strict=True)))
        if not len(both.series):
            return both
        series, firsts, lasts, peaks = both.take(np.lexsort((both.lasts, both.firsts, both.series)))
        is_apart = (np.diff(series) != 0) | (firsts[1:] - lasts[:-1] - 1 > reach[series[1:]])
        heads = np.flatnonzero(np.r_[True, is_apart])
        highest = (np.maximum.reduceat(array, heads) for array in (lasts, peaks))
        return Spans(series[heads], firsts[heads], *highest)


class Found(NamedTuple):
    """Incidents of one kind, and whether each is named for the first time and may still go on."""

    spans: Spans
    is_new: Mask
    is_open: Mask


class Progress(NamedTuple):
    """How far each series of a fleet has come, in ticks."""

    #: The tick after its last row, and after its last observed value.
    stops: IntArray
    observed: IntArray
    #: The tick after the latest time of any series.
    present: IntArray

    @classmethod
    def of(cls, history: History, observed: IntArray) -> Self:
        """The progress of a history's series."""
        series, stops, grids = np.arange(len(history)), history.values.stops, history.grids
        latest = np.full(len(series), grids.times(series, stops - 1).max())
        return cls(stops, observed, np.maximum(grids.locate(series, latest)[0] + 1, stops))


@dataclasses.dataclass(frozen=True, eq=False)
class Watch:
    """The runs of flags and the incidents that may still go on."""

    runs: Spans
    incidents: Spans

    @classmethod
    def empty(cls, n_columns: int) -> Self:
        """Before any step."""
        return cls(*[Spans.none(2 + n_columns)] * 2)

    def step(
        self,
        series: IntArray,
        values: Packed,
        verdicts: Packed,
        before: Progress,
        after: Progress,
        rules: Rules,
    ) -> tuple[Self, dict[str, Found]]:
        """Take new steps of some series. Give the next watch, and the incidents of each kind."""
        watch, anomalies = self._anomalies(series, verdicts, after.stops, rules)
        found = {"anomaly": anomalies}
        if rules.no_data is not None:
            found["no data"] = _silences(series, values, before, after, rules.no_data)
        return watch, found

    def _anomalies(
        self, series: IntArray, verdicts: Packed, stops: IntArray, rules: Rules
    ) -> tuple[Self, Found]:
        rows = np.flatnonzero(verdicts.values[:, FLAG] == 1)
        owners = verdicts.places.searchsorted(rows, side="right") - 1
        ticks = verdicts.starts[owners] + rows - verdicts.places[owners]
        flagged = Spans(series[owners], ticks, ticks, verdicts.values[rows])
        runs = self.runs.joined(flagged, 0 * stops)
        lasting = runs.take(runs.lasts - runs.firsts + 1 >= rules.min_duration[runs.series])
        incidents = self.incidents.joined(lasting, rules.cooldown)
        runs = runs.take(runs.lasts + 1 == stops[runs.series])
        # A run that is still too short may yet join the incident before it.
        earliest = stops.copy()
        earliest[runs.series] = runs.firsts
        is_open = (
            earliest[incidents.series] - incidents.lasts - 1 <= rules.cooldown[incidents.series]
        )
        # Each series had at most one open incident, and a new one starts later than that.
        known = np.full(len(stops), np.iinfo(np.int64).min)
        known[self.incidents.series] = self.incidents.firsts
        is_new = incidents.firsts > known[incidents.series]
        shown = np.isin(incidents.series, series)
        watch = type(self)(runs, incidents.take(is_open))
        return watch, Found(incidents.take(shown), is_new[shown], is_open[shown])


def _silences(
    series: IntArray, values: Packed, before: Progress, after: Progress, shortest: IntArray
) -> Found:
    """The long runs of steps without a value that new steps show.

    A series that sends no rows is silent up to the fleet's present, and is named only once.
    """
    everyone, is_observed = np.arange(len(after.stops)), ~np.isnan(values.values).all(axis=1)
    owners = np.r_[everyone, series.repeat(values.lengths)[is_observed], everyone]
    ticks = ranges(values.starts, values.lengths)[is_observed]
    ticks = np.r_[before.observed - 1, ticks, after.present]
    order = np.argsort(owners, kind="stable")
    owners, ticks = owners[order], ticks[order]
    rows = np.flatnonzero((np.diff(owners) == 0) & (np.diff(ticks) > shortest[owners[1:]]))
    owners, firsts, lasts = owners[rows], ticks[rows] + 1, ticks[rows + 1] - 1
    was_known = (firsts == before.observed[owners]) & (
        before.present[owners] - firsts >= shortest[owners]
    )
    shown = ~was_known | np.isin(owners, series)
    spans = Spans(owners, firsts, lasts, np.full((len(rows), 2), np.nan))
    return Found(spans.take(shown), ~was_known[shown], (firsts == after.observed[owners])[shown])


def table_of(
    history: History,
    columns: Sequence[Any],
    found: dict[str, Found],
    *,
    has_news: bool,
) -> pd.DataFrame:
    """A row for each incident of each kind, in the order of their starts."""
    parts = [(*spans[:3], spans.peaks[:, SCORE], *marks) for spans, *marks in found.values()]
    series, firsts, lasts, peaks, is_new, is_open = map(np.concatenate, zip(*parts, strict=True))
    starts, ends = (history.grids.times(series, ticks) for ticks in (firsts, lasts))
    blamed = [
        one for spans, *_ in found.values() for one in _blamed(spans.peaks[:, CHANNELS], columns)
    ]
    table = {
        "series": None if history.keys is None else history.keys[series].to_flat_index(),
        "kind": np.repeat(list(found), [len(part[0]) for part in parts]),
        "start": history.clock.index(starts),
        "end": history.clock.index(ends),
        "peak_score": peaks,
        "columns": pd.Series(blamed, dtype=object),
        "is_open": is_open,
        "is_new": is_new if has_news else None,
    }
    frame = pd.DataFrame({name: column for name, column in table.items() if column is not None})
    return frame.take(np.lexsort((series, starts))).reset_index(drop=True)


def _blamed(scores: FloatArray, columns: Sequence[Any]) -> list[tuple[Any, ...]]:
    """For each row of scores, the names of the columns with the highest."""
    order = np.argsort(-scores, axis=1, kind="stable")[:, :_MOST_BLAMED]
    highest = np.take_along_axis(scores, order, axis=1)
    counts = (highest >= _BLAMED_SHARE * highest[:, :1]).sum(axis=1).tolist()
    rows = zip(order.tolist(), counts, strict=True)
    return [tuple(map(columns.__getitem__, row[:count])) for row, count in rows]


def _steps(duration: Any, name: str, grids: Grids, least: int) -> IntArray:
    if isinstance(duration, numbers.Integral) and not isinstance(duration, np.timedelta64):
        if least <= int(duration) < 2**62:
            return np.full(len(grids.choices), duration)
    elif isinstance(duration, str | datetime.timedelta | np.timedelta64) and grids.clock.day:
        days = pd.to_timedelta(duration, errors="coerce") / pd.Timedelta(days=1)
        if days >= 0:
            steps = np.ceil(days * grids.clock.day / grids.durations - 1e-9)
            return np.asarray(steps.astype(np.int64).clip(least))
    raise ValueError(
        f"{name} must be a number of steps, at least {least}, or for series with timestamps a "
        f"length of time such as '15min'. Got {duration!r}."
    )
