"""The LSTNet network."""

import torch
from torch import Tensor, nn

from tsext.nn.layers import Dropout


class Encoder(nn.Module):
    """Map a (batch, time, input) sequence to the last states of the GRU and of the skip path."""

    def __init__(
        self,
        n_inputs: int,
        d_model: int,
        kernel_size: int,
        period: int,
        d_skip: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(n_inputs, d_model, kernel_size)
        self.gru = nn.GRU(d_model, d_model, batch_first=True)
        self.skip_gru = nn.GRU(d_model, d_skip, batch_first=True)
        self.dropout, self.period = Dropout(dropout), period
        self.n_features = d_model + period * d_skip

    def forward(self, values: Tensor) -> Tensor:
        x = self.dropout(self.convolution(values.mT).relu().mT)
        batch, length, width = x.shape
        # One sequence for each phase, from the last whole periods.
        phases = x[:, length % self.period :].reshape(batch, -1, self.period, width)
        skipped = self.skip_gru(phases.transpose(1, 2).flatten(0, 1))[1].reshape(batch, -1)
        features: Tensor = self.dropout(torch.cat([self.gru(x)[1][0], skipped], dim=1))
        return features


class SeriesNetwork(nn.Module):
    """Outputs for a whole series: a linear map of the states and of the last raw values."""

    def __init__(self, encoder: Encoder, n_channels: int, window: int, n_outputs: int) -> None:
        super().__init__()
        self.encoder, self.window = encoder, window
        self.head = nn.Linear(encoder.n_features + window * n_channels, n_outputs)

    def forward(self, values: Tensor) -> Tensor:
        features = [self.encoder(values), values[:, -self.window :].flatten(1)]
        outputs: Tensor = self.head(torch.cat(features, dim=1))
        return outputs
