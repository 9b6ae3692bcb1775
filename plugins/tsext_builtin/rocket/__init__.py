"""Random convolutional kernels: MiniRocket, MultiRocket and Hydra."""

from tsext import hookimpl
from tsext_builtin.rocket.rocket import RocketClassifier, RocketRegressor, RocketTransformer

__all__ = ["RocketClassifier", "RocketRegressor", "RocketTransformer"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the classifier, the regressor and the transformer."""
    return [RocketClassifier, RocketRegressor, RocketTransformer]
