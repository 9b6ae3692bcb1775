"""Naive2, the yardstick of the M4 competition."""

from tsext import hookimpl
from tsext_builtin.naive2.naive2 import Naive2

__all__ = ["Naive2"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Naive2."""
    return [Naive2]
