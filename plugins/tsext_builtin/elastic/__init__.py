"""Elastic distances: DTW and its kin."""

from tsext import hookimpl
from tsext_builtin.elastic.cores import DDTW, DTW, LCSS, WDTW

__all__ = ["DDTW", "DTW", "LCSS", "WDTW"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the distances."""
    return [DTW, DDTW, WDTW, LCSS]
