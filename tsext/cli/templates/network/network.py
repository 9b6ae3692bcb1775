"""The module."""

import torch
from torch import Tensor, nn

from tsext.core import WindowShape


class Perceptron(nn.Module):
    """One hidden layer, shared by all channels."""

    def __init__(self, shape: WindowShape, width: int) -> None:
        super().__init__()
        steps, ahead = shape.input_length, shape.output_length
        n_inputs = steps * (1 + shape.n_past) + (steps + ahead) * shape.n_future
        self.layers = nn.Sequential(nn.Linear(n_inputs, width), nn.GELU(), nn.Linear(width, ahead))

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        """Map normalised (batch, time, column) inputs to (batch, output length, channel)."""
        covariates = torch.cat([past.flatten(1), future.flatten(1)], dim=1)
        shared = covariates[:, None].expand(-1, values.shape[2], -1)
        output: Tensor = self.layers(torch.cat([values.mT, shared], dim=2))
        return output.mT
