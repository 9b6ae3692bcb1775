"""LSTNet (Lai, Chang, Yang and Liu, SIGIR 2018)."""

from tsext import hookimpl
from tsext_builtin.lstnet.lstnet import LSTNetClassifier, LSTNetForecaster, LSTNetRegressor

__all__ = ["LSTNetClassifier", "LSTNetForecaster", "LSTNetRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer LSTNet for each of its tasks."""
    return [LSTNetClassifier, LSTNetForecaster, LSTNetRegressor]
