"""The LSTNet network."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, Dense, Dropout, zeroed
from tsext.nn.recurrent import GRU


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
        self.gru = GRU(d_model, d_model, batch_first=True)
        self.skip_gru = GRU(d_model, d_skip, batch_first=True)
        self.dropout, self.period = Dropout(dropout), period
        self.n_features = d_model + period * d_skip

    def forward(self, values: Tensor) -> Tensor:
        # As a matrix product, the convolution can give time first, as the GRUs keep it.
        weight, bias = self.convolution.weight, self.convolution.bias
        patches = values.transpose(0, 1).unfold(0, weight.shape[2], 1).flatten(2).contiguous()
        x = self.dropout(functional.linear(patches, weight.flatten(1), bias).relu())
        length, batch, width = x.shape
        # One sequence for each phase, from the last whole periods.
        phases = x[length % self.period :].view(-1, self.period * batch, width).transpose(0, 1)
        skipped = self.skip_gru(phases)[1].view(self.period, batch, -1).transpose(0, 1).flatten(1)
        last = self.gru(x.transpose(0, 1))[1][0]
        features: Tensor = self.dropout(torch.cat([last, skipped], dim=1))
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


class ForecastNetwork(nn.Module):
    """A linear map of the states, an autoregression shared by all channels, and covariates."""

    def __init__(
        self, shape: WindowShape, encoder: Encoder, window: int, *, from_last_value: bool = True
    ) -> None:
        super().__init__()
        self.encoder, self.window = encoder, window
        self.head = Dense(encoder.n_features, shape.output_length * shape.n_channels)
        self.autoregression = zeroed(Dense(window, shape.output_length))
        if from_last_value:
            # The last value is hard to beat, and slow to learn exactly.
            zeroed(self.head)
            nn.init.ones_(self.autoregression.weight[:, -1])
        self.effect = CovariateEffect(shape.n_future, shape.n_channels)

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        before, after = future.tensor_split([values.shape[1]], dim=1)
        states = self.encoder(torch.cat([values, past, before], dim=2))
        linear: Tensor = self.autoregression(values[:, -self.window :].mT).mT + self.effect(after)
        deep: Tensor = self.head(states)
        return linear + deep.view(linear.shape)
