"""Ridge regression on many more features than cases, and its calibration as a classifier."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray, linear_algebra

# Penalties to try, relative to a case's mean squared length.
_PENALTIES = np.logspace(-3, 3, 13)
# Beyond this many cases, the decomposition is worth halving in time and memory by float32.
_MANY_CASES = 1000
# Scores lie near 0 and 1. This is the standard deviation of the prior on a class's offset.
_OFFSET_PRIOR = 0.1


class Ridge(NamedTuple):
    """A linear map, and what it would predict for each training case without that case."""

    #: (feature, target)
    coef: NDArray[np.float32]
    intercept: FloatArray
    leave_one_out: FloatArray


def fit_ridge(features: NDArray[np.float32], targets: FloatArray, weights: FloatArray) -> Ridge:
    """Fit (case, target) values with the penalty that has the least leave-one-out error.

    Unlike scikit-learn's `RidgeCV`, this neither copies the features nor widens them to float64.
    """
    from scipy.linalg import eigh

    mean = np.average(targets, axis=0, weights=weights)
    if len(targets) == 1:
        return Ridge(np.zeros((features.shape[1], len(mean)), np.float32), mean, targets)
    with linear_algebra(*features.T.shape):
        gram = (features @ features.T).astype(np.float32 if len(features) > _MANY_CASES else float)
    roots = np.sqrt(weights / weights.mean())[:, None]
    unit, shares = float(np.trace(gram)) / len(gram) or 1.0, weights / weights.sum()
    # Centring the features, here through their products, leaves the intercept without a penalty.
    with_center = gram @ shares
    gram -= with_center
    gram -= (with_center - shares @ with_center)[:, None]
    gram *= roots / unit
    gram *= roots.T
    with linear_algebra(*gram.shape):
        eigenvalues, vectors = eigh(gram, overwrite_a=True, check_finite=False, driver="evd")
    vectors = vectors - roots * (roots.T @ vectors / len(roots))

    inverses = 1 / (eigenvalues.clip(0)[:, None] + _PENALTIES)
    rotated, diagonals = vectors.T @ (roots * (targets - mean)), vectors**2 @ inverses
    duals = [vectors @ (inverse[:, None] * rotated) for inverse in inverses.T]
    errors = [dual / diagonal[:, None] for dual, diagonal in zip(duals, diagonals.T, strict=True)]
    best = np.argmin([np.square(error).sum() for error in errors])
    dual = roots * duals[best]
    return Ridge(
        coef=((dual / unit).T.astype(np.float32) @ features).T,
        intercept=mean - with_center @ dual / unit,
        leave_one_out=targets - errors[best] / roots,
    )


def calibrate(
    scores: FloatArray, labels: IntArray, weights: FloatArray
) -> tuple[float, FloatArray]:
    """The scale and offsets with which `softmax(scale * (scores + offsets))` fits the labels best.

    `scores` are held out. As in Platt scaling, the labels are softened, so that classes that the
    scores separate don't get a probability of 1.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    n_classes, sizes = scores.shape[1], np.bincount(labels)[labels]
    # The only case of a class can't be predicted without itself.
    weights = (weights / weights.mean() * (sizes > 1))[:, None]
    doubt = 1 / (len(labels) + 2)
    truth = np.where(
        labels[:, None] == np.arange(n_classes), 1 - doubt, doubt / max(n_classes - 1, 1)
    )

    def loss_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        scale, offsets = np.exp(point[0]), point[1:]
        logits = scale * (scores + offsets)
        log_probabilities = log_softmax(logits, axis=1)
        slopes = weights * (np.exp(log_probabilities) - truth)
        pull = offsets / _OFFSET_PRIOR**2
        loss = pull @ offsets / 2 - (weights * truth * log_probabilities).sum()
        return loss, np.r_[(slopes * logits).sum(), scale * slopes.sum(axis=0) + pull]

    start, bounds = np.r_[1.5, np.zeros(n_classes)], [(0, 7)] + [(None, None)] * n_classes
    point = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x
    return float(np.exp(point[0])), point[1:]
