"""NAS: a network whose cells are found by a search, in the space of HyperTS."""

from tsext import hookimpl
from tsext_builtin.nas.nas import NASClassifier, NASForecaster, NASRegressor

__all__ = ["NASClassifier", "NASForecaster", "NASRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer NAS for each of its tasks."""
    return [NASClassifier, NASForecaster, NASRegressor]
