"""Clustering of whole series about means, medoids or shapes."""

from tsext import hookimpl
from tsext_builtin.clustering.kmeans import KMeansClusterer
from tsext_builtin.clustering.kmedoids import KMedoidsClusterer
from tsext_builtin.clustering.kshape import KShapeClusterer

__all__ = ["KMeansClusterer", "KMedoidsClusterer", "KShapeClusterer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the three clusterers."""
    return [KMeansClusterer, KMedoidsClusterer, KShapeClusterer]
