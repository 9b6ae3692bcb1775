"""Anomaly detectors in sktime."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tsext.adapters.alerts import CHANNELS, COOLDOWN, FLAG, MIN_DURATION, NO_DATA, SCORE, Duration
from tsext.adapters.rows import Rows
from tsext.adapters.stream import StreamingAdapter
from tsext.core import BaseDetector, FloatArray, runs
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
        can_follow = self.causal or vars(self).get("memory") is not None
        self.set_tags(**{"capability:update": bool(can_follow)})

    def transform_channel_scores(self, X: Any) -> pd.DataFrame:
        """Each column's score at each row of X; the largest tell which columns are to blame."""
        self.check_is_fitted()
        return self._dense(
            lambda rows: self._judged(rows, by_channel=True)[:, CHANNELS], X, self._columns
        )

    def alerts(
        self,
        X: Any,
        *,
        min_duration: Duration = MIN_DURATION,
        cooldown: Duration = COOLDOWN,
        no_data: Duration | None = NO_DATA,
    ) -> pd.DataFrame:
        """A table of the incidents in X, with their times, peak scores and columns to blame.

        Runs of flags shorter than `min_duration` are ignored, and those at most `cooldown` apart
        are one incident. `no_data` steps without a value are one too. Each is a number of steps,
        or a length of time such as "15min".
        """
        return self._alerts(self._rows(X), min_duration, cooldown, no_data)

    def update(self, X: Any, y: Any = None) -> Self:
        """Add a chunk of one series or of a panel to the stream."""
        self._updated(self._rows(X), is_scored=False)
        return self

    def update_scores(self, X: Any) -> pd.DataFrame:
        """Add a chunk to the stream, and score it."""
        self.check_is_fitted()
        return self._dense(lambda rows: self._updated(rows)[:, SCORE], self._chunk(X), ["scores"])

    def update_predict(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Add a chunk to the stream, and give the anomalous positions in it."""
        labels = self._dense(lambda rows: self._updated(rows)[:, FLAG], X, ["labels"])
        return self._events(labels["labels"], np.flatnonzero)

    def update_alerts(
        self,
        X: Any,
        *,
        min_duration: Duration = MIN_DURATION,
        cooldown: Duration = COOLDOWN,
        no_data: Duration | None = NO_DATA,
    ) -> pd.DataFrame:
        """Add a chunk to the stream, and give the incidents that it opens, prolongs or ends.

        The rules are those of `alerts`. The column `is_new` marks those to page someone for.
        """
        return self._updated_alerts(self._rows(X), min_duration, cooldown, no_data)

    def _rows(self, X: Any) -> Rows:
        self.check_is_fitted()
        return self._read(self._check_X(X), self._columns)[0]

    def _chunk(self, X: Any) -> pd.DataFrame:
        """The frame of an update, with the times at which an array goes on."""
        frame = self._check_X(X)
        if frame.index.nlevels > 1 or not (rows := self._rows(frame)).is_array:
            return frame
        return pd.DataFrame(rows.values, self._timed(rows).indexes[0], self._columns)

    def _fit(self, X: pd.DataFrame) -> None:
        self._fit_rows(self._read(X, None)[0])

    def _transform_scores(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._dense(lambda rows: self._judged(rows)[:, SCORE], X, ["scores"])

    def _flags(self, rows: Rows) -> FloatArray:
        return self._judged(rows)[:, FLAG]

    def _bounds(self, flags: FloatArray) -> tuple[Any, Any]:
        return runs(flags == 1)


def adapt(core: type[BaseDetector]) -> type[Any]:
    """Make the core's sktime detector."""
    return sktime_class(DetectorAdapter, core, {})
