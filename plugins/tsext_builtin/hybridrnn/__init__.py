"""HybridRNN: a stack of one kind of recurrent cell, as in HyperTS."""

from tsext import hookimpl
from tsext_builtin.hybridrnn.hybridrnn import (
    HybridRNNClassifier,
    HybridRNNForecaster,
    HybridRNNRegressor,
)

__all__ = ["HybridRNNClassifier", "HybridRNNForecaster", "HybridRNNRegressor"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer HybridRNN for each of its tasks."""
    return [HybridRNNClassifier, HybridRNNForecaster, HybridRNNRegressor]
