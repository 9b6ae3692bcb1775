"""One network of the InceptionTime ensemble, on (batch, time, feature) tensors."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.nn.convolution import convolve
from tsext.nn.layers import as_image, as_sequence
from tsext_builtin.inceptiontime.fourier import fourier_convolutions

# The least channels and steps, and the taps, at which spectra beat direct float32 convolutions.
_FOURIER_CHANNELS, _FOURIER_STEPS, _FOURIER_TAPS = 16, 16, range(16, 1024)


class Convolution(nn.Conv2d):
    """A convolution along time, with "same" padding and no bias."""

    def __init__(self, n_in: int, n_out: int, width: int) -> None:
        super().__init__(n_in, n_out, (1, width), bias=False)
        nn.init.xavier_uniform_(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.shape[3] == 1:
            return functional.linear(x, self.weight.flatten(1))
        return as_sequence(same_convolution(as_image(x), self.weight))


class Norm(nn.BatchNorm1d):
    """Batch normalisation of each feature."""

    def __init__(self, n_features: int) -> None:
        super().__init__(n_features, eps=1e-3)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view(x.shape)

    def rectified(self, x: Tensor) -> Tensor:
        """The ReLU of `forward`, in the same memory."""
        return super().forward(x.flatten(0, 1)).relu_().view(x.shape)


def same_convolution(x: Tensor, weight: Tensor) -> Tensor:
    """Convolve a one-row image with "same" padding, an even width's extra zero on the right."""
    length, width = x.shape[3], weight.shape[3]
    centre = (width - 1) // 2
    # Taps further out than the series is long meet only padding.
    left, right = min(centre, length - 1), min(width - 1 - centre, length - 1)
    weight = functional.pad(weight[..., centre - left : centre + right + 1], (right - left, 0))
    return convolve(x, weight, None, (0, right))


class _MaxOfThree(torch.autograd.Function):
    """Max-pooling of width 3 and stride 1, without the table of 64-bit indices that torch keeps."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        pooled = x.clone()
        torch.maximum(x[..., 1:], x[..., :-1], out=pooled[..., 1:])
        torch.maximum(pooled[..., :-1], x[..., 1:], out=pooled[..., :-1])
        ctx.save_for_backward(x, pooled)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x, pooled = ctx.saved_tensors
        # Of equal values the earliest wins. `where_less` is ReLU's kernel: one fused pass.
        where_less = torch.ops.aten.threshold_backward
        rest = gradient.clone()
        rest[..., 1:] = where_less(gradient[..., 1:], pooled[..., 1:] - x[..., :-1], 0)
        later = where_less(rest, pooled - x, 0)
        result: Tensor = rest - later
        result[..., :-1] += gradient[..., 1:] - rest[..., 1:]
        result[..., 1:] += later[..., :-1]
        return result


def max_of_three(x: Tensor) -> Tensor:
    """Each step's greatest value with its two neighbours."""
    # In bfloat16 on the CPU, torch's own pooling takes longer than the convolutions beside it.
    if not x.is_cpu or x.dtype != torch.bfloat16:
        return functional.max_pool2d(x, (1, 3), 1, (0, 1))
    pooled: Tensor = _MaxOfThree.apply(x)  # type: ignore[no-untyped-call]
    return pooled


class InceptionModule(nn.Module):
    """Three convolutions of a bottleneck, beside a pooled copy of the input."""

    def __init__(self, n_in: int, d_model: int, kernel_size: int) -> None:
        super().__init__()
        self.bottleneck = Convolution(n_in, d_model, 1) if n_in > 1 else nn.Identity()
        self.branches = nn.ModuleList(
            Convolution(d_model if n_in > 1 else 1, d_model, kernel_size // part)
            for part in (1, 2, 4)
        )
        self.pooled = Convolution(n_in, d_model, 1)
        self.norm = Norm(4 * d_model)

    def forward(self, x: Tensor) -> Tensor:
        pooled = as_sequence(max_of_three(as_image(x)))
        weights = [weight.squeeze(2) for weight in self.branches.parameters()]
        # Wider patches would take more memory than the output.
        if x.shape[2] == 1 and weights[0].shape[2] <= self.norm.num_features:
            return self.norm.rectified(self._of_one_channel(x, pooled, weights))
        parts = *self._convolved(self.bottleneck(x), weights), self.pooled(pooled)
        return self.norm.rectified(torch.cat(parts, dim=2))

    def _of_one_channel(self, x: Tensor, pooled: Tensor, weights: list[Tensor]) -> Tensor:
        """All four branches as one matrix product, which is quicker than their convolutions."""
        width = weights[0].shape[2]
        left = (width - 1) // 2
        starts = [left - (weight.shape[2] - 1) // 2 for weight in weights]
        centred = [
            functional.pad(weight[:, 0], (start, width - start - weight.shape[2]))
            for weight, start in zip(weights, starts, strict=True)
        ]
        filters = torch.block_diag(torch.cat(centred), self.pooled.weight.flatten(1))
        patches = functional.pad(x[..., 0], (left, width // 2)).unfold(1, width, 1)
        return functional.linear(torch.cat([patches, pooled], dim=2), filters)

    def _convolved(self, x: Tensor, weights: list[Tensor]) -> list[Tensor]:
        is_large = x.shape[1] >= _FOURIER_STEPS and x.shape[2] >= _FOURIER_CHANNELS
        is_plain = x.is_cpu and not torch.is_autocast_enabled("cpu")
        if is_plain and is_large and weights[0].shape[2] in _FOURIER_TAPS:
            return [fourier_convolutions(x, weights)]
        return [branch(x) for branch in self.branches]


class InceptionNetwork(nn.Module):
    """Inception modules with shortcuts, then a linear map of the mean over time."""

    def __init__(
        self, n_channels: int, n_outputs: int, d_model: int, n_layers: int, kernel_size: int
    ) -> None:
        super().__init__()
        widths = [n_channels] + [4 * d_model] * n_layers
        self.layers = nn.ModuleList(InceptionModule(n, d_model, kernel_size) for n in widths[:-1])
        self.shortcuts = nn.ModuleList(
            nn.Sequential(Convolution(n, 4 * d_model, 1), Norm(4 * d_model)) for n in widths[:-3:3]
        )
        self.head = nn.Linear(4 * d_model, n_outputs)

    def features(self, values: Tensor) -> Tensor:
        """The last layer's (batch, time, feature) output."""
        x = skipped = values
        for number, layer in enumerate(self.layers):
            x = layer(x)
            if number % 3 == 2:
                x = skipped = functional.relu(
                    x + self.shortcuts[number // 3](skipped), inplace=True
                )
        return x

    def by_step(self, values: Tensor) -> Tensor:
        """The output that each step would give alone."""
        outputs: Tensor = self.head(self.features(values))
        return outputs

    def forward(self, values: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.features(values).mean(1))
        return outputs
