"""Autoformer: decomposition and auto-correlation."""

from tsext import hookimpl
from tsext_builtin.autoformer.autoformer import Autoformer

__all__ = ["Autoformer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Autoformer."""
    return [Autoformer]
