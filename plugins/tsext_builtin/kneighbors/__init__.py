"""Nearest neighbours under any registered distance."""

from tsext import hookimpl
from tsext_builtin.kneighbors.kneighbors import KNeighborsClassifier, KNeighborsRegressor

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier and the regressor."""
    return [KNeighborsClassifier, KNeighborsRegressor]
