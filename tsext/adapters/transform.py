"""Running a transformer on one series, in the context of what it has seen."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.core import Cases, Embedder, FloatArray, IntArray, Record, Transformer

_STEPS_COMPARED = 32


@dataclasses.dataclass
class Run:
    """A fitted core with the original values seen of its series, from the start of training.

    `history` is None for a core that needs none, and for a series that it has not seen.
    """

    core: Transformer
    history: timeline.Track | None
    label: str
    columns: Sequence[Any]

    def transform(self, index: pd.Index, values: FloatArray) -> FloatArray:
        """Transform a regular series; one that continues the history gets it as context."""
        offset, before = self._offset(index), values[:0]
        if self.history is not None and offset > 0:
            needs_history = "needs_history" in self.core.capabilities
            if needs_history and offset > len(self.history[1]):
                raise ValueError(
                    f"{self.core.name()} last saw {self.history[0][-1]}, and {self.label} starts "
                    f"at {index[0]}. It needs the steps between: pass them too."
                )
            length = self.core.context_length
            before = context_before(self.history, offset, None if needs_history else values, length)
        return self.core.transform(self._record(index, offset, before, values))[len(before) :]

    def inverse(
        self, index: pd.Index, values: FloatArray, earlier: timeline.Track | None = None
    ) -> FloatArray:
        """Invert a series; `earlier` holds the transformed values that lead up to it."""
        offset, before = self._offset(index), values[:0]
        if earlier is not None and 0 < (count := offset - self._offset(earlier[0])) <= len(
            earlier[1]
        ):
            before = earlier[1][:count]
        known = Record(values[:0] if self.history is None else self.history[1])
        record = self._record(index, offset, before, values)
        return self.core.inverse_transform(record, known)[len(before) :]

    def _offset(self, index: pd.Index) -> int:
        return 0 if self.history is None else offset_in(self.history, index)

    def _record(
        self, index: pd.Index, offset: int, before: FloatArray, values: FloatArray
    ) -> Record:
        times = timeline.wall_clock(index)
        if len(before):
            values = np.concatenate([before, values])
            if times is not None:
                rows = np.arange(offset - len(before), offset)
                times = np.concatenate([self._times_at(rows, times.dtype), times])
        return Record(values, offset - len(before), times, label=self.label, columns=self.columns)

    def _times_at(self, rows: IntArray, dtype: Any) -> Any:
        """The history's times at some rows, and NaT outside it."""
        known = None if self.history is None else timeline.wall_clock(self.history[0])
        known = np.empty(0, dtype) if known is None else known
        return np.append(known, np.array("NaT", dtype))[np.clip(rows, -1, len(known))]


def offset_in(history: timeline.Track, index: pd.Index) -> int:
    """How many steps after the history's start a series starts."""
    known = history[0]
    if index is known:
        return 0
    if not timeline.is_comparable(known[0], index):
        raise ValueError(
            f"Training had times like {known[0]!r}, but this series has times like {index[0]!r}. "
            "Use one kind of index, and a time zone in both or neither."
        )
    return timeline.steps_from(known[0], index)


def context_before(
    history: timeline.Track, offset: int, values: FloatArray | None, length: int | None
) -> FloatArray:
    """Up to `length` steps of the history before a series at `offset` that continues it.

    If its `values` contradict the history wherever both have one, it is another series.
    """
    known = history[1]
    if not 0 < offset <= len(known):
        return known[:0]
    if values is not None:
        shared = min(len(known) - offset, len(values), _STEPS_COMPARED)
        differences = np.abs(known[offset : offset + shared] - values[:shared])
        if (differences > 0).sum() > 1 and not (
            differences <= 1e-6 * np.abs(values[:shared])
        ).any():
            return known[:0]
    return known[0 if length is None else max(offset - length, 0) : offset]


def embed_after(
    core: Embedder, history: timeline.Track | None, track: timeline.Track
) -> FloatArray:
    """The features of a series, with the history that it continues as their context."""
    if history is None:
        return core.embed(Cases.of([track[1]]))
    whole = timeline.on_grid(track[0], timeline.step_of(history[0]), "the series")
    values = timeline.place(*track, whole)
    context = context_before(history, offset_in(history, whole), values, core.context_length)
    features = core.embed(Cases.of([np.concatenate([context, values])]))
    return timeline.pick(whole, features[len(context) :], track[0])


def keeps_history(core: type[Transformer]) -> bool:
    """Whether a core's results depend on where a series lies in its own past."""
    return "pointwise" not in core.capabilities


def feature_names(features: FloatArray) -> list[str]:
    """Names for the columns of an embedding."""
    return [f"feature_{number}" for number in range(features.shape[1])]


def component_frame(core: Any, index: pd.Index, columns: Sequence[Any]) -> pd.DataFrame:
    """A decomposing core's parts of the training series, under (column, component) labels."""
    parts = core.components()
    names = pd.MultiIndex.from_product([columns, list(parts)], names=[None, "component"])
    values = np.stack(list(parts.values()), axis=2)
    return pd.DataFrame(values.reshape(len(values), -1), index[: len(values)], names)
