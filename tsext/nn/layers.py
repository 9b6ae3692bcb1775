"""Layers that several networks share. All take and return (batch, time, feature) tensors."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import QUIET_SHARE

# From this many weights on, oneDNN's convolution beats MKL's matrix product, which leaves AVX-512
# unused on AMD's processors. With AVX2 alone it never does.
_CONVOLUTION_PAYS = 64 * 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else math.inf
# On fewer rows, oneDNN spends more on laying out the weights than it gains.
_CONVOLUTION_ROWS = 256

_MOST_CHANNELS = 8
_VALIDATIONS_OF_A_CHANNEL = 4


def as_image(x: Tensor) -> Tensor:
    """View a sequence as a one-row, channels-last image, the layout of the fastest kernels."""
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def as_sequence(image: Tensor) -> Tensor:
    """Read a channels-last image row by row."""
    return image.permute(0, 2, 3, 1).flatten(1, 2)


def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same as `functional.linear`, by the faster kernel for the size."""
    is_large = weight.numel() >= _CONVOLUTION_PAYS and x.shape[:2].numel() >= _CONVOLUTION_ROWS
    if not (x.is_cpu and is_large):
        return functional.linear(x, weight, bias)
    # The dilation changes no number, but without it torch gives a small batch on one thread to MKL.
    image = functional.conv2d(as_image(x), weight[:, :, None, None], bias, dilation=(2, 1))
    return as_sequence(image)


def marks_weight(n_marks: int, d_model: int) -> Tensor:
    """The starting weights of `nn.Linear`, which itself warns if there are no inputs."""
    return torch.empty(d_model, n_marks).uniform_(-1, 1) / math.sqrt(max(n_marks, 1))


class Dense(nn.Linear):
    """`nn.Linear` by the faster kernel for its size, on any number of leading axes."""

    def forward(self, x: Tensor) -> Tensor:
        # In bfloat16 the matrix product is oneDNN's too, and needs no change of layout.
        if self.weight.numel() < _CONVOLUTION_PAYS or torch.is_autocast_enabled(x.device.type):
            return super().forward(x)
        rows = x.reshape(1, -1, x.shape[-1])
        return dense(rows, self.weight, self.bias).reshape(*x.shape[:-1], -1)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """The layer with all weights at zero, so that training starts from the rest of the model."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def pick(x: Tensor, channels: Tensor | None) -> Tensor:
    """Each sample's own `channels` of a (batch, time, channel, ...) tensor; None is all."""
    if channels is None:
        return x
    return x.take_along_dim(channels.view(len(x), 1, -1, *[1] * (x.ndim - 3)), dim=2)


def subsample_channels(batch: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Keep a few of each window's channels if there are many, and name them in ``channels``.

    This is for networks that take each channel as a series of its own, whose training step would
    otherwise cost as much as a batch that many times as large.
    """
    size, _, width = batch["values"].shape
    count = _MOST_CHANNELS
    if not torch.is_grad_enabled():
        # Validation has to see every channel, however few its windows.
        count = max(count, math.ceil(_VALIDATIONS_OF_A_CHANNEL * width / size))
    if width <= count:
        return batch
    first = torch.randint(width, (size,)) if torch.is_grad_enabled() else torch.arange(size)
    channels = (first[:, None] + torch.arange(count) * width // count) % width
    channels = channels.to(batch["values"].device)
    picked = {name: pick(batch[name], channels) for name in batch.keys() - {"past", "future"}}
    return {**batch, **picked, "channels": channels}


def is_quiet(windows: Tensor) -> Tensor:
    """Whether normalised windows, along axis 1, vary far less than their series does."""
    return windows.std(1, correction=0, keepdim=True) < QUIET_SHARE


def median_of_members(outputs: Tensor) -> Tensor:
    """The median over the first axis; the mean of the middle two if their number is even."""
    count = len(outputs)
    return outputs.sort(dim=0).values[(count - 1) // 2 : count // 2 + 1].mean(0)


class Gated(nn.Module):
    """A network whose output is multiplied by a learnt number, which starts near zero."""

    # Adam moves all weights at one pace, and this one has further to go than the others.
    _GAIN = 8
    # At zero, a network whose last layer starts at zero too would never move.
    _START = 0.02

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network, self.gate = network, nn.Parameter(torch.tensor(self._START / self._GAIN))

    def forward(self, *inputs: Tensor) -> Tensor:
        output: Tensor = self._GAIN * self.gate * self.network(*inputs)
        return output


class CovariateEffect(nn.Module):
    """What each step's own covariates add to each channel: a linear map, and a small network."""

    def __init__(self, n_covariates: int, n_outputs: int, width: int = 32) -> None:
        super().__init__()
        self.hidden = nn.Parameter(marks_weight(n_covariates, width))
        self.bias = nn.Parameter(torch.linspace(-1, 1, width))
        self.output = zeroed(nn.Linear(n_covariates + width, n_outputs, bias=False))

    def forward(self, covariates: Tensor) -> Tensor:
        if not covariates.shape[-1]:
            return covariates.new_zeros(*covariates.shape[:-1], self.output.out_features)
        hidden = functional.linear(covariates, self.hidden, self.bias).relu()
        effect: Tensor = self.output(torch.cat([covariates, hidden], dim=-1))
        return effect


class Dropout(nn.Module):
    """Dropout that spends one random byte on a cell, so the rate is a multiple of 1/256."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(256 * rate), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
        if not x.is_cpu:
            return functional.dropout(x, self.dropped / 256)
        words = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: x.numel()].view(x.shape)
        # Clamping to {0, 1} stays in fast arithmetic kernels, unlike a comparison.
        kept = draws.clamp_(self.dropped - 1, self.dropped).sub_(self.dropped - 1).to(x.dtype)
        return x * kept.mul_(256 / (256 - self.dropped))


class Embedding(nn.Module):
    """A circular width-3 convolution of the values, plus a linear map of each step's marks."""

    def __init__(self, n_channels: int, n_marks: int, d_model: int) -> None:
        super().__init__()
        values = nn.init.kaiming_normal_(torch.empty(d_model, 3 * n_channels))
        self.weight = nn.Parameter(torch.cat([values, marks_weight(n_marks, d_model)], dim=1))

    def forward(self, values: Tensor, *marks: Tensor) -> Tensor:
        return dense(
            torch.cat([values.roll(1, 1), values, values.roll(-1, 1), *marks], 2), self.weight
        )
