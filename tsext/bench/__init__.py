"""The published protocols, for any estimator of either host, and a runner over them."""

from tsext.bench._anomalies import RandomDetector, anomalies
from tsext.bench._cases import cases
from tsext.bench._change_points import change_points
from tsext.bench._competition import competition
from tsext.bench._imputation import imputation
from tsext.bench._long_horizon import long_horizon, single_step
from tsext.bench._rolling import rolling
from tsext.bench._runner import run

__all__ = [
    "RandomDetector",
    "anomalies",
    "cases",
    "change_points",
    "competition",
    "imputation",
    "long_horizon",
    "rolling",
    "run",
    "single_step",
]
