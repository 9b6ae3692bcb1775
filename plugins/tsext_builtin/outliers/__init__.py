"""Tabular outlier detectors from scikit-learn and pyod, on windows."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tsext import hookimpl
from tsext.core import (
    FeatureDetector,
    FloatArray,
    RandomState,
    SlidingWindows,
    draw_seed,
    param,
    quietly,
    squared_distances,
)

_PYOD = {"pyod": "pyod"}
_ROWS_AT_ONCE = 512


class TSIsolationForest(FeatureDetector):
    """Score a window by how few random splits set it apart from the training windows.

    References
    ----------
    Liu, Ting and Zhou, "Isolation Forest", ICDM 2008.
    """

    n_segments: int | None = 2
    n_estimators: int = param(100, "Trees.", at_least=1)
    max_samples: int = param(1024, "Windows that grow each tree.", at_least=2, search=(256, 1024))
    random_state: RandomState = param(None, "Seed of the trees.", at_least=0)

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    most_windows = 4096
    # Scores end at 1.
    threshold_margins = (3.5, 1.0)
    test_params = (
        {"window": 4, "n_estimators": 2, "causal": True},
        {"window": 6, "n_estimators": 3},
    )

    def _fit_features(self, features: FloatArray) -> None:
        from sklearn import config_context
        from sklearn.ensemble import IsolationForest

        from tsext_builtin.outliers.forest import export

        size, seed = min(self.max_samples, len(features)), draw_seed(self.random_state)
        # pyod's wrapper of this class would also score the training windows, twice.
        forest = IsolationForest(
            n_estimators=self.n_estimators, max_samples=size, random_state=seed
        )
        with quietly(), config_context(assume_finite=True, skip_parameter_validation=True):
            forest.fit(features)
        self.trees_ = export([tree.tree_ for tree in forest.estimators_], size)
        self.constants_ = np.where(np.ptp(features, axis=0) == 0, features[0], np.nan)

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        from tsext_builtin.outliers.forest import path_lengths

        lengths = path_lengths(features.astype(np.float32), *self.trees_)
        # No tree splits on a feature that never varied, though one split would isolate a move.
        fixed = np.flatnonzero(~np.isnan(self.constants_))
        has_moved = (np.abs(features[:, fixed] - self.constants_[fixed]) > 1e-6).any(axis=1)
        return np.asarray(2 ** -np.where(has_moved, lengths / 10, lengths))


class TSOneClassSVM(FeatureDetector):
    """Score a window by a one-class SVM with a Gaussian kernel.

    The score is the root of minus the logarithm of the kernel sum. It ranks as the decision
    function does, and goes on growing where that one flattens out.

    References
    ----------
    Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, "Estimating the Support of a
    High-Dimensional Distribution", Neural Computation 13, 2001.
    """

    nu: float = param(
        0.2,
        "The least share of windows that are support vectors.",
        above=0,
        below=1,
        search=(0.05, 0.2, 0.5),
    )
    gamma: float = param(
        4.0,
        "The kernel's inverse width, over the features' total variance.",
        above=0,
        search=(1.0, 4.0, 16.0),
    )
    n_landmarks: int = param(
        1024,
        "With more training windows than this, the kernel is approximated: each window stands in "
        "it as the nearest of so many landmarks.",
        at_least=2,
    )

    requires: ClassVar[Mapping[str, str]] = _PYOD
    # Scores start well above 0.
    threshold_margins = (8.0, 1.25)
    test_params = ({"window": 4, "causal": True}, {"window": 6, "n_landmarks": 20})

    def _fit_features(self, features: FloatArray) -> None:
        from pyod.models.ocsvm import OCSVM

        landmarks, weights = features, np.ones(len(features))
        if len(features) > self.n_landmarks:
            landmarks = features[SlidingWindows([features], 1).spread(self.n_landmarks)]
            nearest = [
                squared_distances(rows, landmarks).argmin(axis=1) for rows in _parts(features)
            ]
            weights = np.bincount(np.concatenate(nearest), minlength=len(landmarks)).astype(float)
            landmarks, weights = landmarks[weights > 0], weights[weights > 0] / weights.mean()
        self.gamma_ = self.gamma / max(float(features.var(axis=0).sum()), 1e-3)
        # The fit draws a seed that it never uses from numpy's global generator.
        state = np.random.get_state()  # noqa: NPY002
        try:
            svm = (
                OCSVM(nu=self.nu, gamma=self.gamma_).fit(landmarks, sample_weight=weights).detector_
            )
        finally:
            np.random.set_state(state)  # noqa: NPY002
        self.support_vectors_, self.weights_ = (
            svm.support_vectors_,
            svm.dual_coef_[0] / svm.dual_coef_.sum(),
        )

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        scores = []
        for rows in _parts(features):
            exponents = squared_distances(rows, self.support_vectors_) * -self.gamma_
            highest = exponents.max(axis=1, keepdims=True)
            # Terms far below the largest are nothing, and slow to compute.
            kernel = np.exp(np.maximum(exponents - highest, -60, out=exponents), out=exponents)
            scores.append(-highest[:, 0] - np.log(kernel @ self.weights_))
        return np.asarray(np.sqrt(np.concatenate(scores).clip(0)))


class PyOD(FeatureDetector):
    """Score a window by any pyod detector.

    A saved model holds the fitted pyod object, so it needs that release of pyod, and Darts'
    `load` needs `trusted=True`.
    """

    estimator: Any = param(None, "The pyod detector, which is copied. None is its KNN.")
    random_state: RandomState = param(None, "Replaces the detector's own seed, if set.", at_least=0)

    capabilities = FeatureDetector.capabilities | {"wrapper"}
    requires: ClassVar[Mapping[str, str]] = _PYOD
    most_windows = 8192
    # The scores' zero may lie anywhere.
    threshold_margins = (6.0, 1.0)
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
        return self._feature_scores(np.concatenate([*map(self._features, batches)]))

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        scores = np.asarray(self.estimator_.decision_function(features), dtype=float)
        if not np.isfinite(scores).all():
            raise ValueError(
                f"{type(self.estimator_).__name__} gave scores that are not finite, as some do on "
                "constant columns. Drop those, or choose another detector."
            )
        return scores


def _parts(features: FloatArray) -> list[FloatArray]:
    return np.array_split(features, -(-len(features) // _ROWS_AT_ONCE))


@hookimpl
def register_estimators() -> list[type]:
    """Offer the detectors."""
    return [TSIsolationForest, TSOneClassSVM, PyOD]
