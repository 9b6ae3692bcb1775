"""A metric of point forecasts."""

import numpy as np

from tsext.core import FloatArray, ForecastMetric, param


class YourName(ForecastMetric):
    """The mean absolute error, with its own price for forecasts that fall short."""

    shortage_cost: float = param(2.0, "The cost of a unit too few; one too many costs 1.", above=0)

    test_params = ({}, {"shortage_cost": 5.0})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        # One error for each (time, channel); the base averages them.
        shortage = actual - predicted
        return np.where(shortage > 0, self.shortage_cost * shortage, -shortage)
