"""Tabular outlier detectors from scikit-learn and pyod, on windows."""

from tsext import hookimpl
from tsext_builtin.outlier_detectors.isolation_forest import TSIsolationForest
from tsext_builtin.outlier_detectors.one_class_svm import TSOneClassSVM
from tsext_builtin.outlier_detectors.pyod import PyOD

__all__ = ["PyOD", "TSIsolationForest", "TSOneClassSVM"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the detectors."""
    return [TSIsolationForest, TSOneClassSVM, PyOD]
