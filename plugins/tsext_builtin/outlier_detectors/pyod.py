"""Any pyod detector, on windows."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tsext.core import (
    FeatureDetector,
    FloatArray,
    RandomState,
    SlidingWindows,
    ThresholdMargins,
    draw_seed,
    param,
    quietly,
    share_cores,
    worker_count,
)


class PyOD(FeatureDetector):
    """Score a window by any pyod detector.

    A saved model holds the fitted pyod object, so it needs that release of pyod, and Darts'
    `load` needs `trusted=True`.

    Attributes
    ----------
    estimator_ : object
        The fitted pyod detector.
    is_transductive_ : bool
        Whether a window's score depends on the others that come with it.

    References
    ----------
    Zhao, Nasrullah and Li, "PyOD: A Python Toolbox for Scalable Outlier Detection", Journal of
    Machine Learning Research 20, 2019.
    """

    estimator: Any = param(None, "The pyod detector, which is copied. None is its KNN.")
    random_state: RandomState = param(None, "Replaces the detector's own seed, if set.", at_least=0)

    capabilities = FeatureDetector.capabilities | {"wrapper"}
    requires: ClassVar[Mapping[str, str]] = {"pyod": "pyod"}
    most_windows = 8192
    # The scores' zero may lie anywhere.
    threshold_margins = ThresholdMargins(deviations=6.0, ratio=1.0)
    test_params = ({"window": 4, "causal": True}, {"window": 6})

    def __post_init__(self) -> None:
        super().__post_init__()
        is_detector = hasattr(self.estimator, "_process_decision_scores")
        if self.estimator is not None and (not is_detector or isinstance(self.estimator, type)):
            raise ValueError(
                f"The parameter 'estimator' of PyOD must be a pyod detector. "
                f"Got {self.estimator!r}."
            )

    def _fit_features(self, features: FloatArray) -> None:
        from pyod.models.knn import KNN
        from sklearn.base import clone

        default = KNN(n_neighbors=min(2 * self.window_, len(features) - 1), method="mean")
        # pyod's get_params drops one of the user's warning filters.
        with quietly():
            self.estimator_ = default if self.estimator is None else clone(self.estimator)
            if self.random_state is not None and "random_state" in self.estimator_.get_params():
                self.estimator_.set_params(random_state=draw_seed(self.random_state))
        # Most of its detectors run on scikit-learn's OpenMP threads.
        share_cores(worker_count(-1))
        self.estimator_.fit(features)
        # ECOD and COPOD, for example, rank each row among the others that they are given.
        alone, among = (self._feature_scores(rows)[0] for rows in (features[:1], features[:64]))
        self.is_transductive_ = not np.isclose(alone, among, rtol=1e-4)
        if self.causal and self.is_transductive_:
            raise ValueError(
                f"{type(self.estimator_).__name__} scores a window by the others that come with "
                "it, later ones too, so it can't be causal. Choose another detector."
            )

    def _sliding_scores(self, values: FloatArray) -> FloatArray:
        if not self.is_transductive_:
            return super()._sliding_scores(values)
        windows = SlidingWindows([values], self.window_)
        batches = windows.batches(np.arange(len(windows)))
        return self._feature_scores(np.concatenate([*map(self.window_features, batches)]))

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        share_cores(worker_count(-1))
        scores = np.asarray(self.estimator_.decision_function(features), dtype=float)
        if not np.isfinite(scores).all():
            raise ValueError(
                f"{type(self.estimator_).__name__} gave scores that are not finite, as some do on "
                "constant columns. Drop those, or choose another detector."
            )
        return scores
