"""Smoothers. They are causal unless centred, and leave missing values missing."""

from tsext import hookimpl
from tsext_builtin.smoothers.exponential import ExponentialSmoother
from tsext_builtin.smoothers.windowed import (
    MedianSmoother,
    MovingAverageSmoother,
    SavitzkyGolaySmoother,
)


@hookimpl
def register_estimators() -> list[type]:
    """Offer the smoothers."""
    return [MovingAverageSmoother, MedianSmoother, SavitzkyGolaySmoother, ExponentialSmoother]
