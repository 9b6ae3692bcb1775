"""The seasonal naive forecast."""

from tsext import hookimpl
from tsext_builtin.seasonal_naive.seasonal_naive import SeasonalNaive

__all__ = ["SeasonalNaive"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer SeasonalNaive."""
    return [SeasonalNaive]
