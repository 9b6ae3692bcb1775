"""Running a transformer on one series, in the context of what it has seen."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.core import FloatArray, Record, Transformer


@dataclasses.dataclass
class Run:
    """A fitted core with the original values seen of its series, from the start of training.

    `history` is None for a core that needs none, or that serves every series.
    """

    core: Transformer
    history: timeline.Track | None
    label: str
    columns: Sequence[Any]

    def transform(self, index: pd.Index, values: FloatArray) -> FloatArray:
        """Transform a regular series; one that continues the history gets it as context."""
        offset, before = self._offset(index), values[:0]
        if self.history is not None and 0 < offset <= len(self.history[1]):
            length = self.core.context_length
            before = self.history[1][0 if length is None else max(offset - length, 0) : offset]
        return self.core.transform(self._record(index, offset, before, values))[len(before) :]

    def inverse(
        self, index: pd.Index, values: FloatArray, earlier: timeline.Track | None = None
    ) -> FloatArray:
        """Invert a series; `earlier` holds the transformed values that lead up to it."""
        offset, before = self._offset(index), values[:0]
        known = before if self.history is None else self.history[1]
        if earlier is not None:
            # Transformed values from before training have no known start to be added to.
            first = self._offset(earlier[0])
            skipped = 0 if first >= 0 else len(known) - first
            bridge = earlier[1][skipped : max(offset - first, 0)]
            before = bridge if len(bridge) == offset - first - skipped else before
        record = self._record(index, offset, before, values)
        return self.core.inverse_transform(record, Record(known))[len(before) :]

    def _offset(self, index: pd.Index) -> int:
        if self.history is None or index is self.history[0]:
            return 0
        return timeline.steps_from(self.history[0][0], index)

    def _record(
        self, index: pd.Index, offset: int, before: FloatArray, values: FloatArray
    ) -> Record:
        times = timeline.wall_clock(index)
        if len(before):
            values = np.concatenate([before, values])
            if times is not None:
                times = np.concatenate([np.full(len(before), "NaT", times.dtype), times])
        return Record(values, offset - len(before), times, label=self.label, columns=self.columns)


def keeps_history(core: type[Transformer]) -> bool:
    """Whether a core's results depend on where a series lies in its own past."""
    return not core.capabilities & {"pointwise", "global"}


def component_frame(core: Any, index: pd.Index, columns: Sequence[Any]) -> pd.DataFrame:
    """A decomposing core's parts of the training series, under (column, component) labels."""
    parts = core.components()
    names = pd.MultiIndex.from_product([columns, list(parts)], names=[None, "component"])
    values = np.stack(list(parts.values()), axis=2)
    return pd.DataFrame(values.reshape(len(values), -1), index[: len(values)], names)
