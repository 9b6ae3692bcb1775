"""Elastic distances: DTW and its kin."""

from tsext import hookimpl
from tsext_builtin.elastic_distances.ddtw import DDTW
from tsext_builtin.elastic_distances.dtw import DTW
from tsext_builtin.elastic_distances.lcss import LCSS
from tsext_builtin.elastic_distances.wdtw import WDTW

__all__ = ["DDTW", "DTW", "LCSS", "WDTW"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the distances."""
    return [DTW, DDTW, WDTW, LCSS]
