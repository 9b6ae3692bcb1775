"""The correlation of forecasts and actual values."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
    divide,
    moments,
)


class CORR(ForecastMetric):
    """Pearson's correlation over time in each column; higher is better.

    A column whose actual values are constant is left out, and a constant forecast scores 0.

    References
    ----------
    Lai, Chang, Yang and Liu, "Modeling Long- and Short-Term Temporal Patterns with Deep Neural
    Networks", SIGIR 2018.
    """

    capabilities = frozenset({"higher_is_better"})

    def _masked_errors(
        self, actual: FloatArray, predicted: FloatArray, train: FloatArray | None
    ) -> FloatArray:
        observed = ~np.isnan(actual)
        (mean, deviation), (level, spread) = (
            moments(actual),
            moments(np.where(observed, predicted, np.nan)),
        )
        products = divide(actual - mean, deviation) * divide(predicted - level, spread)
        products = np.where(observed & np.isnan(predicted), -np.inf, products)
        return np.asarray(np.where(deviation > 0, products, np.nan))
