"""Imputers."""

from tsext import hookimpl
from tsext_builtin.imputers.neighbors import KNNImputer
from tsext_builtin.imputers.simple import Imputer


@hookimpl
def register_estimators() -> list[type]:
    """Offer the imputers."""
    return [Imputer, KNNImputer]
