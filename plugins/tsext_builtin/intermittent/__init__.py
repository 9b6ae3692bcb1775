"""Croston's method and its successors, for intermittent demand."""

from tsext import hookimpl
from tsext_builtin.intermittent.intermittent import Intermittent

__all__ = ["Intermittent"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Intermittent."""
    return [Intermittent]
