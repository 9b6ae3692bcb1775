"""Metrics of anomaly and change-point detection."""

from tsext import hookimpl
from tsext_builtin.detection_metrics import change_points, counts, ranges, ranking, timing


@hookimpl
def register_estimators() -> list[type]:
    """Offer the metrics."""
    return [
        *counts.METRICS,
        *ranges.METRICS,
        *timing.METRICS,
        *ranking.METRICS,
        *change_points.METRICS,
    ]
