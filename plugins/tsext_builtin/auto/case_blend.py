"""Calibrating and weighing the out-of-fold predictions of classifiers and regressors."""

import numpy as np

from tsext.core import FloatArray

# Forests are too unsure of themselves and single neighbours too sure; one of these powers mends it.
_SHARPNESSES = (1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 0.5, 0.25)
_LEAST_PROBABILITY = 1e-3
# A model's weight falls with this power of its summed squared error. That error starts from a few
# mistakes, so that luck with a handful of cases decides little.
_POWER, _PRIOR_ERROR = 8, 10.0
# A lighter member isn't worth its fit.
_LEAST_WEIGHT = 0.02


def sharpened(predictions: FloatArray, sharpness: float | None) -> FloatArray:
    """Probabilities raised to a power and summing to 1 again; None changes nothing."""
    if sharpness is None:
        return predictions
    raised = (predictions.clip(0) + _LEAST_PROBABILITY) ** sharpness
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def best_sharpness(probabilities: FloatArray, truth: FloatArray, weights: FloatArray) -> float:
    """The power with the least log loss, against labels that are softened as in Platt scaling."""
    doubt = 1 / (len(truth) + 2)
    soft = np.where(truth > 0, 1 - doubt, doubt / max(truth.shape[1] - 1, 1)) * weights[:, None]
    return max(_SHARPNESSES, key=lambda one: (soft * np.log(sharpened(probabilities, one))).sum())


def blend_weights(summed_errors: FloatArray, most: int) -> FloatArray:
    """A weight for each model, from its summed squared error; at most `most` are above 0."""
    weights = ((summed_errors.min() + _PRIOR_ERROR) / (summed_errors + _PRIOR_ERROR)) ** _POWER
    weights[np.argsort(summed_errors, kind="stable")[most:]] = 0
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())
