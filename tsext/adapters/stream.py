"""A detector's view of a series: on its regular grid and, if causal, after what came before it."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from tsext.adapters import plain
from tsext.adapters.classes import Adapter
from tsext.adapters.history import Chunk, History, check_spacing
from tsext.adapters.packed import NEVER
from tsext.adapters.rows import Rows
from tsext.core import Detector, FloatArray, Record, Segmenter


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


def change_marks(core: Segmenter, rows: Rows) -> FloatArray:
    """1 at the first row of each new segment; a change within a gap marks the row after it."""
    chunk, marks = on_own_grids(rows), np.zeros(len(rows.values))
    places = chunk.pick(np.arange(len(chunk.values.values)))
    for first, record in zip(chunk.values.places, records_of(chunk), strict=True):
        marks[places.searchsorted(first + core.change_points(record))] = 1
    return marks


def segmenter_profile(core: Segmenter, rows: Rows) -> FloatArray:
    """The core's profile at each row."""
    if "profile" not in core.capabilities:
        raise NotImplementedError(f"{core.name()} gives change points, but no scores.")
    chunk = on_own_grids(rows)
    return chunk.pick(np.concatenate([*map(core.profile, records_of(chunk))]))


class StreamingAdapter(Adapter):
    """Keeps the last steps of the training series and of the stream, for causal scores.

    A series that goes on from either is scored after those steps.
    """

    _core: Detector
    _columns: Any
    #: The ends of the training series; None for a saved model that did not keep them.
    _training: History | None = None
    #: The latest chunk, with the steps before it.
    _stream: History | None = None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_columns", "_training", "_stream"})

    def reset_stream(self) -> None:
        """Forget the chunks given to `update`."""
        self._stream = None

    def _fit_rows(self, rows: Rows) -> None:
        chunk = on_own_grids(rows)
        self._core = self._new_core().fit(list(records_of(chunk)))
        history = History.of(chunk, is_kept=False)
        self._training = history.since(history.values.stops - self._reach)
        self._columns, self._stream = list(rows.columns), None

    @property
    def _reach(self) -> int:
        """The steps to keep of each series."""
        return int(self._core.context_length) + 1 if self._core.causal else 1

    def _by_row(self, rows: Rows, method: Callable[[Record], Any]) -> FloatArray:
        """What a method of the core gives at each row, in the context of the earlier ones."""
        known = list(filter(None, (self._stream, self._training)))
        for history in known if self._core.causal else ():
            rows = history.repeating(rows)
        if known and self._core.causal:
            rows = known[0].following(rows)
        chunk = None
        for history in known:
            chunk = self._place(history, rows)
            starts = history.context_starts(chunk, self._reach if self._core.causal else 0)
            if (starts < chunk.values.starts).any():
                chunk = chunk.after(history.values, chunk.series, starts)
                break
        chunk = chunk or on_own_grids(rows)
        return chunk.pick(np.concatenate([*map(method, records_of(chunk))]))

    def _timed(self, rows: Rows) -> Rows:
        """The rows of an update; an array follows the stream, or else the training series."""
        known = self._stream or self._training
        return rows if known is None else known.following(rows)

    def _remember(self, rows: Rows) -> None:
        if not self._core.causal:
            raise ValueError(
                f"{type(self).__name__} reads both sides of a step, so it can't follow a stream. "
                "Set causal=True, or call fit to learn from new data."
            )
        if len(rows) > 1:
            raise ValueError("A stream is one series, but update got a panel.")
        rows, stream = dataclasses.replace(self._timed(rows), keys=None), self._stream
        if stream is not None:
            chunk = stream.place(rows, stream.look_up(rows))
            _refuse_other_past(stream, chunk)
            if chunk.values.stops[0] <= stream.values.stops[0]:
                return
        elif (training := self._training) is None:
            chunk = on_own_grids(rows)
        else:
            chunk = self._place(training, rows)
            goes_on = training.context_starts(chunk, 1)[0] < chunk.values.starts[0]
            stream = training if goes_on else None
        if stream is None:
            self._stream = History.of(chunk)
        else:
            self._stream = stream.extended(chunk)[0].since(chunk.values.starts - self._reach)

    def _place(self, history: History, rows: Rows) -> Chunk:
        """The rows on the history's grids or, if it has none for them, on their own."""
        if history.clock.can_read(rows.clock):
            chunk = history.place(rows, history.identify(rows), may_shift=True)
        else:
            chunk = on_own_grids(rows)
        assert chunk.grids is not None
        if not rows.is_array:
            check_spacing(rows, chunk.grids, history.grids, chunk.series < 0)
        return chunk

    def _saved(self) -> dict[str, Any]:
        if not self._is_trained():
            return super()._saved()
        return super()._saved() | {
            "columns": list(self._columns),
            "training": plain.from_roster(self._training),
            "stream": plain.from_roster(self._stream),
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "columns" in saved:
            self._columns = saved["columns"]
            self._training, self._stream = (
                plain.to_roster(saved[name]) for name in ("training", "stream")
            )


def _refuse_other_past(stream: History, chunk: Chunk) -> None:
    start, known = chunk.values.starts[0], stream.values
    if start < known.starts[0] or stream.first_changes(chunk)[0] != NEVER:
        raise ValueError(
            f"The chunk starts at {stream.grids.show(0, start)}, but the stream has reached "
            f"{stream.grids.show(0, known.stops[0] - 1)}, with other values. Pass chunks in order, "
            "each with its own times, or call reset_stream first."
        )
