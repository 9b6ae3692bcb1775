"""All of a module's convolutions as one product of spectra."""

from collections.abc import Sequence

import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional


def fourier_convolutions(x: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """The joined (batch, time, filter) outputs of `same_convolution`; the widest comes first."""
    _, n_channels, _, length = x.shape
    width = weights[0].shape[3]
    # With this much padding, no tap wraps round to the series' other end.
    size = next_fast_len(length + width // 2, real=True)
    taps = torch.cat([_centred(weight[:, :, 0], width) for weight in weights])
    # The filters are short, so a product with a few waves is quicker than their transform.
    phases = torch.arange(size // 2 + 1)[:, None] * (torch.arange(width) - (width - 1) // 2) % size
    angles = phases.to(x.dtype) * (2 * torch.pi / size)
    waves = torch.stack([angles.cos(), angles.sin()], dim=1).flatten(0, 1)
    responses = (waves @ taps.permute(2, 1, 0).flatten(1)).view(len(angles), 2 * n_channels, -1)
    # For each frequency, one real matrix product does the complex one.
    real, imaginary = torch.view_as_real(torch.fft.rfft(x[:, :, 0], size)).permute(3, 2, 0, 1)
    rows = torch.stack([torch.cat([real, -imaginary], 2), torch.cat([imaginary, real], 2)], dim=2)
    products = (rows.flatten(1, 2) @ responses).unflatten(1, (-1, 2)).permute(1, 3, 0, 2)
    outputs: Tensor = torch.fft.irfft(torch.view_as_complex(products.contiguous()), size)
    return outputs[..., :length].mT


def _centred(taps: Tensor, width: int) -> Tensor:
    left = (width - 1) // 2 - (taps.shape[2] - 1) // 2
    return functional.pad(taps, (left, width - taps.shape[2] - left))
