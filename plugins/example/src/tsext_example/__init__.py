"""An example of a plugin."""

import tsext
from tsext_example.seasonal_median import SeasonalMedian

__all__ = ["SeasonalMedian"]


@tsext.hookimpl(api_version=2)
def register_estimators() -> list[type]:
    """Offer SeasonalMedian."""
    return [SeasonalMedian]
