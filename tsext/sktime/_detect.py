"""Anomaly detectors in sktime."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tsext.adapters import timeline
from tsext.adapters.stream import StreamingAdapter
from tsext.adapters.timeline import Track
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
        tracks = self._tracks(self._chunk(X), self._columns)
        if len(tracks) > 1:
            raise ValueError("A stream is one series, but update got a panel.")
        ((label, track),) = tracks.items()
        self._remember(track, label)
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
        frame = self._check_X(X)
        if not isinstance(X, np.ndarray) or self._latest is None:
            return frame
        if (known := self._latest[0]).dtype.kind not in "iu":
            raise ValueError(
                f"The stream has reached {known[-1]}, but an array has no times. Pass a "
                "pandas object with its times, or call reset_stream first."
            )
        return frame.set_axis(timeline.extend(known, len(known) + len(frame))[len(known) :])

    def _fit(self, X: pd.DataFrame) -> None:
        self._fit_tracks(self._tracks(X, X.columns), X.columns)

    def _transform_scores(self, X: pd.DataFrame) -> pd.DataFrame:
        def scores(track: Track, label: str, columns: Any) -> FloatArray:
            record, rows = self._in_context(track, label)
            return self._core.score(record)[rows]

        return self._dense(scores, X, ["scores"])

    def _flags(self, track: Track, label: str, columns: Any) -> FloatArray:
        record, rows = self._in_context(track, label)
        return self._core.flags(self._core.score(record))[rows].astype(float)

    def _bounds(self, flags: FloatArray) -> tuple[Any, Any]:
        return runs(flags == 1)


def transform_channel_scores(self: DetectorAdapter, X: Any) -> pd.DataFrame:
    """Each column's error at each row of X; the largest tell which columns are to blame."""

    def scores(track: Track, label: str, columns: Any) -> FloatArray:
        record, rows = self._in_context(track, label)
        return self._core.channel_scores(record)[rows]

    self.check_is_fitted()
    return self._dense(scores, X, self._columns)


def adapt(core: type[Detector]) -> type[Any]:
    """Make the core's sktime detector."""
    methods = [transform_channel_scores] * ("channel_scores" in core.capabilities)
    return sktime_class(DetectorAdapter, core, {}, **{one.__name__: one for one in methods})
