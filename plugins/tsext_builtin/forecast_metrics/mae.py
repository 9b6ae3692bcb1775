"""The mean absolute error."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
)


class MAE(ForecastMetric):
    """Mean absolute error.

    References
    ----------
    Hyndman and Koehler, "Another Look at Measures of Forecast Accuracy", International Journal of
    Forecasting 22, 2006.
    """

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.abs(actual - predicted)
