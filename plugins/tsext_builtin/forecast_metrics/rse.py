"""The root relative squared error."""

import numpy as np

from tsext.core import (
    CompositeMetric,
    FloatArray,
    ForecastMetric,
)
from tsext_builtin.forecast_metrics.mse import MSE
from tsext_builtin.forecast_metrics.ratio import ratio


class _Variance(ForecastMetric):
    """The squared distance of the actual values from their one mean over all columns."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        observed = ~np.isnan(actual)
        return np.asarray(np.square(actual - actual.sum(where=observed) / observed.sum()))


class RSE(CompositeMetric):
    """Root relative squared error, against one mean of the actual values over all columns.

    References
    ----------
    Lai, Chang, Yang and Liu, "Modeling Long- and Short-Term Temporal Patterns with Deep Neural
    Networks", SIGIR 2018.
    """

    def parts(self) -> list[ForecastMetric]:
        return [MSE(), _Variance()]

    def combine(self, *means: FloatArray) -> FloatArray:
        return np.asarray(np.sqrt(ratio(*means)))
