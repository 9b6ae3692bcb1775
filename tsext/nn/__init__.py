"""Bases for neural networks. Importing this package does not load torch; `layers` does."""

from tsext.nn._corrections import LinearStart
from tsext.nn._detector import NeuralDetector
from tsext.nn._estimator import NeuralCore
from tsext.nn._forecaster import (
    LikelihoodName,
    NeuralForecaster,
    NeuralWindowForecaster,
    linear_start_param,
)
from tsext.nn._supervised import NeuralSupervised
from tsext.nn._trainable import Callback, Loss, Optimizer, Samples, Schedule

__all__ = [
    "Callback",
    "LikelihoodName",
    "LinearStart",
    "Loss",
    "NeuralCore",
    "NeuralDetector",
    "NeuralForecaster",
    "NeuralSupervised",
    "NeuralWindowForecaster",
    "Optimizer",
    "Samples",
    "Schedule",
    "linear_start_param",
]
