"""A pipeline of transformers and a detector that keeps the detector's scores within reach."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.detection.compose import DetectorPipeline

from tsext.sktime._frames import numbered_from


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
        return self

    def reset_stream(self) -> None:
        """Forget the chunks that the detector was given by `update`."""
        self.estimator_.reset_stream()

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
        X = self._chunk(X)
        for _, _, transformer in self._iter_transformers():
            X = transformer.update(X, update_params=False).transform(X)
        self.estimator_.update(X)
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
        """Once a stream has begun, the detector knows where an array goes on."""
        has_begun = getattr(self.estimator_, "_latest", None) is not None
        return self.estimator_._chunk(X) if has_begun else self._placed(X)

    def _placed(self, X: Any) -> pd.DataFrame:
        """An array has no times: it follows the training data, unless it starts as that does."""
        frame = self._check_X(X)
        if not _is_array(X):
            return frame
        start = 0 if np.array_equal(frame[:1], self._first_row) else self._n_training_rows
        return numbered_from(frame, start)

    def _through(self, method: str, X: Any) -> pd.DataFrame:
        self.check_is_fitted()
        transformed = self._transform(placed := self._placed(X))
        if len(transformed) != len(placed):
            raise ValueError(
                f"The transformers made {len(transformed)} rows of {len(placed)}, so the "
                "detector's positions would not be those of X. Use steps that keep every row."
            )
        result = getattr(self.estimator_, method)(transformed)
        return result.reset_index(drop=True) if _is_array(X) else result


def _is_array(X: Any) -> bool:
    """Whether it is one series without an index."""
    return isinstance(X, np.ndarray) and X.ndim < 3
