"""The two simple detectors that a network has to beat."""

from tsext import hookimpl
from tsext_builtin.baseline_detectors.kmeans import KMeans
from tsext_builtin.baseline_detectors.mahalanobis import Mahalanobis

__all__ = ["KMeans", "Mahalanobis"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer both detectors."""
    return [Mahalanobis, KMeans]
