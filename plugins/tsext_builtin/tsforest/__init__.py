"""The Time Series Forest of Deng, Runger, Tuv and Vladimir (Information Sciences 239, 2013)."""

from tsext import hookimpl
from tsext_builtin.tsforest.base import Forest, Tree
from tsext_builtin.tsforest.tsforest import TSForestClassifier, TSForestRegressor

__all__ = ["Forest", "TSForestClassifier", "TSForestRegressor", "Tree"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier and the regressor."""
    return [TSForestClassifier, TSForestRegressor]
