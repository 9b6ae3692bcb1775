"""Embeddings in sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tsext.adapters import plain
from tsext.adapters.cases import ColumnKeeper
from tsext.adapters.embed import embed, feature_names, history_for
from tsext.adapters.history import History
from tsext.adapters.rows import Rows
from tsext.core import Cases, Embedder
from tsext.sktime import _frames as frames
from tsext.sktime import _marks
from tsext.sktime._base import sktime_class
from tsext.sktime._transform import FittableAdapter


class EmbedderAdapter(ColumnKeeper, FittableAdapter):
    """Runs an embedding core: a row of features for each series, or for each step."""

    _core: Embedder
    #: The training series, which later chunks of causal features continue.
    _history: History | None = None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_history"})
    _tags: ClassVar[dict[str, Any]] = {
        "X_inner_mtype": frames.FRAME_TYPES,
        "y_inner_mtype": "None",
        "scitype:transform-output": "Primitives",
        "scitype:instancewise": False,
        "capability:multivariate": True,
        "capability:missing_values": True,
        "capability:categorical_in_X": False,
        "fit_is_empty": False,
    }
    _example = """
        >>> from sktime.datasets import load_unit_test
        >>> from tsext.sktime import {name}
        >>> X, _ = load_unit_test(split="train")
        >>> len({call}.fit_transform(X))
        20
    """

    def __dynamic_tags__(self) -> None:
        if self._core_class.from_state(self._core_params(), {}).is_per_step:
            self.set_tags(**{"scitype:transform-output": "Series"})

    def _fit(self, X: pd.DataFrame, y: None = None) -> None:
        rows = frames.read(X, X.columns, "X")[0]
        self._core = self._new_core().fit(Cases(rows.values, rows.bounds, rows.columns))
        self._columns, self._history = rows.columns, history_for(self._core, rows)

    def _update(self, X: pd.DataFrame, y: None = None) -> None:
        if history := self._history:
            rows = history.following(self._read(X)[0])
            self._history = history.extended(history.place(rows, history.look_up(rows)))[0]

    def _transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        rows, layout = self._read(X)
        features, index = embed(self._core, self._history, rows), X.index
        if self._core.is_per_step:
            features = layout.restore(features.astype(float))
        else:
            index = pd.RangeIndex(1) if rows.keys is None else rows.keys
            # A series can have far more features than values, so float32 is not widened.
            features = features.astype(np.result_type(features, np.float32), copy=False)
        return pd.DataFrame(features, index, feature_names(features), copy=False)

    def _read(self, X: pd.DataFrame) -> tuple[Rows, frames.Layout]:
        # sktime names the columns of each format differently, so other names match by position.
        columns = X.columns if set(X).isdisjoint(self._columns) else self._columns
        return frames.read(X, columns, "X", is_array=_marks.note_on(X) == _marks.ARRAY)

    def _saved(self) -> dict[str, Any]:
        return super()._saved() | {"series": plain.from_roster(self._history)}

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        self._history = plain.to_roster(saved.get("series"))


def adapt(core: type[Embedder]) -> type[Any]:
    """Make the core's sktime transformer."""
    return sktime_class(EmbedderAdapter, core, {})
