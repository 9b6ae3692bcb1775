"""Single steps of a lone stream, which are scored at once and placed in time later, together."""

import math
from typing import Any

import numpy as np

from tsext.adapters import fleet
from tsext.adapters.history import Chunk
from tsext.adapters.packed import Packed
from tsext.adapters.rows import Rows
from tsext.core import BaseDetector, FloatArray, Verdicts

_MOST_POINTS = 1024
_ONLY = np.zeros(1, dtype=np.int64)


class Points:
    """The steps that a fleet's states have taken since its history ended."""

    def __init__(self, stream: fleet.Fleet) -> None:
        self._stream, self._scores = stream, list[FloatArray]()
        self._width = stream.history.values.values.shape[1]
        self._values, self.is_full = np.empty((_MOST_POINTS, 1, self._width)), False

    def add(self, core: BaseDetector, values: Any) -> float:
        """Judge one more step."""
        row = self._values[len(self._scores)]
        if self._width == 1 and isinstance(values, float) and not math.isinf(values):
            row[0, 0] = values
        else:
            row[0] = _checked(values, self._width)
        self._scores.append(scores := core.follow_point(self._stream.states, row))
        self.is_full = len(self._scores) == _MOST_POINTS
        return float(scores.item(0))

    def flush(self, core: BaseDetector) -> None:
        """Put the steps into the fleet's history."""
        if not (count := len(self._scores)):
            return
        history, values = self._stream.history, self._values[:count, 0]
        starts = history.values.stops
        rows = Rows.of(history.grids.index(0, starts[0] + np.arange(count)), values)
        chunk = Chunk(rows, _ONLY, history.grids, Packed.of(values, starts, starts + count))
        scores = np.concatenate(self._scores)
        table = fleet.table_of(Verdicts(scores[:, 0], core.flags(scores[:, 0]), scores[:, 1:]))
        verdicts = Packed.of(table, starts, starts + count)
        self._stream.record(core, history.extended(chunk)[0], _ONLY, chunk.values, verdicts)


def _checked(values: Any, width: int) -> Any:
    row = np.asarray(values, dtype=float).ravel()
    if len(row) != width or np.isinf(row).any():
        raise ValueError(
            f"update_point needs a finite number or NaN for each of the {width} columns of "
            f"training. Got {values!r}."
        )
    return row
