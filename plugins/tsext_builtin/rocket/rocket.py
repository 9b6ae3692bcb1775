"""Rocket's features with a ridge head, and on their own."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    Embedder,
    FloatArray,
    IntArray,
    Regressor,
    Supervised,
    divide,
    draw_seed,
    moments,
    param,
    worker_count,
)
from tsext_builtin.rocket.base import RocketFeatures
from tsext_builtin.rocket.ridge import calibrate, fit_ridge

# The most cases, and the most features in all, in one ridge fit.
_FIT_CASES, _FIT_VALUES = 4096, 2**28
# Passes over the features take about this many at once, to stay in the processor's cache.
_VALUES_AT_ONCE = 2**21
# A feature that hardly varies in training could otherwise outweigh all others on a new series.
_MAX_DEVIATIONS = 3
# Hydra has about a tenth of the features, and would count for too little at an equal scale.
_HYDRA_SCALE = 2


class Rocket(RocketFeatures, Supervised):
    """The logic that the classifier and the regressor share.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The linear map from standardised features.
    feature_means_, feature_scales_ : ndarray
        What standardises the features.
    """

    capabilities = frozenset({"sample_weight"})

    def fit_scores(self, cases: Cases, targets: FloatArray) -> tuple[IntArray, FloatArray]:
        """Fit (case, target) values. Return the numbers of some cases and their held-out scores.

        Cases that don't fit in one batch come in several, each fitted to what the earlier ones
        leave unexplained.
        """
        rng = np.random.default_rng(draw_seed(self.random_state))
        self.draw_kernels(cases, rng)
        self.coef_ = np.zeros((self.n_features_, targets.shape[1]), np.float32)
        self.intercept_ = np.zeros(targets.shape[1])
        n_batches = math.ceil(len(cases) / self._batch_size())
        # Dealing sorted cases in turn gives each batch its share of every class.
        order = np.lexsort((rng.random(len(cases)), targets.argmax(axis=1)))
        for batch in range(n_batches):
            numbers = np.sort(order[batch::n_batches])
            features = self.features(cases.take(numbers))
            if batch == 0:
                self._fit_scaling(features)
            scores = self._scale(features) @ self.coef_ + self.intercept_
            ridge = fit_ridge(features, targets[numbers] - scores, _weights(cases)[numbers])
            self.coef_ += ridge.coef
            self.intercept_ += ridge.intercept
            del features
        return numbers, scores + ridge.leave_one_out

    def scores(self, cases: Cases) -> FloatArray:
        """The ridge's (case, target) output."""
        from tsext.lanes import LANES

        size = LANES * max(
            4 * worker_count(self.n_jobs), _VALUES_AT_ONCE // self.n_features_ // LANES
        )
        # In float32, the product's rounding would depend on the other cases.
        coef = self.coef_.astype(float)
        parts = [
            self._scale(self.features(cases.take(numbers))) @ coef
            for numbers in np.split(np.arange(len(cases)), np.arange(size, len(cases), size))
        ]
        return np.asarray(np.concatenate(parts) + self.intercept_)

    def _batch_size(self) -> int:
        """Few features take small batches, whose square matrix would otherwise dwarf them."""
        wanted = max(self.n_features_, _FIT_CASES // 4)
        return min(wanted, _FIT_CASES, _FIT_VALUES // self.n_features_)

    def _fit_scaling(self, features: NDArray[np.float32]) -> None:
        parts = np.array_split(features, 1 + features.size // _VALUES_AT_ONCE, axis=1)
        self.feature_means_, deviations = np.hstack([moments(part) for part in parts])
        self.feature_scales_ = divide(np.ones_like(deviations), deviations).astype(np.float32)

    def _scale(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Standardise features in place."""
        for row in features:
            row -= self.feature_means_
            row *= self.feature_scales_
            row.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=row)
            row[self.n_biased_features_ :] *= _HYDRA_SCALE
        return features


class RocketClassifier(Rocket, Classifier):
    """A ridge classifier on random convolutions, with calibrated probabilities.

    Attributes
    ----------
    score_scale_, score_offsets_ : float, ndarray
        The calibration that turns scores into probabilities.
    """

    calibrated: bool = param(
        True,
        "Fit probabilities and thresholds to the leave-one-out scores. False gives all probability "
        "to the highest score, as the papers and sktime's own RocketClassifier do.",
    )

    # sktime's suite expects of any class of this name the hard probabilities of its own.
    test_params = (
        {**Rocket.test_params[0], "calibrated": False},
        *Rocket.test_params,
    )

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        indicators = (targets[:, None] == np.arange(self.n_classes_)).astype(np.float32)
        numbers, scores = self.fit_scores(cases, indicators)
        self.score_scale_, self.score_offsets_ = calibrate(
            scores, targets[numbers], _weights(cases)[numbers]
        )

    def _predict(self, cases: Cases) -> FloatArray:
        from scipy.special import softmax

        scores = self.scores(cases)
        if not self.calibrated:
            return np.asarray(np.eye(self.n_classes_)[scores.argmax(axis=1)])
        logits = self.score_scale_ * (scores + self.score_offsets_)
        return np.asarray(softmax(logits, axis=1))


class RocketRegressor(Rocket, Regressor):
    """Ridge regression on random convolutions.

    Attributes
    ----------
    target_moments_ : ndarray
        The targets' mean and deviation.
    """

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        self.target_moments_ = mean, deviation = moments(targets[:, None])
        self.fit_scores(cases, divide(targets[:, None] - mean, deviation))

    def _predict(self, cases: Cases) -> FloatArray:
        mean, deviation = self.target_moments_
        return np.asarray(self.scores(cases)[:, 0] * deviation + mean)


class RocketTransformer(RocketFeatures, Embedder):
    """Random convolutions pooled over time: a row of features for each series."""

    def _fit(self, cases: Cases) -> None:
        self.draw_kernels(cases, np.random.default_rng(draw_seed(self.random_state)))

    def _embed(self, cases: Cases) -> NDArray[Any]:
        return self.features(cases)


def _weights(cases: Cases) -> FloatArray:
    return np.ones(len(cases)) if cases.weights is None else cases.weights
