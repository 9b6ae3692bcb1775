"""TimesNet for classification."""

from typing import TYPE_CHECKING

from tsext.core import Classifier
from tsext.nn import NeuralSupervised
from tsext_builtin.timesnet.base import TINY, TimesNetCore

if TYPE_CHECKING:
    from torch import nn


class TimesNetClassifier(TimesNetCore, NeuralSupervised, Classifier):
    """Classify from TimesNet's whole hidden sequence."""

    d_model: int = 32
    n_periods: int = 3
    n_kernels: int = 3
    learning_rate: float = 1e-3
    batch_size: int = 32
    validation_size: int | float = 0.1

    default_epochs = 30
    test_params = (TINY, {**TINY, "n_periods": 1})

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ClassifierNetwork

        return ClassifierNetwork(self.length_, self.n_outputs, self._backbone(self.n_channels, 0))
