"""Nearest neighbours under any registered distance."""

from tsext import hookimpl
from tsext_builtin.kneighbors.kneighbors import KNeighborsClassifier, KNeighborsRegressor
from tsext_builtin.kneighbors.metric import named_distance

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "named_distance"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier and the regressor."""
    return [KNeighborsClassifier, KNeighborsRegressor]
