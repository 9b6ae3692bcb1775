"""The continuous ranked probability score."""

import numpy as np

from tsext.core import (
    FloatArray,
    SampleMetric,
)


class CRPS(SampleMetric):
    """The continuous ranked probability score; for a point forecast, the absolute error.

    References
    ----------
    Gneiting and Raftery, "Strictly Proper Scoring Rules, Prediction, and Estimation", Journal of
    the American Statistical Association 102, 2007.
    """

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        misses, count = np.sort(predicted, axis=-1) - actual[..., None], predicted.shape[-1]
        # The mean distance between two values, from their order.
        spread = misses @ ((2 * np.arange(count) + 1 - count) / count**2)
        return np.asarray(np.abs(misses).mean(axis=-1) - spread)
