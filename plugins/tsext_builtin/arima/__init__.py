"""Seasonal ARIMA with regressors, with its orders given or searched."""

from tsext import hookimpl
from tsext_builtin.arima.arima import ARIMA
from tsext_builtin.arima.auto_arima import AutoARIMA

__all__ = ["ARIMA", "AutoARIMA"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer both forecasters."""
    return [ARIMA, AutoARIMA]
