"""The Mahalanobis distance of a window."""

import numpy as np

from tsext.core import (
    FeatureDetector,
    FloatArray,
    linear_algebra,
    param,
)


class Mahalanobis(FeatureDetector):
    """Score a window by its distance from the training mean, in the training covariance.

    Attributes
    ----------
    mean_ : ndarray of shape (feature,)
        The mean of the training windows.
    whitening_ : ndarray of shape (feature, feature)
        The map that makes their features uncorrelated, with unit variance.

    References
    ----------
    Mahalanobis, "On the Generalised Distance in Statistics", Proceedings of the National Institute
    of Sciences of India 2, 1936.
    """

    ridge: float = param(
        0.01, "Added to each variance, of standardised columns.", above=0, search=(1e-3, 0.01, 0.1)
    )

    test_params = ({"window": 4, "causal": True}, {"window": 6, "n_segments": 3})

    def _fit_features(self, features: FloatArray) -> None:
        self.mean_ = features.mean(axis=0)
        centred = features - self.mean_
        with linear_algebra(*centred.shape):
            covariance = centred.T @ centred / len(centred)
        with linear_algebra(*covariance.shape):
            variances, directions = np.linalg.eigh(covariance)
        self.whitening_ = directions / np.sqrt(variances.clip(0) + self.ridge)

    def _feature_scores(self, features: FloatArray) -> FloatArray:
        return np.asarray(np.linalg.norm((features - self.mean_) @ self.whitening_, axis=1))
