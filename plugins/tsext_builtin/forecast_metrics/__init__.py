"""Errors of forecasts.

One policy covers zeros: an exact forecast has no error whatever the denominator, and any other
error divided by zero is infinite. No term is dropped, and none is NaN.
"""

from tsext import hookimpl
from tsext_builtin.forecast_metrics.corr import CORR
from tsext_builtin.forecast_metrics.crps import CRPS
from tsext_builtin.forecast_metrics.mae import MAE
from tsext_builtin.forecast_metrics.mape import MAPE, SMAPE
from tsext_builtin.forecast_metrics.mase import MASE
from tsext_builtin.forecast_metrics.mse import MSE, RMSE
from tsext_builtin.forecast_metrics.owa import OWA
from tsext_builtin.forecast_metrics.rse import RSE

__all__ = ["CORR", "CRPS", "MAE", "MAPE", "MASE", "MSE", "OWA", "RMSE", "RSE", "SMAPE"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the metrics."""
    return [MAE, MSE, RMSE, MAPE, SMAPE, MASE, OWA, RSE, CORR, CRPS]
