"""TimesNet: two-dimensional convolutions over a series folded by its periods."""

from tsext import hookimpl
from tsext_builtin.timesnet.cores import TimesNetClassifier, TimesNetDetector, TimesNetForecaster
from tsext_builtin.timesnet.imputer import TimesNetImputer


@hookimpl
def register_estimators() -> list[type]:
    """Offer TimesNet for each of its tasks."""
    return [TimesNetForecaster, TimesNetClassifier, TimesNetDetector, TimesNetImputer]
