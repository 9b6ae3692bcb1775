"""Imputers."""

from tsext import hookimpl
from tsext_builtin.imputers.knn import KNNImputer
from tsext_builtin.imputers.simple import Imputer

__all__ = ["Imputer", "KNNImputer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the imputers."""
    return [Imputer, KNNImputer]
