"""The exponential smoothing family, and the bases that HoltWinters and Theta share with it."""

from tsext import hookimpl
from tsext_builtin.ets.auto_ets import AutoETS
from tsext_builtin.ets.base import SmoothingForecaster
from tsext_builtin.ets.columns import Columns
from tsext_builtin.ets.family import ETSForecaster, Form
from tsext_builtin.ets.outlook import Models

__all__ = ["AutoETS", "Columns", "ETSForecaster", "Form", "Models", "SmoothingForecaster"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer AutoETS."""
    return [AutoETS]
