"""The Autoformer network."""

import functools

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.core import WindowShape
from tsext.nn.layers import Dropout, Embedding, as_image, as_sequence, dense
from tsext_builtin.autoformer.correlation import AutoCorrelation

# A hidden layer larger than this leaves the processor's cache, and is mapped afresh each time.
_HIDDEN_CELLS_AT_ONCE = 2**21


def seasonal_part(x: Tensor, window: int) -> Tensor:
    """Subtract the centred moving average, with the edge values repeated."""
    half, width = window // 2, x.shape[2]
    kernel = x.new_full((width, 1, 1, window), -1 / window)
    kernel[..., half] += 1
    padded = functional.pad(as_image(x), (half, half, 0, 0), mode="replicate")
    return as_sequence(functional.conv2d(padded, kernel, groups=width))


class FeedForward(nn.Module):
    """Two bias-free maps of each step, with GELU between them."""

    def __init__(self, d_model: int, d_ff: int, dropout: float) -> None:
        super().__init__()
        self.widen = nn.Linear(d_model, d_ff, bias=False)
        self.narrow = nn.Linear(d_ff, d_model, bias=False)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        size = max(1, _HIDDEN_CELLS_AT_ONCE // (x.shape[1] * self.widen.out_features))
        if x.is_cuda or size >= len(x):
            return self._apply_to(x)
        return torch.cat([self._apply_to(part) for part in torch.split(x, size)])

    def _apply_to(self, x: Tensor) -> Tensor:
        hidden = self.dropout(functional.gelu(dense(x, self.widen.weight)))
        return dense(hidden, self.narrow.weight)


class SeasonalNorm(nn.LayerNorm):
    """Layer normalisation, less the mean over time, which would also cancel a bias."""

    def __init__(self, d_model: int) -> None:
        super().__init__(d_model, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return x - x.mean(1, keepdim=True)


class EncoderLayer(nn.Module):
    """Auto-correlation and a feed-forward step, each keeping only the seasonal part."""

    def __init__(self, d_model: int, d_ff: int, window: int, factor: float, dropout: float) -> None:
        super().__init__()
        self.correlation = AutoCorrelation(d_model, factor)
        self.feed_forward = FeedForward(d_model, d_ff, dropout)
        self.dropout, self.window = Dropout(dropout), window

    def forward(self, x: Tensor) -> Tensor:
        for block in (self.correlation, self.feed_forward):
            x = seasonal_part(x + self.dropout(block(x)), self.window)
        return x


class DecoderLayer(nn.Module):
    """Self and cross auto-correlation and a feed-forward step; returns season and trend."""

    def __init__(
        self, n_channels: int, d_model: int, d_ff: int, window: int, factor: float, dropout: float
    ) -> None:
        super().__init__()
        self.correlation = AutoCorrelation(d_model, factor)
        self.cross_correlation = AutoCorrelation(d_model, factor)
        self.feed_forward = FeedForward(d_model, d_ff, dropout)
        self.trend = nn.Linear(d_model, 3 * n_channels, bias=False)
        self.dropout, self.window = Dropout(dropout), window

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        total, cross = x, functools.partial(self.cross_correlation, memory=memory)
        for block in (
            self.correlation,
            cross,
            self.feed_forward,
        ):
            update = self.dropout(block(x))
            x, total = seasonal_part(x + update, self.window), total + update
        # The three trends add up to all that came in, less the season that is left.
        before, now, after = dense(total - x, self.trend.weight).chunk(3, dim=2)
        return x, before.roll(1, 1) + now + after.roll(-1, 1)


class AutoformerNetwork(nn.Module):
    """Encode the window; decode its second half and the horizon."""

    def __init__(
        self,
        shape: WindowShape,
        *,
        d_model: int,
        d_ff: int,
        encoder_layers: int,
        decoder_layers: int,
        window: int,
        factor: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.shape, self.window = shape, window
        sizes = d_model, d_ff, window, factor, dropout
        self.encoder_embedding = Embedding(shape.n_channels, shape.n_past + shape.n_future, d_model)
        self.decoder_embedding = Embedding(shape.n_channels, shape.n_future, d_model)
        self.dropout = Dropout(dropout)
        self.encoder = nn.Sequential(
            *(EncoderLayer(*sizes) for _ in range(encoder_layers)), SeasonalNorm(d_model)
        )
        self.decoder = nn.ModuleList(
            DecoderLayer(shape.n_channels, *sizes) for _ in range(decoder_layers)
        )
        self.decoder_norm = SeasonalNorm(d_model)
        self.projection = nn.Linear(d_model, shape.n_channels)

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        length, horizon = self.shape.input_length, self.shape.output_length
        memory = self.encoder(
            self.dropout(self.encoder_embedding(values, past, future[:, :length]))
        )

        start = length // 2
        season = functional.pad(seasonal_part(values, self.window)[:, start:], (0, 0, 0, horizon))
        x = self.dropout(self.decoder_embedding(season, future[:, start:]))
        trend = values.mean(1, keepdim=True)
        for layer in self.decoder:
            x, layer_trend = layer(x, memory)
            trend = trend + layer_trend[:, -horizon:]
        forecast: Tensor = trend + self.projection(self.decoder_norm(x)[:, -horizon:])
        return forecast
