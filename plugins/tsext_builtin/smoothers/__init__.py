"""Smoothers. They are causal unless centred, and leave missing values missing."""

from tsext import hookimpl
from tsext_builtin.smoothers.exponential import ExponentialSmoother
from tsext_builtin.smoothers.median import MedianSmoother
from tsext_builtin.smoothers.moving_average import MovingAverageSmoother
from tsext_builtin.smoothers.savitzky_golay import SavitzkyGolaySmoother

__all__ = [
    "ExponentialSmoother",
    "MedianSmoother",
    "MovingAverageSmoother",
    "SavitzkyGolaySmoother",
]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the smoothers."""
    return [MovingAverageSmoother, MedianSmoother, SavitzkyGolaySmoother, ExponentialSmoother]
