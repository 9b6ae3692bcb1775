"""QUANT: quantiles of fixed intervals, and extremely randomised trees."""

from tsext import hookimpl
from tsext_builtin.quant.quant import QUANTClassifier, QUANTRegressor

__all__ = ["QUANTClassifier", "QUANTRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier and the regressor."""
    return [QUANTClassifier, QUANTRegressor]
