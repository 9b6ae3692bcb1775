"""TimesNet for anomaly detection."""

from typing import TYPE_CHECKING

from tsext.nn import NeuralDetector, Samples
from tsext_builtin.timesnet.base import TINY, TimesNetCore

if TYPE_CHECKING:
    from torch import nn


class TimesNetDetector(TimesNetCore, NeuralDetector):
    """Score each step by how far TimesNet's reconstruction of its window lies from it.

    Unlike the paper's, the windows are not normalised one by one, which would hide a shifted level.
    """

    d_model: int = 32
    n_layers: int = 1
    n_periods: int = 3
    n_kernels: int = 3
    dropout: float = 0.0
    learning_rate: float = 5e-3

    test_params = ({**TINY, "window": 4, "causal": True}, {**TINY, "window": 6})

    def step_budget(self, samples: Samples) -> int:
        return 400

    def build_network(self) -> "nn.Module":
        from tsext_builtin.timesnet.network import ReconstructionNetwork

        n_channels = self.shape[1]
        return ReconstructionNetwork(n_channels, self._backbone(n_channels, 0))
