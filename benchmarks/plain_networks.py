"""Networks that no package offers, in plain torch.nn layers, as peers for the speed benchmarks.

Each maps (batch, time, channel) values to (batch, output). Its data is already in tensors, so
its times hold none of a library's windowing, scaling or checks.
"""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def train(network: nn.Module, inputs: Tensor, batch: int, steps: int) -> None:
    """Steps of AdamW with clipped gradients, towards outputs of zero."""
    optimizer = torch.optim.AdamW(network.train().parameters(), fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        network(inputs[torch.randint(len(inputs), (batch,))]).square().mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()


@torch.inference_mode()
def predict(network: nn.Module, inputs: Tensor) -> Tensor:
    return torch.cat([*map(network.eval(), inputs.split(128))])


class LSTNet(nn.Module):
    """With tsext's default sizes, for one channel."""

    def __init__(self, n_outputs: int, window: int, period: int = 24) -> None:
        super().__init__()
        self.convolution, self.dropout = nn.Conv1d(1, 64, 6), nn.Dropout(0.2)
        self.gru, self.skip_gru = nn.GRU(64, 64), nn.GRU(64, 5)
        self.head = nn.Linear(64 + 5 * period + window, n_outputs)
        self.window, self.period = window, period

    def forward(self, values: Tensor) -> Tensor:
        x = self.dropout(self.convolution(values.mT).relu()).permute(2, 0, 1).contiguous()
        phases = x[len(x) % self.period :].view(-1, self.period * len(values), 64)
        skipped = self.skip_gru(phases)[1].view(self.period, len(values), -1).transpose(0, 1)
        states = self.dropout(torch.cat([self.gru(x)[1][0], skipped.flatten(1)], dim=1))
        return self.head(torch.cat([states, values[:, -self.window :, 0]], dim=1))


class PeepholeLSTM(nn.Module):
    """torch has no layer with peepholes."""

    def __init__(self, n_inputs: int, width: int) -> None:
        super().__init__()
        self.inputs, self.recurrent = nn.Linear(n_inputs, 4 * width), nn.Linear(width, 4 * width)
        self.peepholes = nn.Parameter(torch.zeros(3, width))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = memory = x.new_zeros(x.shape[1], self.recurrent.in_features)
        outputs, (of_write, of_keep, of_show) = [], self.peepholes
        for step in self.inputs(x):
            write, keep, new, show = (step + self.recurrent(hidden)).chunk(4, dim=1)
            written = (write + of_write * memory).sigmoid() * new.tanh()
            memory = (keep + of_keep * memory).sigmoid() * memory + written
            outputs.append(hidden := (show + of_show * memory).sigmoid() * memory.tanh())
        return torch.stack(outputs), memory


class GlobalRNN(nn.Module):
    """Five stacked networks of 48 units on moving windows, for one channel."""

    def __init__(self, cell: Callable[[int, int], nn.Module], window: int, horizon: int) -> None:
        super().__init__()
        self.cells = nn.ModuleList(cell(window, 48) for _ in range(5))
        self.heads = nn.ModuleList(nn.Linear(48, horizon) for _ in range(5))
        self.window = window

    def forward(self, values: Tensor) -> Tensor:
        windows = values[..., 0].T.unfold(0, self.window, 1).contiguous()
        steps = slice(None) if self.training else slice(-1, None)
        members = zip(self.cells, self.heads, strict=True)
        outputs = torch.cat([head(cell(windows)[0][steps]) for cell, head in members])
        return outputs.transpose(0, 1).flatten(1)


class TimesNet(nn.Module):
    """neuralforecast's embedding and blocks, at the sizes of a tsext estimator.

    The head gives classes if there are any, and otherwise rebuilds the one channel.
    """

    def __init__(self, sizes: dict, length: int, n_classes: int = 0) -> None:
        from neuralforecast.common._modules import DataEmbedding
        from neuralforecast.models.timesnet import TimesBlock

        super().__init__()
        width, self.n_classes = sizes["d_model"], n_classes
        block = length, 0, sizes["n_periods"], width, sizes["d_ff"], sizes["n_kernels"]
        self.embedding, norm = (
            DataEmbedding(1, 0, width, dropout=sizes["dropout"]),
            nn.LayerNorm(width),
        )
        pairs = [(TimesBlock(*block), norm) for _ in range(sizes["n_layers"])]
        self.blocks = nn.Sequential(*itertools.chain(*pairs))
        self.head = nn.Linear(length * width, n_classes) if n_classes else nn.Linear(width, 1)

    def forward(self, values: Tensor) -> Tensor:
        x = self.blocks(self.embedding(values))
        return self.head(functional.gelu(x).flatten(1) if self.n_classes else x).flatten(1)
