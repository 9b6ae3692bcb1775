"""Auto: an ensemble of whichever registered models do best on validation data."""

from tsext import hookimpl
from tsext_builtin.auto.forecaster import AutoForecaster
from tsext_builtin.auto.supervised import AutoClassifier, AutoRegressor

__all__ = ["AutoClassifier", "AutoForecaster", "AutoRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Auto for each of its tasks."""
    return [AutoClassifier, AutoForecaster, AutoRegressor]
