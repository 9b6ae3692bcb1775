"""One network of the InceptionTime ensemble, on one-row, channels-last images."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.nn.layers import as_image, as_sequence


def _convolution(n_in: int, n_out: int, width: int) -> nn.Conv2d:
    layer = nn.Conv2d(n_in, n_out, (1, width), bias=False)
    nn.init.xavier_uniform_(layer.weight)
    return layer


def same_convolution(x: Tensor, weight: Tensor) -> Tensor:
    """Convolve with "same" padding, an even width's extra zero on the right."""
    length, width = x.shape[3], weight.shape[3]
    centre = (width - 1) // 2
    # Taps further out than the series is long meet only padding.
    left, right = min(centre, length - 1), min(width - 1 - centre, length - 1)
    weight = functional.pad(weight[..., centre - left : centre + right + 1], (right - left, 0))
    return functional.conv2d(x, weight, padding=(0, right))


class InceptionModule(nn.Module):
    """Three convolutions of a bottleneck, beside a pooled copy of the input."""

    def __init__(self, n_in: int, d_model: int, kernel_size: int) -> None:
        super().__init__()
        self.bottleneck = _convolution(n_in, d_model, 1) if n_in > 1 else nn.Identity()
        self.branches = nn.ModuleList(
            _convolution(d_model if n_in > 1 else 1, d_model, kernel_size // part)
            for part in (1, 2, 4)
        )
        self.pooled = _convolution(n_in, d_model, 1)
        self.norm = nn.BatchNorm2d(4 * d_model, eps=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.bottleneck(x)
        parts = [same_convolution(narrow, weight) for weight in self.branches.parameters()]
        parts.append(self.pooled(functional.max_pool2d(x, (1, 3), 1, (0, 1))))
        joined = torch.cat([as_sequence(part) for part in parts], dim=2)
        return functional.relu(self.norm(as_image(joined)), inplace=True)


class InceptionNetwork(nn.Module):
    """Inception modules with shortcuts, then a linear map of the mean over time."""

    def __init__(
        self, n_channels: int, n_outputs: int, d_model: int, n_layers: int, kernel_size: int
    ) -> None:
        super().__init__()
        widths = [n_channels] + [4 * d_model] * n_layers
        self.layers = nn.ModuleList(InceptionModule(n, d_model, kernel_size) for n in widths[:-1])
        self.shortcuts = nn.ModuleList(
            nn.Sequential(_convolution(n, 4 * d_model, 1), nn.BatchNorm2d(4 * d_model, eps=1e-3))
            for n in widths[:-3:3]
        )
        self.head = nn.Linear(4 * d_model, n_outputs)

    def features(self, values: Tensor) -> Tensor:
        """The last layer's (batch, time, feature) output."""
        x = skipped = as_image(values)
        for number, layer in enumerate(self.layers):
            x = layer(x)
            if number % 3 == 2:
                x = skipped = functional.relu(
                    x + self.shortcuts[number // 3](skipped), inplace=True
                )
        return as_sequence(x)

    def by_step(self, values: Tensor) -> Tensor:
        """The output that each step would give alone."""
        outputs: Tensor = self.head(self.features(values))
        return outputs

    def forward(self, values: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.features(values).mean(1))
        return outputs
