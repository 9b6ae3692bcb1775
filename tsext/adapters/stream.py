"""A detector's view of a series: on its regular grid and, if causal, after what came before it."""

from typing import Any

import numpy as np

from tsext.adapters import timeline
from tsext.adapters.classes import Adapter
from tsext.adapters.timeline import Track
from tsext.core import Detector, FloatArray, IntArray, Record, Segmenter, carry_forward


def on_own_grid(track: Track, label: str, step: Any = None) -> tuple[Track, IntArray]:
    """A series with a row of NaN for each missing time, and where its own rows lie."""
    index, values = track
    try:
        whole = timeline.regular(index, label, step)
    except ValueError as error:
        raise ValueError(
            f"{error} Or take the rows as steps, with reset_index(drop=True)."
        ) from None
    rows = np.arange(len(index)) if len(whole) == len(index) else whole.get_indexer(index)
    return (whole, timeline.place(index, values, whole)), rows


def change_marks(core: Segmenter, track: Track, label: str, columns: Any) -> FloatArray:
    """1 at the first row of each new segment; a change within a gap marks the row after it."""
    whole, rows = on_own_grid(track, label)
    marks = np.zeros(len(rows))
    marks[np.searchsorted(rows, core.change_points(_record(label, whole, columns)))] = 1
    return marks


def segmenter_profile(core: Segmenter, track: Track, label: str, columns: Any) -> FloatArray:
    """The core's profile at each row."""
    if "profile" not in core.capabilities:
        raise NotImplementedError(f"{core.name()} gives change points, but no scores.")
    whole, rows = on_own_grid(track, label)
    return core.profile(_record(label, whole, columns))[rows]


class StreamingAdapter(Adapter):
    """Keeps the last steps of the training series and of the stream, for causal scores.

    A series that directly follows either, or overlaps the stream, is scored after those steps.
    """

    _core: Detector
    _columns: Any
    #: The end of a lone training series, and the latest chunk with the steps before it.
    _training_end: Track | None
    _latest: Track | None

    def _fit_tracks(self, tracks: dict[str, Track], columns: Any) -> None:
        whole = {label: on_own_grid(track, label)[0] for label, track in tracks.items()}
        core = self._new_core().fit([_record(*item, columns) for item in whole.items()])
        self._core, self._columns, self._training_end, self._latest = core, columns, None, None
        if core.causal and len(whole) == 1:
            self._training_end = _last(whole.popitem()[1], core.context_length + 1)

    def _in_context(self, track: Track, label: str) -> tuple[Record, IntArray]:
        """The record to score, and the rows in it that belong to `track`."""
        whole, rows = self._joined(track, label)
        return _record(label, whole, self._columns), rows

    def _remember(self, track: Track, label: str) -> None:
        if not self._core.causal:
            raise ValueError(
                f"{type(self).__name__} reads both sides of a step, so it can't follow a stream. "
                "Set causal=True, or call fit to learn from new data."
            )
        if self._latest is not None:
            times, known = self._latest
            rows = times.get_indexer(track[0])
            changes = np.abs(track[1] - known[rows])[rows >= 0]
            if track[0][0] < times[0] or (changes > 1e-9 * np.abs(known[rows[rows >= 0]])).any():
                raise ValueError(
                    f"The chunk starts at {track[0][0]}, but the stream has reached {times[-1]}, "
                    "with other values. Pass chunks in order, each with its own times, or call "
                    "reset_stream first."
                )
            if track[0][-1] <= times[-1]:
                return
        whole, _ = self._joined(track, label)
        self._latest = _last(whole, len(whole[0]))

    def reset_stream(self) -> None:
        """Forget the chunks given to `update`."""
        self._latest = None

    def _joined(self, track: Track, label: str) -> tuple[Track, IntArray]:
        index, reach = track[0], self._core.context_length + 1
        for known in filter(None, (self._latest, self._training_end)):
            times, step = known[0], timeline.step_of(known[0])
            if not timeline.is_comparable(times[0], index) or index[0] <= times[0]:
                continue
            start = timeline.steps_from(times[0], timeline.grid(index, step, periods=1))
            # Only a stream goes on after a gap, in which its last value stands.
            if known is self._training_end and start != len(times):
                continue
            whole = timeline.on_grid(index, step, label)
            before = known[1].take(np.arange(max(start - reach, 0), start), axis=0, mode="clip")
            first = index[:1] - len(before) * step
            axis = timeline.grid(first, step, periods=len(before) + len(whole))
            values = np.concatenate([before, timeline.place(index, track[1], whole)])
            rows = np.arange(len(index)) if len(whole) == len(index) else whole.get_indexer(index)
            return (axis, values), len(before) + rows
        hint = self._training_end and timeline.step_of(self._training_end[0])
        is_alike = self._training_end and timeline.is_comparable(self._training_end[0][0], index)
        return on_own_grid(track, label, hint if is_alike else None)


def _last(track: Track, count: int) -> Track:
    """The last steps, with gaps filled from the steps before them."""
    values: FloatArray = carry_forward(track[1], leading=np.nan)
    return track[0][-count:], values[-count:].copy()


def _record(label: str, track: Track, columns: Any) -> Record:
    return Record(track[1], times=timeline.wall_clock(track[0]), label=label, columns=columns)
