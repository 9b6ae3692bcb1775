"""A pipeline of transformers and a detector that keeps the detector's scores within reach."""

from typing import Any, ClassVar, Self

import pandas as pd
from sktime.detection.compose import DetectorPipeline

from tsext.sktime._frames import is_array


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

    _tags: ClassVar[dict[str, Any]] = {"X_inner_mtype": ["pd.DataFrame", "pd-multiindex"]}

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
        self.estimator_.update(self._updated(X))
        return self

    def update_scores(self, X: Any) -> pd.DataFrame:
        """Add a chunk to the stream, and score it."""
        self.check_is_fitted()
        return self.estimator_.update_scores(self._updated(X))

    def update_predict(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Add a chunk to the stream, and give the anomalous positions in it."""
        self.check_is_fitted()
        return self.estimator_.update_predict(self._updated(X))

    def alerts(self, X: Any, **rules: Any) -> pd.DataFrame:
        """The detector's table of incidents."""
        return self._through("alerts", X, **rules)

    def update_alerts(self, X: Any, **rules: Any) -> pd.DataFrame:
        """Add a chunk to the stream, and give the incidents that it opens, prolongs or ends."""
        self.check_is_fitted()
        return self.estimator_.update_alerts(self._updated(X), **rules)

    def _updated(self, X: Any) -> Any:
        """Add a chunk to each transformer's history, and give what the last makes of it."""
        X = self._as_given(X)
        for _, _, transformer in self._iter_transformers():
            X = transformer.update(X, update_params=False).transform(X)
        return X

    def _as_given(self, X: Any) -> Any:
        """An array stays one, so that each step places it in time by the one rule for arrays."""
        return X if is_array(X) else self._check_X(X)

    def _through(self, method: str, X: Any, **options: Any) -> pd.DataFrame:
        self.check_is_fitted()
        transformed = self._transform(X := self._as_given(X))
        if len(transformed) != len(X):
            raise ValueError(
                f"The transformers made {len(transformed)} rows of {len(X)}, so the detector's "
                "positions would not be those of X. Use steps that keep every row."
            )
        return getattr(self.estimator_, method)(transformed, **options)
