"""A pipeline of transformers and a detector that keeps the detector's scores within reach."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.detection.compose import DetectorPipeline


class ScoringPipeline(DetectorPipeline):
    """sktime's `DetectorPipeline`, with scores, ranges and streaming passed through.

    `transformer * detector` makes one for any tsext detector.

    Parameters
    ----------
    steps : list
        Transformers and then a detector, each with or without a name.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from tsext.sktime import LogTransformer, MahalanobisDetector
    >>> pipeline = LogTransformer() * MahalanobisDetector()
    >>> pipeline.fit(load_airline()).transform_scores(load_airline()).shape
    (144, 1)
    """

    def __rmul__(self, other: Any) -> Any:
        from sktime.transformations.adapt import TabularToSeriesAdaptor
        from sktime.utils.sklearn import is_sklearn_transformer

        step = TabularToSeriesAdaptor(other) if is_sklearn_transformer(other) else other
        joined = super().__rmul__(step)
        return joined if joined is NotImplemented else type(self)(joined.steps)

    @property
    def threshold_(self) -> float:
        """The detector's threshold."""
        return float(self.estimator_.threshold_)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each step on the output of the one before."""
        super().fit(X, y)
        self._first_row, self._n_training_rows = self._check_X(X)[:1].to_numpy().copy(), len(X)
        self._stream_end = 0
        return self

    def reset_stream(self) -> None:
        """Forget the chunks that the detector was given by `update`."""
        self.estimator_.reset_stream()
        self._stream_end = 0

    def predict(self, X: Any) -> pd.DataFrame:
        """The positions of the detector's events."""
        return self._through("predict", X)

    def transform(self, X: Any) -> pd.DataFrame:
        """A label of 0 or 1 for each row of X, with its index."""
        return self._through("transform", X)

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Fit, then label each row of X."""
        return self.fit(X, y).transform(X)

    def transform_scores(self, X: Any) -> pd.DataFrame:
        """The detector's score for each row of X."""
        return self._through("transform_scores", X)

    def transform_channel_scores(self, X: Any) -> pd.DataFrame:
        """The detector's score for each row and column of the transformed X."""
        return self._through("transform_channel_scores", X)

    def predict_scores(self, X: Any) -> pd.DataFrame:
        """The detector's score for each event that `predict` gives."""
        return self._through("predict_scores", X)

    def predict_points(self, X: Any) -> pd.DataFrame:
        """The same as `predict`."""
        return self.predict(X)

    def predict_segments(self, X: Any) -> pd.DataFrame:
        """The detector's anomalous ranges, or its segments."""
        return self._through("predict_segments", X)

    def update(self, X: Any, y: Any = None) -> Self:
        """Add a chunk to the stream of every step. No step is fitted again."""
        self.check_is_fitted()
        X = self._placed(X, is_streamed=True)
        for _, _, transformer in self._iter_transformers():
            X = transformer.update(X, update_params=False).transform(X)
        self.estimator_.update(X)
        self._stream_end = X.index[-1] + 1 if X.index.dtype.kind == "i" else 0
        return self

    def update_scores(self, X: Any) -> pd.DataFrame:
        """Add a chunk to the stream, and score it."""
        self.check_is_fitted()
        chunk = self._placed(X, is_streamed=True)
        return self.update(chunk).transform_scores(chunk)

    def _placed(self, X: Any, *, is_streamed: bool = False) -> pd.DataFrame:
        """An array has no times: it follows the training data, unless it starts as that does."""
        frame = self._check_X(X)
        if not isinstance(X, np.ndarray) or X.ndim > 2:
            return frame
        is_training = np.array_equal(frame[:1], self._first_row)
        start = self._stream_end if is_streamed else 0
        start = start or (0 if is_training else self._n_training_rows)
        return frame.set_axis(pd.RangeIndex(start, start + len(frame)))

    def _predict(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._through("predict", X)

    def _through(self, method: str, X: Any) -> pd.DataFrame:
        self.check_is_fitted()
        transformed = self._transform(placed := self._placed(X))
        if len(transformed) != len(placed):
            raise ValueError(
                f"The transformers made {len(transformed)} rows of {len(placed)}, so the "
                "detector's positions would not be those of X. Use steps that keep every row."
            )
        result = getattr(self.estimator_, method)(transformed)
        is_renumbered = isinstance(X, np.ndarray) and X.ndim < 3
        return result.reset_index(drop=True) if is_renumbered else result
