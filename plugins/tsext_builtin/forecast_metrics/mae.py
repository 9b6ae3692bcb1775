"""The mean absolute error."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
)


class MAE(ForecastMetric):
    """Mean absolute error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.abs(actual - predicted)
