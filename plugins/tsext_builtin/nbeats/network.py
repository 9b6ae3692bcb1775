"""The N-BEATS network."""

import itertools
import math

import torch
from torch import Tensor, nn

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, is_quiet, median_of_members, pick, zeroed

_WINDOW_SHARES = (1.0, 0.5, 0.75)


def trend_basis(length: int, horizon: int, degree: int) -> Tensor:
    """Powers of time, with separate coefficients for the backcast and the forecast."""
    powers = torch.arange(degree + 1)[:, None]
    basis: Tensor = torch.block_diag(*((torch.arange(n) / n) ** powers for n in (length, horizon)))
    return basis


def season_basis(length: int, horizon: int) -> Tensor:
    """Waves whose periods divide the horizon; a horizon of under four steps takes the window's."""
    period = horizon if horizon >= 4 else max(length, 2)
    frequencies = 2 * math.pi * torch.arange(1, period // 2 + 1)[:, None] / period
    angles = (frequencies * torch.arange(-length, horizon)).split([length, horizon], dim=1)
    # Many waves add up, so each starts small.
    basis: Tensor = torch.block_diag(*(torch.cat([a.cos(), a.sin()]) for a in angles))
    return basis / math.sqrt(period)


class Block(nn.Module):
    """Dense layers to coefficients, and their expansion to a backcast and a forecast."""

    basis: Tensor | None

    def __init__(
        self, length: int, horizon: int, n_layers: int, width: int, basis: Tensor | None
    ) -> None:
        super().__init__()
        sizes = [length, *[width] * n_layers]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(sizes))
        self.coefficients = nn.Linear(width, length + horizon if basis is None else len(basis))
        self.register_buffer("basis", basis, persistent=False)

    def forward(self, x: Tensor, first: int) -> Tensor:
        """The backcast and the forecast in a row, from step `first` on."""
        for layer in self.layers:
            x = layer(x).relu_()
        if self.basis is not None:
            return torch.matmul(self.coefficients(x).float(), self.basis[:, first:])
        weight, bias = self.coefficients.weight[first:], self.coefficients.bias[first:]
        return nn.functional.linear(x, weight, bias).float()


class Member(nn.Module):
    """One network. It maps (series, window) to the sum of each stack's forecasts."""

    def __init__(
        self,
        length: int,
        horizon: int,
        n_blocks: int,
        n_layers: int,
        width: int,
        degree: int | None,
    ) -> None:
        super().__init__()
        self.length, self.horizon, sizes = length, horizon, (length, horizon, n_layers, width)
        if degree is None:
            stacks = [[Block(*sizes, None) for _ in range(n_blocks)]]
        else:
            bases = trend_basis(length, horizon, degree), season_basis(length, horizon)
            stacks = [[Block(*sizes, basis)] * n_blocks for basis in bases]
        self.stacks = stacks
        self.blocks = nn.ModuleList(dict.fromkeys(itertools.chain(*stacks)))

    def forward(self, window: Tensor, mask: Tensor) -> Tensor:
        residual, mask, parts = window[:, -self.length :], mask[:, -self.length :], []
        for stack in self.stacks:
            total = window.new_zeros(())
            for number, block in enumerate(stack, 1):
                # Nothing reads the last block's backcast.
                is_last = stack is self.stacks[-1] and number == len(stack)
                steps = block(residual, self.length if is_last else 0)
                total = total + steps[:, -self.horizon :]
                if not is_last:
                    residual = (residual - steps[:, : self.length]) * mask
            parts.append(total)
        return torch.stack(parts, dim=-1)


class NBEATSNetwork(nn.Module):
    """An ensemble on what the covariates leave unexplained. `degree` is None if generic."""

    def __init__(
        self,
        shape: WindowShape,
        period: int,
        n_members: int,
        n_blocks: int,
        n_layers: int,
        width: int,
        degree: int | None,
        *,
        wakes_up: bool = False,
    ) -> None:
        super().__init__()
        self.wakes_up = wakes_up
        self.shape, self.period, self.is_generic = shape, period, degree is None
        length, horizon = shape.input_length, shape.output_length
        shares = itertools.islice(itertools.cycle(_WINDOW_SHARES), n_members)
        self.members = nn.ModuleList(
            Member(math.ceil(share * length), horizon, n_blocks, n_layers, width, degree)
            for share in shares
        )
        self.effect = CovariateEffect(shape.n_future, shape.n_channels)
        self.lagged = None
        if shape.n_past:
            self.lagged = zeroed(nn.Linear(length * shape.n_past, horizon * shape.n_channels))

    def forward(
        self, values: Tensor, past: Tensor, future: Tensor, channels: Tensor | None = None
    ) -> Tensor:
        parts, effect = self._parts(values, past, future, channels)
        forecasts = parts.sum(-1) + effect
        if self.training:
            return forecasts
        return median_of_members(forecasts) if self.is_generic else forecasts.mean(0)

    def components(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        """Trend, season and the covariates' effect, on a last axis."""
        parts, effect = self._parts(values, past, future)
        return torch.cat([parts.mean(0), effect[..., None]], dim=-1)

    def _parts(
        self, values: Tensor, past: Tensor, future: Tensor, channels: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """(member, batch, step, channel, stack) forecasts, and what the covariates add."""
        before, after = self.effect(future).float().tensor_split([values.shape[1]], dim=1)
        if self.lagged is not None:
            after = after + self.lagged(past.flatten(1)).view(after.shape)
        before, after = pick(before, channels), pick(after, channels)
        # Padding is the zeros at the start.
        mask = values.mT.flatten(0, 1).abs().cumsum(1).sign()
        window = (values - before).mT.flatten(0, 1) * mask
        # The blocks work on departures from the last season, in their own scale, which lets them
        # be as exact as the series is regular. That season itself stays as it is.
        earlier, last = window.tensor_split([-self.period], dim=1)
        phases = torch.arange(-earlier.shape[1], after.shape[1], device=window.device) % self.period
        repeated, naive = last[:, phases].tensor_split([earlier.shape[1]], dim=1)
        departures = (earlier - repeated) * mask[:, : -self.period]
        scale = (
            (
                departures.square().sum(1, keepdim=True) / mask.sum(1, keepdim=True).clamp(min=1)
                + 1e-6
            )
            .sqrt()
            .detach()
        )
        if self.wakes_up:
            scale = torch.where(is_quiet(values).flatten()[:, None], 1, scale)
        window = torch.cat([departures / scale, last], dim=1)
        parts = torch.stack([member(window, mask) for member in self.members]) * scale[..., None]
        level = last.mean(1, keepdim=True).expand_as(naive)
        parts = parts + (
            naive[..., None] if self.is_generic else torch.stack([level, naive - level], -1)
        )
        return parts.unflatten(1, (len(values), -1)).transpose(2, 3), after
