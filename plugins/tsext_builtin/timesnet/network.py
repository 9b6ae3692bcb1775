"""The TimesNet networks."""

import functools

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import WindowShape
from tsext.nn.convolution import convolve
from tsext.nn.layers import Dropout, Embedding, as_sequence, marks_weight

# A softmax of raw amplitudes is sharp. Branches lighter than this are below float32's resolution.
_NEGLIGIBLE = 1e-8


class Inception(nn.Module):
    """The mean of square convolutions of sizes 1, 3, 5..., which is a single convolution."""

    def __init__(self, n_in: int, n_out: int, n_kernels: int) -> None:
        super().__init__()
        self.kernels = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(n_out, n_in, size, size), mode="fan_out")
            for size in range(1, 2 * n_kernels, 2)
        )
        self.bias = nn.Parameter(torch.zeros(n_out))

    def merged_kernel(self) -> Tensor:
        """Average the centred kernels. They stay separate parameters, to train as separate."""
        merged: Tensor = self.kernels[0]
        for kernel in self.kernels[1:]:
            merged = functional.pad(merged, (1, 1, 1, 1)) + kernel
        return merged / len(self.kernels)


class TimesBlock(nn.Module):
    """Convolve each sample at its own strongest periods, and mix the results by amplitude."""

    def __init__(self, d_model: int, d_ff: int, n_periods: int, n_kernels: int) -> None:
        super().__init__()
        self.widen = Inception(d_model, d_ff, n_kernels)
        self.narrow = Inception(d_ff, d_model, n_kernels)
        self.n_periods, self.reach = n_periods, n_kernels - 1

    def forward(self, x: Tensor) -> Tensor:
        length, weights = x.shape[1], self._weights_by_period(x)
        periods, samples = (~(weights < _NEGLIGIBLE)).nonzero().T
        distinct, counts = periods.unique_consecutive(return_counts=True)

        merged = self.widen.merged_kernel(), self.narrow.merged_kernel()

        @functools.cache
        def kernels(reach: tuple[int, int], is_turned: bool) -> list[Tensor]:
            return [_crop(kernel.mT if is_turned else kernel, reach) for kernel in merged]

        branches = []
        groups = torch.split(x.index_select(0, samples), counts.tolist())
        for period, group in zip(distinct.tolist(), groups, strict=True):
            rows = -(-length // period)
            if rows * period > length:
                group = functional.pad(group, (0, 0, 0, rows * period - length))
            image = torch.unflatten(group, 1, (rows, period)).permute(0, 3, 1, 2)
            # Convolutions vectorise along rows, so a tall image is laid on its side.
            if is_turned := rows > period:
                image = image.mT.contiguous(memory_format=torch.channels_last)
            # Taps beyond the image's extent meet only padding.
            reach = min(self.reach, image.shape[2] - 1), min(self.reach, image.shape[3] - 1)
            widen, narrow = kernels(reach, is_turned)
            image = functional.gelu(convolve(image, widen, self.widen.bias, reach))
            image = convolve(image, narrow, self.narrow.bias, reach)
            branches.append(as_sequence(image.mT if is_turned else image)[:, :length])
        weighted = torch.cat(branches) * weights[periods, samples, None, None]
        return x.index_add(0, samples, weighted.to(x.dtype))

    def _weights_by_period(self, x: Tensor) -> Tensor:
        """A (period, sample) table. Branches of equal period are equal, so their weights add."""
        batch, length, _ = x.shape
        spectrum = torch.view_as_real(torch.fft.rfft(x.float(), dim=1)[:, 1:])
        # Quicker than a complex `abs`; the tiny term keeps the gradient finite at zero.
        amplitudes = (spectrum[..., 0].square() + spectrum[..., 1].square() + 1e-24).sqrt().mean(2)
        strongest, frequencies = amplitudes.topk(min(self.n_periods, length // 2))
        periods = length // (frequencies + 1)
        return strongest.new_zeros(length + 1, batch).scatter_add(
            0, periods.T, strongest.softmax(1).T
        )


def _crop(kernel: Tensor, reach: tuple[int, int]) -> Tensor:
    centre = kernel.shape[2] // 2
    rows, columns = (slice(centre - steps, centre + steps + 1) for steps in reach)
    return kernel[:, :, rows, columns].contiguous(memory_format=torch.channels_last)


def position_code(length: int, width: int) -> Tensor:
    """The fixed sinusoidal code of each step."""
    angles = torch.arange(length)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]


class Backbone(nn.Module):
    """The embedding and the blocks, which TimesNet's tasks share."""

    def __init__(
        self,
        n_channels: int,
        n_marks: int,
        *,
        d_model: int,
        d_ff: int,
        n_layers: int,
        n_periods: int,
        n_kernels: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.d_model = d_model
        self.embedding = Embedding(n_channels, n_marks, d_model)
        self.dropout = Dropout(dropout)
        self.blocks = nn.ModuleList(
            TimesBlock(d_model, d_ff, n_periods, n_kernels) for _ in range(n_layers)
        )
        self.norm = nn.LayerNorm(d_model)

    def embed(self, values: Tensor, *marks: Tensor) -> Tensor:
        """Turn each step's values, marks and position into the hidden sequence."""
        positions = position_code(values.shape[1], self.d_model).to(values.device)
        embedded: Tensor = self.dropout(self.embedding(values, *marks) + positions)
        return embedded

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = self.norm(block(x))
        return x


class LinearSkip(nn.Module):
    """A linear map from window to horizon, shared by the channels and zero at first."""

    # Adam moves all weights at one pace, and these have much further to go than the others.
    _GAIN = 4

    def __init__(self, input_length: int, output_length: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(output_length, input_length))

    def forward(self, values: Tensor) -> Tensor:
        return self._GAIN * functional.linear(values.mT, self.weight).mT


class ForecastNetwork(nn.Module):
    """Stretch the hidden sequence over the horizon, run the blocks, and read off the end."""

    def __init__(self, shape: WindowShape, backbone: Backbone, *, linear_skip: bool) -> None:
        super().__init__()
        self.length, horizon = shape.input_length, shape.output_length
        self.backbone = backbone
        self.extend = nn.Linear(self.length, self.length + horizon)
        self.future_weight = nn.Parameter(marks_weight(shape.n_future, backbone.d_model))
        self.projection = nn.Linear(backbone.d_model, shape.n_channels)
        self.skip = LinearSkip(self.length, horizon) if linear_skip else None

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        x = self.backbone.embed(values, past, future[:, : self.length])
        # The map along time has seen only the window; what is known of the horizon joins here.
        x = functional.linear(future, self.future_weight) + self.extend(x.mT).mT
        forecast: Tensor = self.projection(self.backbone(x.contiguous())[:, self.length :])
        return forecast if self.skip is None else forecast + self.skip(values)


class ImputerNetwork(nn.Module):
    """Correct a window whose gaps were bridged by straight lines."""

    def __init__(self, n_channels: int, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.projection = nn.Linear(backbone.d_model, n_channels)
        # Training starts from the straight lines.
        for parameter in self.projection.parameters():
            nn.init.zeros_(parameter)

    def forward(self, values: Tensor, missing: Tensor) -> Tensor:
        correction: Tensor = self.projection(self.backbone(self.backbone.embed(values, missing)))
        return values + correction


class ClassifierNetwork(nn.Module):
    """A linear map of the whole hidden sequence, without pooling."""

    def __init__(self, length: int, n_classes: int, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.projection = nn.Linear(length * backbone.d_model, n_classes)

    def forward(self, values: Tensor) -> Tensor:
        hidden = functional.gelu(self.backbone(self.backbone.embed(values)))
        logits: Tensor = self.projection(self.backbone.dropout(hidden).flatten(1))
        return logits


class ReconstructionNetwork(nn.Module):
    """Rebuild a window from the hidden sequence."""

    def __init__(self, n_channels: int, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.projection = nn.Linear(backbone.d_model, n_channels)

    def forward(self, values: Tensor) -> Tensor:
        rebuilt: Tensor = self.projection(self.backbone(self.backbone.embed(values)))
        return rebuilt
