"""The study's cells and architectures. All members of the ensemble run in each matrix product."""

import math

import torch
from torch import Tensor, nn

from tsext.core import WindowShape
from tsext.nn.layers import CovariateEffect, median_of_members, pick
from tsext_builtin.globalrnn.lstm import State, run_lstm

_GATES = {"rnn": 1, "gru": 3, "lstm": 4, "peephole": 4}


class MemberLinear(nn.Module):
    """A linear map for each member, of (member, ..., feature) tensors."""

    def __init__(self, n_members: int, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        weight = torch.empty(n_members, n_inputs, n_outputs).uniform_(-1, 1) / math.sqrt(n_inputs)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(n_members, 1, n_outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.flatten(1, -2), self.weight).view(*x.shape[:-1], -1)


class Layer(nn.Module):
    """One recurrent layer over (member, step, series, feature) tensors."""

    def __init__(self, cell: str, n_members: int, n_inputs: int, width: int) -> None:
        super().__init__()
        self.cell, self.width = cell, width
        self.inputs = MemberLinear(n_members, n_inputs, _GATES[cell] * width)
        self.recurrent = MemberLinear(n_members, width, _GATES[cell] * width).weight
        if cell == "peephole":
            self.peepholes = nn.Parameter(torch.zeros(3, n_members, 1, width))

    def forward(self, x: Tensor, state: State | None, mask: Tensor | None) -> tuple[Tensor, State]:
        """`mask` is (step, series, 1), and keeps the state at zero through padding."""
        zeros = self.recurrent.new_zeros(len(x), x.shape[2], self.width)
        hidden, memory = state or (zeros, zeros)
        # The bias is the weight of a last input of 1. Without any input, a state of zero stays so.
        x = nn.functional.pad(x, (0, 1), value=1)
        x = x if mask is None else x * mask
        weight = torch.cat([self.inputs.weight, self.inputs.bias], dim=1)
        if self.cell in ("lstm", "peephole"):
            has_own = self.cell == "peephole"
            peepholes = self.peepholes if has_own else zeros.new_zeros(3, len(x), 1, self.width)
            # The keep gate has a further bias of 1.
            weight[:, -1, self.width : 2 * self.width] += 1
            weight = torch.cat([weight, self.recurrent], dim=1)
            return run_lstm(x, weight, peepholes, (hidden, memory))
        outputs, inputs = [], x.flatten(1, 2).bmm(weight)
        for step in inputs.split(x.shape[2], dim=1):
            outputs.append(hidden := self._step(step, hidden))
        return torch.stack(outputs, dim=1), (hidden, memory)

    def _step(self, x: Tensor, hidden: Tensor) -> Tensor:
        if self.cell == "rnn":
            return torch.baddbmm(x, hidden, self.recurrent).tanh()
        # Unlike torch's GRU, the reset gate acts before the recurrent matrix.
        gates, new = x.split([2 * self.width, self.width], dim=-1)
        of_gates, of_new = self.recurrent.split([2 * self.width, self.width], dim=-1)
        reset, keep = torch.baddbmm(gates, hidden, of_gates).sigmoid().chunk(2, dim=-1)
        proposal = torch.baddbmm(new, reset * hidden, of_new).tanh()
        # Under autocast the gates are bfloat16, and the state stays float32.
        return torch.lerp(proposal.to(hidden.dtype), hidden, keep.to(hidden.dtype))


class Stack(nn.ModuleList):
    """Layers on top of each other."""

    def __init__(self, cell: str, n_members: int, n_inputs: int, width: int, n_layers: int) -> None:
        sizes = [n_inputs] + [width] * (n_layers - 1)
        super().__init__(Layer(cell, n_members, size, width) for size in sizes)

    def forward(
        self, x: Tensor, states: list[State] | None = None, mask: Tensor | None = None
    ) -> tuple[Tensor, list[State]]:
        after = []
        for number, layer in enumerate(self):
            x, state = layer(x, states and states[number], mask)
            after.append(state)
        return x, after


class GlobalRNNNetwork(nn.Module):
    """Map a sequence of moving windows to the raw parameters of the horizon."""

    level_weights: Tensor

    def __init__(
        self,
        shape: WindowShape,
        *,
        architecture: str,
        cell: str,
        window: int,
        removes_trend: bool,
        n_members: int,
        n_parameters: int | None,
        d_model: int,
        n_layers: int,
        noise: float,
        future_gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.future_gain = future_gain
        self.shape, self.architecture, self.window, self.noise = shape, architecture, window, noise
        self.n_members, self.n_parameters = n_members, n_parameters
        # The least-squares line through a window, at its last step, has seen no target.
        slope = (torch.arange(window) - (window - 1) / 2) * 6 / (window * (window + 1))
        self.register_buffer(
            "level_weights", (1 / window + slope) * removes_trend, persistent=False
        )
        span, n_outputs = shape.output_length, n_parameters or 1
        n_inputs = window + shape.n_past + span * shape.n_future
        if architecture == "decoder":
            span, n_inputs = 1, 1 + shape.n_past + shape.n_future
            self.decoder = Stack(cell, n_members, 1 + shape.n_future, d_model, n_layers)
        self.encoder = Stack(cell, n_members, n_inputs, d_model, n_layers)
        self.effect = CovariateEffect(shape.n_future, shape.n_channels)
        self.head = MemberLinear(n_members, d_model, span * n_outputs)

    def forward(self, values: Tensor, past: Tensor, future: Tensor) -> Tensor:
        raw = median_of_members(self.members(values, past, future)[:, :, -1])
        return raw if self.n_parameters else raw[..., 0]

    def members(
        self,
        values: Tensor,
        past: Tensor,
        future: Tensor,
        truth: Tensor | None = None,
        channels: Tensor | None = None,
    ) -> Tensor:
        """(member, batch, window, step, channel, parameter): all windows only if trained on all."""
        batch, _, n_channels = values.shape
        x, effect = (
            _by_series(values)[..., 0],
            _by_series(pick(self.effect(future), channels))[..., 0],
        )
        past, future = (c.transpose(0, 1).repeat_interleave(n_channels, 1) for c in (past, future))
        # Padding is the zeros at the start. It takes the first value, and is masked.
        is_real = x.abs().cumsum(0) > 0
        is_real[-1] = True
        mask = None if is_real.all() else is_real[..., None].to(x.dtype)
        x = x - effect[: len(x)]
        effect = effect[self.window :].unfold(0, self.shape.output_length, 1)
        x = torch.where(is_real, x, x.gather(0, is_real.byte().argmax(0, keepdim=True)))
        windows = x.unfold(0, self.window, 1)
        level = (windows * self.level_weights).sum(-1, keepdim=True)
        if self.architecture == "decoder":
            level = level[-1:]
            truth = None if truth is None else _by_series(truth) - level - effect[-1].T[..., None]
            raw = self._decode(x[..., None] - level, past, future, mask, truth)
        else:
            known = future[self.window :].unfold(0, self.shape.output_length, 1).flatten(2)
            inputs = torch.cat(
                [windows - level, past[self.window - 1 :], self.future_gain * known], dim=-1
            )
            mask = None if mask is None else mask[self.window - 1 :]
            hidden = self.encoder(self._noisy(inputs), mask=mask)[0]
            if not (self.training and self.architecture == "stacked"):
                hidden, level = hidden[:, -1:], level[-1:]
            raw = self.head(hidden).unflatten(-1, (self.shape.output_length, -1))
        known = level + effect[-len(level) :]
        raw = raw + nn.functional.pad(known[..., None], (0, raw.shape[-1] - 1))
        return torch.unflatten(raw, 2, (batch, n_channels)).permute(0, 2, 1, 4, 3, 5)

    def _decode(
        self, x: Tensor, past: Tensor, future: Tensor, mask: Tensor | None, truth: Tensor | None
    ) -> Tensor:
        before, after = future.tensor_split([len(x)])
        states = self.encoder(self._noisy(torch.cat([x, past, before], dim=-1)), mask=mask)[1]
        previous, outputs = x[-1].expand(self.n_members, -1, -1), []
        for step, known in enumerate(after):
            inputs = torch.cat([previous, known.expand(self.n_members, -1, -1)], dim=-1)
            hidden, states = self.decoder(inputs[:, None], states)
            outputs.append(self.head(hidden))
            previous = outputs[-1][:, 0, :, :1]
            if truth is not None:
                previous = torch.where(truth[step].isnan(), previous, truth[step])
        return torch.stack(outputs, dim=3)

    def _noisy(self, inputs: Tensor) -> Tensor:
        if self.training and self.noise:
            inputs = inputs + self.noise * torch.randn_like(inputs)
        return inputs.expand(self.n_members, -1, -1, -1)


def _by_series(values: Tensor) -> Tensor:
    """(batch, time, channel) as (time, batch * channel, 1)."""
    return values.transpose(0, 1).flatten(1)[..., None]
