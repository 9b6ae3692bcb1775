"""Metrics of anomaly and change-point detection."""

from tsext import hookimpl
from tsext_builtin.detection_metrics.affiliation import AffiliationF1
from tsext_builtin.detection_metrics.change_points import ChangePointF1, Covering, Hausdorff
from tsext_builtin.detection_metrics.counts import (
    EventF1,
    FalseNegatives,
    FalsePositives,
    PointAdjustedF1,
    PointF1,
    TrueNegatives,
    TruePositives,
)
from tsext_builtin.detection_metrics.nab import NABScore
from tsext_builtin.detection_metrics.ranges import RangeF1, RangePrecision, RangeRecall
from tsext_builtin.detection_metrics.ranking import AUCPR, AUCROC, VUSPR, VUSROC

__all__ = [
    "AUCPR",
    "AUCROC",
    "VUSPR",
    "VUSROC",
    "AffiliationF1",
    "ChangePointF1",
    "Covering",
    "EventF1",
    "FalseNegatives",
    "FalsePositives",
    "Hausdorff",
    "NABScore",
    "PointAdjustedF1",
    "PointF1",
    "RangeF1",
    "RangePrecision",
    "RangeRecall",
    "TrueNegatives",
    "TruePositives",
]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the metrics."""
    return [
        TruePositives,
        FalsePositives,
        FalseNegatives,
        TrueNegatives,
        PointF1,
        PointAdjustedF1,
        EventF1,
        RangePrecision,
        RangeRecall,
        RangeF1,
        AffiliationF1,
        NABScore,
        AUCROC,
        AUCPR,
        VUSROC,
        VUSPR,
        ChangePointF1,
        Covering,
        Hausdorff,
    ]
