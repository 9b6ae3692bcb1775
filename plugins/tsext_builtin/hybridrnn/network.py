"""The HybridRNN network."""

import torch
from torch import Tensor, nn

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, Dropout
from tsext.nn.recurrent import GRU, LSTM, RNN

_CELLS: dict[str, type[RNN | GRU | LSTM]] = {"rnn": RNN, "gru": GRU, "lstm": LSTM}


class RecurrentNetwork(nn.Module):
    """Map a (batch, time, input) sequence to any number of outputs, from its last state."""

    def __init__(
        self, n_inputs: int, n_outputs: int, cell: str, d_model: int, n_layers: int, dropout: float
    ) -> None:
        super().__init__()
        between = dropout if n_layers > 1 else 0
        self.cells = _CELLS[cell](n_inputs, d_model, n_layers, batch_first=True, dropout=between)
        self.head = nn.Sequential(Dropout(dropout), nn.Linear(d_model, n_outputs))

    def forward(self, values: Tensor) -> Tensor:
        last = self.cells(values)[1]
        hidden = last[0] if isinstance(self.cells, LSTM) else last
        outputs: Tensor = self.head(hidden[-1])
        return outputs


class ForecastNetwork(nn.Module):
    """The recurrent network's chunk, plus the effect of each step's own covariates."""

    def __init__(self, shape: WindowShape, recurrent: nn.Module) -> None:
        super().__init__()
        self.recurrent, self.effect = recurrent, CovariateEffect(shape.n_future, shape.n_channels)

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        before, after = future.tensor_split([values.shape[1]], dim=1)
        effect: Tensor = self.effect(after)
        chunk: Tensor = self.recurrent(torch.cat([values, past, before], dim=2))
        return effect + chunk.view(effect.shape)
