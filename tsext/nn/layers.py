"""Layers that several networks share. All take and return (batch, time, feature) tensors."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

# From this many weights on, oneDNN's convolution beats the CPU's matrix product.
_CONVOLUTION_PAYS = 64 * 64


def as_image(x: Tensor) -> Tensor:
    """View a sequence as a one-row, channels-last image, the layout of the fastest kernels."""
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def as_sequence(image: Tensor) -> Tensor:
    """Read a channels-last image row by row."""
    return image.permute(0, 2, 3, 1).flatten(1, 2)


def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """The same as `functional.linear`, by the faster kernel for the size."""
    if x.is_cuda or weight.numel() < _CONVOLUTION_PAYS:
        return functional.linear(x, weight, bias)
    return as_sequence(functional.conv2d(as_image(x), weight[:, :, None, None], bias))


def marks_weight(n_marks: int, d_model: int) -> Tensor:
    """The starting weights of `nn.Linear`, which itself warns if there are no inputs."""
    return torch.empty(d_model, n_marks).uniform_(-1, 1) / math.sqrt(max(n_marks, 1))


class Dropout(nn.Module):
    """Dropout that spends one random byte on a cell, so the rate is a multiple of 1/256."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(256 * rate), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return x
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
