"""Gradient-boosted trees over all series, by LightGBM."""

from tsext import hookimpl
from tsext_builtin.boosting.boosting import Boosting

__all__ = ["Boosting"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Boosting."""
    return [Boosting]
