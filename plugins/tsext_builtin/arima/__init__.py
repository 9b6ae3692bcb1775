"""Seasonal ARIMA with regressors, with its orders given or searched."""

from tsext import hookimpl
from tsext_builtin.arima.auto import AutoARIMA
from tsext_builtin.arima.core import ARIMA


@hookimpl
def register_estimators() -> list[type]:
    """Offer both forecasters."""
    return [ARIMA, AutoARIMA]
