"""Holt-Winters exponential smoothing."""

from tsext import hookimpl
from tsext_builtin.holt_winters.holt_winters import HoltWinters

__all__ = ["HoltWinters"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer HoltWinters."""
    return [HoltWinters]
