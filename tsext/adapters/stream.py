"""What both hosts' detectors share: scoring rows in their context, streams and alerts."""

import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tsext.adapters import alerts, fleet, plain, training
from tsext.adapters.alerts import Progress, Rules, Watch
from tsext.adapters.classes import Adapter
from tsext.adapters.fleet import Fleet
from tsext.adapters.history import Chunk, History, check_spacing
from tsext.adapters.packed import Packed
from tsext.adapters.points import Points
from tsext.adapters.rows import Rows
from tsext.core import BaseDetector, FloatArray, IntArray, Record, States

# A row more steps behind its stream than this is not late, but has a mistyped time.
_LATEST = 10_000


def on_own_grids(rows: Rows) -> Chunk:
    """New series, with a row of NaN for each missing time."""
    try:
        return Chunk.alone(rows)
    except ValueError as error:
        raise ValueError(
            f"{error} Or take the rows as steps, with reset_index(drop=True)."
        ) from None


def records_of(chunk: Chunk) -> Iterator[Record]:
    """A record for each series of a chunk."""
    packed, rows = chunk.values, chunk.rows
    for number, (start, stop) in enumerate(zip(packed.starts, packed.stops, strict=True)):
        values = packed.values[packed.places[number] :][: stop - start]
        times = chunk.wall_clock(number, start, stop)
        yield Record(values, times=times, label=rows.label(number), columns=rows.columns)


class StreamingAdapter(Adapter):
    """Judges rows after the stream if they go on from it, and else after the training series.

    Verdicts come as a table with a row for each row, and the columns that `alerts` names.
    """

    _core: BaseDetector
    _columns: Any
    #: The ends of the training series; None for a saved model that did not keep them.
    _training: History | None = None
    _fleet: Fleet | None = None
    #: Single steps that the fleet's states have taken, and its history has not yet.
    _points: Points | None = None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_columns", "_training", "_fleet", "_points"})

    def reset_stream(self) -> None:
        """Forget the chunks given to `update`, but not what a `memory` has learned from them."""
        if self._is_trained() and self._core.forgets:
            self._stream()
        self._fleet = self._points = None

    def update_point(self, values: Any) -> float:
        """Add the next step to the stream of a lone series, and give its score.

        `values` is a number, or one for each column in the order of training; NaN if it is
        missing. This is far quicker than passing a series of one row.
        """
        points = self._points
        if points is None or points.is_full:
            points = self._points = Points(self._lone_stream())
        return points.add(self._core, values)

    def _fit_rows(self, rows: Rows) -> None:
        chunk = on_own_grids(rows)
        self._core = self._new_core().fit(list(records_of(chunk)))
        history = History.of(chunk, is_kept=False)
        self._training = history.since(history.values.stops - fleet.kept_steps(self._core))
        self._columns, self._fleet, self._points = list(rows.columns), None, None

    def _judged(self, rows: Rows, *, by_channel: bool = False) -> FloatArray:
        """The verdicts on some rows, which leave no trace."""
        core, stream = self._core, self._stream()
        if core.causal:
            known = [one for one in (stream and stream.history, self._training) if one]
            for history in known:
                rows = history.repeating(rows)
            rows = known[0].following(rows) if known else rows
        if stream and core.causal and stream.history.clock.can_read(rows.clock):
            chunk = self._place(stream.history, rows, stream.history.identify(rows))
            if (is_covered := stream.covers(chunk)).any():
                self._check(chunk)
                stream.preview(
                    core, chunk, np.flatnonzero(is_covered), table := self._unjudged(chunk)
                )
                verdicts = chunk.pick(table.values)
                if not is_covered.all():
                    rest = rows.take(np.flatnonzero(~is_covered))
                    verdicts[~is_covered.repeat(rows.lengths)] = self._after_training(rest, True)
                return verdicts
        return self._after_training(rows, by_channel)

    def _after_training(self, rows: Rows, by_channel: bool) -> FloatArray:
        self._check(chunk := self._on_training(rows))
        return chunk.pick(
            training.judge(self._core, self._training, chunk, by_channel=by_channel).values
        )

    def _updated(self, rows: Rows, *, is_scored: bool = True) -> FloatArray:
        """Add rows to the stream, and give the verdicts on them."""
        chunk, _, table, _ = self._extend(rows, is_scored=is_scored)
        return chunk.pick(table.values)

    def _alerts(self, rows: Rows, *rules: Any) -> pd.DataFrame:
        """The incidents in some rows."""
        chunk = on_own_grids(rows) if rows.is_array else self._on_training(rows)
        history, table = History.of(chunk, is_sketched=False, is_kept=False), self._unjudged(chunk)
        steps, series = Rules.of(history.grids, *rules), np.arange(len(rows))
        table.values[chunk.pick(np.arange(len(table.values)))] = self._judged(rows, by_channel=True)
        starts = chunk.values.starts
        after = Progress.of(history, fleet.observed_stops(chunk.values, starts))
        watch, before = Watch.empty(len(self._columns)), Progress(starts, starts, starts)
        _, found = watch.step(series, chunk.values, table, before, after, steps)
        return alerts.table_of(history, self._columns, found, has_news=False)

    def _updated_alerts(self, rows: Rows, *rules: Any) -> pd.DataFrame:
        """Add rows to the stream, and give the incidents that they open, prolong or end."""
        if known := self._known:
            Rules.of(known.grids, *rules)
        chunk, series, table, before = self._extend(rows)
        stream, stops = self._fleet, chunk.values.stops
        assert stream is not None
        # Rows that were sent again, or late, change no incident.
        span = (
            np.arange(len(series)),
            np.maximum(table.starts, before.stops[series]).clip(max=stops),
        )
        values, table = chunk.values.select(*span), table.select(*span)
        steps = Rules.of(stream.history.grids, *rules)
        stream.watch, found = stream.watch.step(
            series, values, table, before, stream.progress, steps
        )
        return alerts.table_of(stream.history, self._columns, found, has_news=True)

    def _timed(self, rows: Rows) -> Rows:
        """The rows of an update; an array follows the stream, or else the training series."""
        known = self._known
        return rows if known is None else known.following(rows)

    @property
    def _known(self) -> History | None:
        stream = self._stream()
        return self._training if stream is None else stream.history

    def _stream(self) -> Fleet | None:
        """The fleet, with its history brought up to date."""
        if self._points is not None:
            self._points.flush(self._core)
            self._points = None
        if self._fleet is not None and self._core.forgets:
            self._training, self._core.states_ = self._fleet.history, self._fleet.states
        return self._fleet

    def _extend(
        self, rows: Rows, *, is_scored: bool = True
    ) -> tuple[Chunk, IntArray, Packed, Progress]:
        """Returns the chunk, its series' numbers, the verdicts, and the progress before it."""
        self._check_can_follow()
        rows = self._timed(rows)
        stream = self._stream() or self._continuation(self._on_training(rows))
        if stream is None:
            chunk = self._on_training(rows)
            self._check(chunk, is_scored=is_scored)
            states = training.first_states(self._core, self._training, chunk)
            starts = chunk.values.starts
            empty = Packed.of(chunk.values.values[:0], starts, starts)
            stream = Fleet.of(dataclasses.replace(History.of(chunk), values=empty), states)
            chunk = dataclasses.replace(chunk, series=np.arange(len(rows)), is_shifted=False)
        else:
            chunk = stream.history.place(rows, stream.history.look_up(rows))
            self._check(chunk, is_scored=is_scored)
            _check_past_rows(stream.history, chunk, fleet.kept_steps(self._core))
        before, new = stream.progress, np.flatnonzero(chunk.series < 0)
        joining: States = {}
        if len(new):
            stream.history.enrolled(rows, chunk.series)
            placed = self._on_training(rows.take(new))
            joining = training.first_states(self._core, self._training, placed)
        series = stream.extend(self._core, chunk, joining, table := self._unjudged(chunk))
        self._fleet = stream
        before = Progress(*(np.r_[ticks, chunk.values.starts[new]] for ticks in before))
        return chunk, series, table, before

    def _continuation(self, chunk: Chunk) -> Fleet | None:
        """A stream of all training series, if a first chunk goes on from them."""
        known, is_known = self._training, chunk.series >= 0
        if known is None or (known.keys is None) != (chunk.rows.keys is None):
            return None
        goes_on, repeats = training.Relation.of(known, chunk)
        is_recent = chunk.values.starts > known.values.starts[chunk.series]
        if not is_known.any() or not (goes_on | (repeats & is_recent))[is_known].all():
            return None
        return Fleet.of(known, {name: array.copy() for name, array in self._core.states_.items()})

    def _lone_stream(self) -> Fleet:
        self._require_fit()
        self._check_can_follow()
        known = self._known
        if known is None or known.keys is not None or not self._core.causal:
            raise ValueError(
                "update_point takes the next step of one series, for a causal detector. For a "
                "panel, pass each step's rows to update_scores."
            )
        if self._fleet is None:
            self._fleet = Fleet.of(known, fleet.take(self._core.states_, np.zeros(1, dtype=int)))
        return self._fleet

    def _check_can_follow(self) -> None:
        if not (self._core.causal or self._core.forgets):
            raise ValueError(
                f"{type(self).__name__} reads both sides of a step, so it can't follow a stream. "
                "Set causal=True; or set memory, to learn from new data."
            )

    def _check(self, chunk: Chunk, *, is_scored: bool = True) -> None:
        """Refuse what the core can't take, before any state has moved."""
        core = self._core
        is_finite = np.isfinite if "missing_values" not in core.capabilities else _is_not_infinite
        if not (core.causal and is_finite(chunk.values.values).all()):
            for record in records_of(chunk):
                (core.check_scorable if is_scored else core.check_values)(record)

    def _unjudged(self, chunk: Chunk) -> Packed:
        """The verdicts on steps that can't be judged."""
        table = np.zeros((len(chunk.values.values), 2 + len(self._columns)))
        table[:, alerts.SCORE] = self._core.usual_score_
        return dataclasses.replace(chunk.values, values=table)

    def _on_training(self, rows: Rows) -> Chunk:
        """The rows on the training grids. After a lone series, every series is taken for it."""
        known, first = self._training, np.zeros(len(rows), dtype=np.int64)
        if known is None:
            return dataclasses.replace(on_own_grids(rows), series=first)
        return self._place(known, rows, first if known.keys is None else known.identify(rows))

    def _place(self, history: History, rows: Rows, series: IntArray) -> Chunk:
        """The rows on the history's grids or, if it has none for them, on their own."""
        if is_readable := history.clock.can_read(rows.clock):
            chunk = history.place(rows, series, may_shift=True)
        else:
            chunk = dataclasses.replace(on_own_grids(rows), series=series)
        assert chunk.grids is not None
        if not rows.is_array:
            check_spacing(rows, chunk.grids, history.grids, series < 0 if is_readable else True)
        return chunk

    def _saved(self) -> dict[str, Any]:
        if not self._is_trained():
            return super()._saved()
        stream = self._stream()
        return super()._saved() | {
            "columns": list(self._columns),
            "training": plain.from_roster(self._training),
            "stream": plain.from_roster(stream.history if stream else None),
            "fleet": stream and stream.saved(),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "columns" not in saved:
            return
        self._columns, self._training = saved["columns"], plain.to_roster(saved["training"])
        history = plain.to_roster(saved["stream"])
        if "fleet" in saved:
            self._fleet = history and Fleet.restored(history, saved["fleet"])
            return
        # Format 1 kept only the last steps, from which the states follow.
        core, only = self._core, np.zeros(1, dtype=np.int64)
        if self._training is not None:
            fleet.feed(core.advance, core.states_, only, self._training.values, by_channel=False)
        if history is not None:
            self._fleet = Fleet.of(history, core.blank_states(1))
            self._fleet.verdicts = fleet.feed(
                core.advance, self._fleet.states, only, history.values
            )


def _is_not_infinite(values: FloatArray) -> Any:
    return ~np.isinf(values)


def _check_past_rows(stream: History, chunk: Chunk, n_kept: int) -> None:
    """Refuse a chunk that goes back too far to be late, and warn of rows too late to be judged."""
    known, given = stream.values, chunk.values
    for number in np.flatnonzero((chunk.series >= 0) & (given.starts < known.stops[chunk.series])):
        own, series, start = np.array([number]), chunk.series[number], given.starts[number]
        n_too_old = min(known.starts[series], given.stops[number]) - start
        is_wrong = (
            n_too_old > n_kept or known.stops[series] - start > _LATEST + given.lengths[number]
        )
        if stream.clock.kind == "integers":
            # With times, other values are a correction. Row numbers have probably begun again.
            span = given.starts[own], given.stops[own]
            before, now = known.take(chunk.series[own], *span), given.take(own, *span)
            is_other = (np.abs(now - before) > 1e-9 * np.abs(before)).any()
            is_wrong |= is_other or (n_too_old > 0 and stream.grids.show(series, start) == 0)
        if not is_wrong and n_too_old <= 0:
            continue
        where = (
            f"The chunk of {chunk.rows.label(int(number))} starts at "
            f"{stream.grids.show(series, start)}, but the stream has reached "
            f"{stream.grids.show(series, known.stops[series] - 1)}"
        )
        if is_wrong:
            raise ValueError(
                f"{where}, with other values. Pass chunks in order, each with its own times, or "
                "call reset_stream first."
            )
        warnings.warn(f"{where}. Rows so late are not judged.", stacklevel=2)
