"""The VAE's network. Each convolution strides by its own width, so it is one matrix product."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

# Each convolution joins this many steps, and its transpose parts them again.
_STRIDE = 2


class VAENetwork(nn.Module):
    """Two convolutions and a dense layer to the code, and their mirror image back."""

    def __init__(self, length: int, n_channels: int, width: int, d_latent: int) -> None:
        super().__init__()
        n_places = math.ceil(length / _STRIDE**2)
        self.padding = n_places * _STRIDE**2 - length
        self.down = nn.ModuleList(nn.Linear(_STRIDE * size, width) for size in (n_channels, width))
        self.to_code = nn.Linear(n_places * width, 2 * d_latent)
        self.from_code = nn.Linear(d_latent, n_places * width)
        self.up = nn.ModuleList(nn.Linear(width, _STRIDE * size) for size in (width, n_channels))
        self.width = width

    def forward(self, values: Tensor) -> Tensor:
        return self.rebuild(values)[0]

    def rebuild(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The reconstruction, and the codes' summed KL divergence from the standard normal."""
        batch = len(values)
        x = functional.pad(values, (0, 0, self.padding, 0)) if self.padding else values
        # As plain matrices, the layers' inputs need no views, each of which costs a backward step.
        x = x.flatten(0, 1)
        for layer in self.down:
            x = layer(x.reshape(len(x) // _STRIDE, -1)).relu_()
        mean, spread = self.to_code(x.view(batch, -1)).float().chunk(2, dim=1)
        deviation = functional.softplus(spread - 2) + 1e-6
        squares = torch.addcmul(mean * mean, deviation, deviation)
        divergence = (squares.sub(deviation.log(), alpha=2).sum() - mean.numel()) / 2
        code = mean.addcmul(deviation, torch.randn_like(mean)) if self.training else mean
        # A bounded code can't follow a window far beyond the training data, which so stands out.
        x = self.from_code(functional.hardtanh(code, -6, 6))
        for layer in self.up:
            x = layer(x.relu_().view(-1, self.width))
        x = x.view(batch, -1, values.shape[2])
        return x[:, self.padding :] if self.padding else x, divergence
