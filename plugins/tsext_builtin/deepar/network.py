"""The DeepAR network."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tsext.core import FloatArray, WindowShape
from tsext.nn.devices import to_tensor
from tsext.nn.layers import Dropout, is_quiet, zeroed
from tsext.nn.recurrent import LSTM

State = tuple[Tensor, Tensor]

_EMBEDDING_WIDTH = 8
# A category is hidden this often in training, so that an unseen one means something too.
_HIDDEN_SHARE = 0.1


class DeepARNetwork(nn.Module):
    """An LSTM over lagged values and covariates, and a head for each step's distribution.

    The last columns of `future` are the static features: numbers, then category codes.
    """

    is_spread: Tensor

    def __init__(
        self,
        shape: WindowShape,
        *,
        period: int,
        lags: Sequence[int],
        warm_up: int,
        n_categories: Sequence[int],
        n_numbers: int,
        is_spread: Sequence[float],
        d_model: int,
        n_layers: int,
        dropout: float,
        input_limit: float = math.inf,
        wakes_up: bool = False,
    ) -> None:
        super().__init__()
        self.input_limit, self.wakes_up = input_limit, wakes_up
        self.length, self.first = shape.input_length, shape.input_length - warm_up
        # Each step reads these values, and the change from the second half to the first.
        self.lags = [*lags, period, 1, *(lag + period for lag in lags)]
        self.period, self.n_changes, n_lagged = period, len(lags), len(lags) + 2
        self.n_numeric = shape.n_future + n_numbers
        self.embeddings = nn.ModuleList(
            nn.Embedding(count + 1, _EMBEDDING_WIDTH, padding_idx=0) for count in n_categories
        )
        width = _EMBEDDING_WIDTH if shape.n_channels > 1 else 0
        self.channels = nn.Parameter(torch.randn(shape.n_channels, width))
        n_inputs = n_lagged + 1 + self.n_numeric + _EMBEDDING_WIDTH * len(n_categories) + width
        self.lstm = LSTM(n_inputs, d_model, n_layers)
        self.dropout = Dropout(dropout)
        # The head also gives a weight to each lag, and so can copy a value exactly.
        self.head = zeroed(nn.Linear(d_model, 1 + len(is_spread) + n_lagged))
        self.register_buffer("is_spread", torch.tensor(is_spread), persistent=False)
        self.effect = nn.Parameter(torch.zeros(self.n_numeric))

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        return self.unroll(values, future)[0][:, -1:]

    def unroll(
        self, values: Tensor, future: Tensor, channels: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """(batch, step, channel, parameter) from the warm-up to one step beyond the values."""
        series, stop = values.transpose(0, 1), values.shape[1] + 1
        lagged = torch.stack([series[self.first - lag : stop - lag] for lag in self.lags], dim=-1)
        features = self.features(future[:, self.first : stop], channels)
        raw, state = self.step(lagged, self.scale(values), features, None)
        return raw.transpose(0, 1), state

    def scale(self, values: Tensor) -> Tensor:
        """The (batch, channel, 1) size of the window's changes over a season."""
        changes = values[:, self.period : self.length] - values[:, : self.length - self.period]
        scale = (changes.square().mean(1)[..., None] + 1e-6).sqrt()
        return (
            torch.where(is_quiet(values[:, : self.length]).mT, 1, scale) if self.wakes_up else scale
        )

    def features(self, future: Tensor, channels: Tensor | None = None) -> Tensor:
        """Every input but the lags, as (step, batch, channel, feature)."""
        future = future.transpose(0, 1)
        parts, codes = [future[..., : self.n_numeric]], future[0, :, self.n_numeric :].long()
        if self.training:
            codes = codes * (torch.rand(codes.shape, device=codes.device) > _HIDDEN_SHARE)
        for number, embedding in enumerate(self.embeddings):
            parts.append(embedding(codes[:, number]).expand(len(future), -1, -1))
        own = self.channels if channels is None else self.channels[channels]
        shared = torch.cat(parts, dim=-1)[:, :, None].expand(-1, -1, own.shape[-2], -1)
        return torch.cat([shared, own.expand(*shared.shape[:2], -1, -1)], dim=-1)

    def step(
        self, lagged: Tensor, scale: Tensor, features: Tensor, state: State | None
    ) -> tuple[Tensor, State]:
        """Run over (step, ..., input) tensors of series; from a `state`, over one step only."""
        later, plain, earlier = lagged.split([self.n_changes, 2, self.n_changes], dim=-1)
        lagged = torch.cat([(later - earlier) / scale, plain], dim=-1)
        # Unbounded, the lags and the weights that the head gives them could feed each other.
        lagged = lagged.clamp(-self.input_limit, self.input_limit)
        log_scale = scale.log().expand(*lagged.shape[:-1], 1)
        inputs = torch.cat([lagged, log_scale / 2, features], dim=-1)
        inputs = inputs.flatten(1, -2)
        hidden, after = self.lstm(inputs) if state is None else self._go_on(inputs[0], state)
        output = self.head(self.dropout(hidden)).float().view(*lagged.shape[:-1], -1)
        weights, shift, rest = output.tensor_split([self.n_changes + 2, self.n_changes + 3], dim=-1)
        change = shift + (weights * lagged).sum(-1, keepdim=True)
        effect = features[..., : self.n_numeric] @ self.effect
        location = plain[..., :1] + scale * (change + effect[..., None])
        return torch.cat([location, rest + log_scale * self.is_spread], dim=-1), after

    def _go_on(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        """One step of the LSTM, in place. torch's own spends most of one on setting up memory."""
        for weights, hidden, memory in zip(self.lstm.all_weights, *state, strict=True):
            of_inputs, of_state, input_bias, state_bias = weights
            gates = torch.addmm(input_bias + state_bias, x, of_inputs.T).addmm_(hidden, of_state.T)
            write, keep, new, show = gates.chunk(4, dim=1)
            # tanh(x) is 2 sigmoid(2x) - 1, so one pass serves all gates.
            new.mul_(2)
            gates.sigmoid_()
            memory.mul_(keep).addcmul_(write, new, value=2).sub_(write)
            x = torch.mul(memory, 2, out=hidden).sigmoid_().mul_(2).sub_(1).mul_(show)
        return x[None], state


class Paths:
    """Sample paths in the making. The window is read once, however many paths leave it.

    `raw` holds the next step's parameters, as (window, path, channel, parameter); at first, one
    path stands for all.
    """

    @torch.inference_mode()
    def __init__(self, network: Any, values: FloatArray, future: FloatArray, n_paths: int) -> None:
        self.network, self.device = network, network.effect.device
        window, covariates = self._tensor(values), self._tensor(future)
        raw, state = network.unroll(window, covariates)
        self.raw = raw[:, -1:].cpu().numpy()
        self.shape = (len(window), n_paths, window.shape[2])
        self.state = tuple(
            part.unflatten(1, (len(window), 1, -1))
            .expand(-1, *self.shape, -1)
            .contiguous()
            .flatten(1, 3)
            for part in state
        )
        self.scale = network.scale(window)[:, None]
        self.values = list(window.transpose(0, 1)[:, :, None].expand(-1, *self.shape))
        self.features = iter(network.features(covariates[:, window.shape[1] :])[1:, :, None])

    @torch.inference_mode()
    def advance(self, draws: FloatArray) -> None:
        """Feed the network each path's draw, normalised, as (window, path, channel)."""
        self.values.append(self._tensor(draws))
        lagged = torch.stack([self.values[-lag] for lag in self.network.lags], dim=-1)
        features = next(self.features).expand(*self.shape, -1)
        raw, self.state = self.network.step(lagged[None], self.scale, features[None], self.state)
        self.raw = raw[0].cpu().numpy()

    def _tensor(self, array: FloatArray) -> Tensor:
        return to_tensor(array, self.device)
