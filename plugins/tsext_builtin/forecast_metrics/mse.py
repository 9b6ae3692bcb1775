"""The mean squared error and its root."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
)


class MSE(ForecastMetric):
    """Mean squared error.

    References
    ----------
    Hyndman and Koehler, "Another Look at Measures of Forecast Accuracy", International Journal of
    Forecasting 22, 2006.
    """

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.square(actual - predicted)


class RMSE(MSE):
    """Root of the mean squared error, taken in each channel."""

    def _finish(self, mean: FloatArray) -> FloatArray:
        return np.sqrt(mean)
