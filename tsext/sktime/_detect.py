"""Anomaly detectors in sktime."""

from typing import Any, ClassVar, Self

import pandas as pd

from tsext.adapters.rows import Rows
from tsext.adapters.stream import StreamingAdapter
from tsext.core import Detector, FloatArray, runs
from tsext.sktime._base import sktime_class
from tsext.sktime._events import EventAdapter


class DetectorAdapter(StreamingAdapter, EventAdapter):
    """Runs a detector core. `predict_segments` gives the anomalous ranges."""

    _tags: ClassVar[dict[str, Any]] = {"task": "anomaly_detection"}
    _example = """
        >>> from sktime.datasets import load_airline
        >>> from tsext.sktime import {name}
        >>> y = load_airline()
        >>> {call}.fit(y[:100]).transform_scores(y).shape
        (144, 1)
    """

    def __dynamic_tags__(self) -> None:
        self.set_tags(**{"capability:update": bool(self.causal)})

    def update(self, X: Any, y: Any = None) -> Self:
        """Add a chunk to the stream of a causal detector. The model stays as it is."""
        self.check_is_fitted()
        self._remember(self._read(self._check_X(X), self._columns)[0])
        return self

    def update_scores(self, X: Any) -> pd.DataFrame:
        """Add a chunk to the stream, and score it."""
        self.check_is_fitted()
        return self.update(X := self._chunk(X)).transform_scores(X)

    def update_predict(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Add a chunk to the stream, and give the anomalous positions in it."""
        self.check_is_fitted()
        return self.update(X := self._chunk(X)).predict(X)

    def _chunk(self, X: Any) -> pd.DataFrame:
        """The frame of an update, with the times at which an array goes on."""
        rows = self._read(frame := self._check_X(X), self._columns)[0]
        if not rows.is_array:
            return frame
        return pd.DataFrame(frame.to_numpy(), self._timed(rows).indexes[0], frame.columns)

    def _fit(self, X: pd.DataFrame) -> None:
        self._fit_rows(self._read(X, None)[0])

    def _transform_scores(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._dense(lambda rows: self._by_row(rows, self._core.score), X, ["scores"])

    def _flags(self, rows: Rows) -> FloatArray:
        return self._core.flags(self._by_row(rows, self._core.score)).astype(float)

    def _bounds(self, flags: FloatArray) -> tuple[Any, Any]:
        return runs(flags == 1)


def transform_channel_scores(self: DetectorAdapter, X: Any) -> pd.DataFrame:
    """Each column's error at each row of X; the largest tell which columns are to blame."""
    self.check_is_fitted()
    return self._dense(lambda rows: self._by_row(rows, self._core.channel_scores), X, self._columns)


def adapt(core: type[Detector]) -> type[Any]:
    """Make the core's sktime detector."""
    methods = [transform_channel_scores] * ("channel_scores" in core.capabilities)
    return sktime_class(DetectorAdapter, core, {}, **{one.__name__: one for one in methods})
