"""Bases for neural networks. Importing this package does not load torch; `layers` does."""

from tsext.nn._detector import NeuralDetector
from tsext.nn._estimator import NeuralCore
from tsext.nn._forecaster import LikelihoodName, NeuralForecaster, NeuralWindowForecaster
from tsext.nn._supervised import NeuralSupervised
from tsext.nn._trainable import Callback, Loss, Samples, Schedule

__all__ = [
    "Callback",
    "LikelihoodName",
    "Loss",
    "NeuralCore",
    "NeuralDetector",
    "NeuralForecaster",
    "NeuralSupervised",
    "NeuralWindowForecaster",
    "Samples",
    "Schedule",
]
