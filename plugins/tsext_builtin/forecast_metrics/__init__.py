"""Errors of point forecasts.

One policy covers zeros: an exact forecast has no error whatever the denominator, and any other
error divided by zero is infinite. No term is dropped, and none is NaN.
"""

import numpy as np

from tsext import hookimpl
from tsext.core import FloatArray, ForecastMetric, param


def _ratio(error: FloatArray, scale: FloatArray) -> FloatArray:
    return np.where(error == 0, 0.0, error / scale)


class MAE(ForecastMetric):
    """Mean absolute error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.abs(actual - predicted)


class MSE(ForecastMetric):
    """Mean squared error."""

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return np.square(actual - predicted)


class RMSE(MSE):
    """Root of the mean squared error, taken in each channel."""

    def _finish(self, mean: FloatArray) -> FloatArray:
        return np.sqrt(mean)


class MAPE(ForecastMetric):
    """Mean of the absolute error over the absolute actual value; infinite if a zero is missed."""

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return _ratio(np.abs(actual - predicted), np.abs(actual))


class SMAPE(ForecastMetric):
    """Mean of 2 |actual - forecast| / (|actual| + |forecast|); an exact zero counts as 0."""

    capabilities = frozenset({"percentage"})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        return _ratio(2 * np.abs(actual - predicted), np.abs(actual) + np.abs(predicted))


class MASE(ForecastMetric):
    """Mean absolute error over that of the seasonal naive forecast on the training data.

    If the training data repeats exactly, any error is infinite.
    """

    season_length: int = param(1, "Lag of the naive forecast that sets the scale.", at_least=1)

    capabilities = frozenset({"needs_training_data"})
    test_params = ({}, {"season_length": 2})

    def _errors(self, actual: FloatArray, predicted: FloatArray, train: FloatArray) -> FloatArray:
        changes = np.abs(train[self.season_length :] - train[: -self.season_length])
        if np.isnan(changes).all(axis=0).any():
            raise ValueError(
                f"MASE needs two training values {self.season_length} steps apart in every "
                f"column, and got none in {len(train)} steps. Pass more training data (y_train in "
                "sktime, insample in Darts), or lower season_length."
            )
        return _ratio(np.abs(actual - predicted), np.nanmean(changes, axis=0))


@hookimpl
def register_estimators() -> list[type]:
    """Offer the metrics."""
    return [MAE, MSE, RMSE, MAPE, SMAPE, MASE]
