"""A one-class SVM, on windows."""

import numpy as np

from tsext.core import (
    FeatureDetector,
    FloatArray,
    SlidingWindows,
    ThresholdMargins,
    param,
    squared_distances,
)

_ROWS_AT_ONCE = 512
# The kernel of so many landmarks takes 128 MB.
_MOST_PRECOMPUTED = 4096
# Scores start well above 0, and the fit makes those of its own windows nearly equal. So the
# threshold's ratio to their median is found on held-out windows, within these limits.
_LEAST_RATIO, _MOST_RATIO = 1.01, 1.25
_HELD_OUT_SHARE, _HELD_OUT_MARGIN = 0.3, 8.0


class TSOneClassSVM(FeatureDetector):
    """Score a window by a one-class SVM with a Gaussian kernel.

    The score is the root of minus the logarithm of the kernel sum. It ranks as the decision
    function does, and goes on growing where that one flattens out.

    Attributes
    ----------
    support_vectors_ : ndarray of shape (vector, feature)
        The windows that bound the normal region.
    weights_ : ndarray of shape (vector,)
        Their weights, which sum to 1.
    gamma_ : float
        The kernel's inverse width.
    ratio_ : float
        The least ratio of the default threshold to the median training score.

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

    threshold_margins = ThresholdMargins(deviations=8.0, ratio=_LEAST_RATIO)
    state_version = 2
    test_params = ({"window": 4, "causal": True}, {"window": 6, "n_landmarks": 20})

    def upgrade_state(self, version: int) -> None:
        self.ratio_ = _MOST_RATIO

    def _fit_features(self, features: FloatArray) -> None:
        cut, self.ratio_ = round((1 - _HELD_OUT_SHARE) * len(features)), _MOST_RATIO
        if len(features) - cut > 2 * self.window_:
            self._solve(features[:cut])
            scores = self._feature_scores(features)
            usual = max(float(np.median(scores[:cut])), 1e-9)
            middle, high = np.quantile(scores[cut + self.window_ :], [0.5, 0.8]) / usual
            self.ratio_ = float(min(1 + _HELD_OUT_MARGIN * (high - 1), _MOST_RATIO * middle))
        self._solve(features)

    def _default_threshold(self, scores: FloatArray) -> float:
        return max(super()._default_threshold(scores), self.ratio_ * float(np.median(scores)))

    def _solve(self, features: FloatArray) -> None:
        from sklearn.svm import OneClassSVM

        landmarks, weights = features, np.ones(len(features))
        if len(features) > self.n_landmarks:
            landmarks = features[SlidingWindows([features], 1).spread(self.n_landmarks)]
            nearest = [
                squared_distances(rows, landmarks).argmin(axis=1) for rows in _parts(features)
            ]
            weights = np.bincount(np.concatenate(nearest), minlength=len(landmarks)).astype(float)
            landmarks, weights = landmarks[weights > 0], weights[weights > 0] / weights.mean()
        self.gamma_ = self.gamma / max(float(features.var(axis=0).sum()), 1e-3)
        svm = OneClassSVM(nu=self.nu, gamma=self.gamma_)
        # One matrix product gives the kernel sooner than libsvm's loops do.
        if len(landmarks) <= _MOST_PRECOMPUTED:
            svm.set_params(kernel=lambda *pair: _exp_in_place(self._exponents(*pair)))
        # The fit draws a seed that it never uses from numpy's global generator.
        state = np.random.get_state()  # noqa: NPY002
        try:
            svm.fit(landmarks, sample_weight=weights)
        finally:
            np.random.set_state(state)  # noqa: NPY002
        self.support_vectors_ = landmarks[svm.support_]
        self.weights_ = svm.dual_coef_[0] / svm.dual_coef_.sum()

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        scores = []
        for rows in _parts(features):
            exponents = self._exponents(rows, self.support_vectors_)
            highest = exponents.max(axis=1, keepdims=True)
            kernel = _exp_in_place(np.subtract(exponents, highest, out=exponents))
            scores.append(-highest[:, 0] - np.log(kernel @ self.weights_))
        return np.asarray(np.sqrt(np.concatenate(scores).clip(0)))

    def _exponents(self, rows: FloatArray, others: FloatArray) -> FloatArray:
        distances = squared_distances(rows, others)
        distances *= -self.gamma_
        return distances


def _exp_in_place(exponents: FloatArray) -> FloatArray:
    # Terms far below 1 are nothing, and slow to compute.
    return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)


def _parts(features: FloatArray) -> list[FloatArray]:
    return np.array_split(features, -(-len(features) // _ROWS_AT_ONCE))
