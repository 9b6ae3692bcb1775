"""TimesNet: two-dimensional convolutions over a series folded by its periods."""

from tsext import hookimpl
from tsext_builtin.timesnet.classifier import TimesNetClassifier
from tsext_builtin.timesnet.detector import TimesNetDetector
from tsext_builtin.timesnet.forecaster import TimesNetForecaster
from tsext_builtin.timesnet.imputer import TimesNetImputer

__all__ = ["TimesNetClassifier", "TimesNetDetector", "TimesNetForecaster", "TimesNetImputer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer TimesNet for each of its tasks."""
    return [TimesNetForecaster, TimesNetClassifier, TimesNetDetector, TimesNetImputer]
