"""The mean absolute scaled error."""

import numpy as np

from tsext.core import (
    FloatArray,
    ForecastMetric,
    param,
)
from tsext_builtin.forecast_metrics.ratio import ratio


class MASE(ForecastMetric):
    """Mean absolute error over that of the seasonal naive forecast on the training data.

    If the training data repeats exactly, any error is infinite.

    References
    ----------
    Hyndman and Koehler, "Another Look at Measures of Forecast Accuracy", International Journal of
    Forecasting 22, 2006.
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
        return ratio(np.abs(actual - predicted), np.nanmean(changes, axis=0))
