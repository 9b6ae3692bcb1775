"""InceptionTime (Ismail Fawaz and others, Data Mining and Knowledge Discovery 34, 2020)."""

from tsext import hookimpl
from tsext_builtin.inceptiontime.inceptiontime import (
    InceptionTimeClassifier,
    InceptionTimeRegressor,
)

__all__ = ["InceptionTimeClassifier", "InceptionTimeRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier and the regressor."""
    return [InceptionTimeClassifier, InceptionTimeRegressor]
