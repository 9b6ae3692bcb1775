"""Embeddings in sktime."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tsext.adapters.timeline import Track
from tsext.adapters.transform import embed_after, feature_names
from tsext.core import Embedder
from tsext.sktime import _frames as frames
from tsext.sktime._base import sktime_class
from tsext.sktime._cases import as_cases
from tsext.sktime._transform import FittableAdapter


class EmbedderAdapter(FittableAdapter):
    """Runs an embedding core: a row of features for each series, or for each step."""

    _core: Embedder
    #: The training series, which later chunks of causal features continue.
    _history: dict[frames.Key, Track]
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
        self._core, self._columns = self._new_core().fit(as_cases(X)), list(X.columns)
        self._history = {}
        if self._core.is_causal:
            self._history = frames.regularize(frames.split(X, X.columns, "X"))

    def _update(self, X: pd.DataFrame, y: None = None) -> None:
        if self._history:
            new = frames.split(X, self._columns, "X")
            self._history = frames.extend_history(self._history, new)

    def _transform(self, X: pd.DataFrame, y: None = None) -> pd.DataFrame:
        cases, index = as_cases(X, self._columns), X.index
        if self._core.is_causal:
            tracks = frames.split(X, cases.columns, "X").items()
            features = np.concatenate(
                [embed_after(self._core, self._history.get(key), one) for key, one in tracks]
            )
        else:
            features = self._core.embed(cases)
        features = features.astype(float)
        if index.nlevels > 1:
            rows, stops = frames.rows_by_series(index)
            if self._core.is_per_step:
                features = features[np.argsort(rows)]
            else:
                index = index[rows[stops - 1]].droplevel(-1)
        elif not self._core.is_per_step:
            index = pd.RangeIndex(1)
        return pd.DataFrame(features, index, feature_names(features))


def adapt(core: type[Embedder]) -> type[Any]:
    """Make the core's sktime transformer."""
    return sktime_class(EmbedderAdapter, core, {})
