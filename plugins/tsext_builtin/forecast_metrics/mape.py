"""The mean absolute percentage error and its symmetric form."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
)
from tsext_builtin.forecast_metrics.ratio import ratio


class MAPE(ForecastMetric):
    """Mean of the absolute error over the absolute actual value; infinite if a zero is missed.

    References
    ----------
    Hyndman and Koehler, "Another Look at Measures of Forecast Accuracy", International Journal of
    Forecasting 22, 2006.
    """

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return ratio(np.abs(actual - predicted), np.abs(actual))


class SMAPE(ForecastMetric):
    """Mean of 2 |actual - forecast| / (|actual| + |forecast|); an exact zero counts as 0.

    References
    ----------
    Hyndman and Koehler, "Another Look at Measures of Forecast Accuracy", International Journal of
    Forecasting 22, 2006.
    """

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return ratio(2 * np.abs(actual - predicted), np.abs(actual) + np.abs(predicted))
