"""Seasonal-trend decomposition by loess, and an imputer built on it."""

from tsext import hookimpl
from tsext_builtin.stl.imputer import STLImputer
from tsext_builtin.stl.transformer import STLTransformer

__all__ = ["STLImputer", "STLTransformer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the transformer and the imputer."""
    return [STLTransformer, STLImputer]
