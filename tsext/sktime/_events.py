"""What sktime's anomaly and change-point detectors share: frames in, and events out."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.detection.base import BaseDetector

from tsext.adapters.classes import unchanged_on_failure
from tsext.adapters.inputs import check_frame
from tsext.adapters.rows import Rows
from tsext.core import FloatArray
from tsext.sktime import _frames as frames
from tsext.sktime import _marks
from tsext.sktime._base import SktimeAdapter


class EventAdapter(SktimeAdapter, BaseDetector):
    """Gives dense results the input's index, and sparse ones positions within each series."""

    #: The columns of training; None if any will do.
    _columns: Any = None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_X_metadata"})
    _tags: ClassVar[dict[str, Any]] = {
        "X_inner_mtype": ["pd.DataFrame", "pd-multiindex"],
        "learning_type": "unsupervised",
        "capability:multivariate": True,
        "capability:missing_values": True,
    }

    def __rmul__(self, other: Any) -> Any:
        from tsext.sktime.compose import ScoringPipeline

        return ScoringPipeline([self]).__rmul__(other)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a series or a panel. Labels are not used, and the data is not kept."""
        with unchanged_on_failure(self):
            self._fit(self._check_X(X))
            self._is_fitted = True
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A label of 0 or 1 for each row of X, with its index."""
        return self._dense(self._flags, X, ["labels"]).astype(int)

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Fit, then label each row of X."""
        return self.fit(X, y).transform(X)

    def predict_points(self, X: Any) -> pd.DataFrame:
        """The same as `predict`."""
        return self.predict(X)

    def predict_segments(self, X: Any) -> pd.DataFrame:
        """Intervals of positions, closed on the left, in the column `ilocs`."""
        return self._sparse(
            X, lambda flags: pd.IntervalIndex.from_arrays(*self._bounds(flags), "left")
        )

    def _predict(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._sparse(X, np.flatnonzero)

    def _predict_scores(self, X: pd.DataFrame) -> pd.DataFrame:
        scores = self._transform_scores(X)[self.transform(X)["labels"].to_numpy() == 1]
        if scores.index.nlevels == 1:
            return scores.reset_index(drop=True)
        return scores.set_axis(self._predict(X).index)

    def _is_trained(self) -> bool:
        return bool(self.is_fitted)

    def _flags(self, rows: Rows) -> FloatArray:
        raise NotImplementedError

    def _bounds(self, flags: FloatArray) -> tuple[Any, Any]:
        raise NotImplementedError

    def _check_X(self, X: Any) -> pd.DataFrame:
        # sktime's check takes longer than scoring a chunk, and refuses some good frames.
        if not isinstance(X, pd.Series | pd.DataFrame):
            return _marks.mark(super()._check_X(X), _marks.ARRAY if frames.is_array(X) else None)
        frame = X.to_frame(0 if X.name is None else X.name) if isinstance(X, pd.Series) else X
        check_frame(frame)
        if frame.index.nlevels == 1 and not frame.index.is_monotonic_increasing:
            row = np.argmax(frame.index[1:] < frame.index[:-1]) + 1
            raise ValueError(
                f"The times of the series go back at {frame.index[row]}. Sort them, or take the "
                "rows as steps, with reset_index(drop=True)."
            )
        return frame

    def _read(self, X: pd.DataFrame, columns: Any) -> tuple[Rows, frames.Layout]:
        # An array or a lone column has no name worth matching.
        is_unnamed = columns is None or len(columns) == 1 or isinstance(X.columns, pd.RangeIndex)
        if is_unnamed and (columns is None or len(X.columns) == len(columns)):
            columns = X.columns
        return frames.read(X, columns, "X", is_array=_marks.note_on(X) == _marks.ARRAY)

    def _dense(self, method: Callable[[Rows], FloatArray], X: Any, columns: Any) -> pd.DataFrame:
        self.check_is_fitted()
        rows, layout = self._read(X := self._check_X(X), self._columns)
        return pd.DataFrame(layout.restore(method(rows)), X.index, columns)

    def _sparse(self, X: Any, events: Callable[[FloatArray], Any]) -> pd.DataFrame:
        return self._events(self.transform(X)["labels"], events)

    def _events(self, labels: pd.Series, events: Callable[[FloatArray], Any]) -> pd.DataFrame:
        if labels.index.nlevels == 1:
            return pd.DataFrame({"ilocs": events(labels.to_numpy())})
        levels = list(range(labels.index.nlevels - 1))
        by_series = labels.groupby(level=levels if len(levels) > 1 else 0, sort=False)
        tables = {key: pd.DataFrame({"ilocs": events(one.to_numpy())}) for key, one in by_series}
        return pd.concat(tables, names=[*labels.index.names[:-1], "event_no"])
