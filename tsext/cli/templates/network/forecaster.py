"""A forecasting network: a module and a loss. tsext trains, saves and serves it."""

from typing import TYPE_CHECKING

from tsext.core import param
from tsext.nn import Loss, NeuralForecaster

if TYPE_CHECKING:
    from torch import nn


class YourName(NeuralForecaster):
    """A perceptron from each channel's window and the covariates to its next steps."""

    d_model: int = param(128, "Width of the hidden layer.", at_least=1, search=(64, 128, 256))
    # For a loss that is not on offer, override `batch_loss`.
    loss: Loss = "huber"

    test_params = (
        {"input_chunk_length": 4, "d_model": 4, "max_steps": 1},
        {"input_chunk_length": 3, "output_chunk_length": 2, "d_model": 8, "max_steps": 2},
    )

    def build_network(self) -> "nn.Module":
        # Imported here, so that listing the plugins does not load torch.
        from .network import Perceptron

        return Perceptron(self.shape, self.d_model)
