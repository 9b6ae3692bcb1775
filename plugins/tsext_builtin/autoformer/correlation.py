"""Auto-correlation, Autoformer's replacement for attention.

It rests on two operations, each the other's derivative: correlating two sequences, and summing a
few shifts of one. Written so, no pass builds a copy of the sequence for each delay.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.nn.layers import dense


def correlate(a: Tensor, b: Tensor) -> Tensor:
    """For each delay, the sum over time and features of a[t + delay] * b[t], circularly."""
    batch, length, width = a.shape
    if length > width:
        spectrum = torch.linalg.vecdot(torch.fft.rfft(b, dim=1), torch.fft.rfft(a, dim=1))
        correlation: Tensor = torch.fft.irfft(spectrum, n=length)
        return correlation
    # For short, wide sequences it is quicker to sum the diagonals of all products.
    products = (b @ a.mT).repeat(1, 1, 2)
    return products.as_strided((batch, length, length), (2 * length**2, 2 * length + 1, 1)).sum(1)


def sum_shifts(x: Tensor, delays: Tensor, weights: Tensor) -> Tensor:
    """The sum over i of weights[i] * x[t + delays[i]], circularly, with each sample's own."""
    batch, length, _ = x.shape
    steps, samples = (torch.arange(size, device=x.device) for size in (length, batch))
    rows = (steps[:, None] + delays[:, None]) % length + length * samples[:, None, None]
    weights = weights.repeat_interleave(length, 0)
    bags = functional.embedding_bag(
        rows.flatten(0, 1), x.flatten(0, 1).contiguous(), mode="sum", per_sample_weights=weights
    )
    return bags.view(x.shape)


class _MixBestShifts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, n_delays: int) -> Tensor:
        scores, delays = correlate(queries, keys).topk(n_delays)
        weights = (scores / queries.shape[2]).softmax(1)
        ctx.save_for_backward(queries, keys, values, delays, weights)
        return sum_shifts(values, delays, weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        queries, keys, values, delays, weights = ctx.saved_tensors
        by_weight = correlate(values, gradient).gather(1, delays)
        by_score = weights * (by_weight - (weights * by_weight).sum(1, keepdim=True))
        by_score /= queries.shape[2]
        return (
            sum_shifts(keys, -delays, by_score),
            sum_shifts(queries, delays, by_score),
            sum_shifts(gradient, -delays, weights),
            None,
        )


class AutoCorrelation(nn.Module):
    """Mix the shifts of a sequence at which it best matches the queries.

    The correlation is averaged over all features, so heads have no effect, and the query and key
    maps act only through their product; so do the value and output maps. A query bias would move
    every delay's score alike, and is left out.
    """

    def __init__(self, d_model: int, factor: float) -> None:
        super().__init__()
        self.query = nn.Linear(d_model, d_model, bias=False)
        self.key, self.value, self.output = (nn.Linear(d_model, d_model) for _ in range(3))
        self.factor = factor

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        length = x.shape[1]
        source = x if memory is None else memory[:, :length]
        keys, values = (
            dense(source, outer @ inner.weight, outer @ inner.bias)
            for outer, inner in ((self.query.weight.T, self.key), (self.output.weight, self.value))
        )
        if missing := length - source.shape[1]:
            keys, values = (functional.pad(one, (0, 0, 0, missing)) for one in (keys, values))
        n_delays = min(max(int(self.factor * math.log(length)), 1), length)
        # FFTs of any length need full precision.
        with torch.autocast(x.device.type, enabled=False):
            inputs = (one.to(self.output.bias.dtype) for one in (x, keys, values))
            mixed: Tensor = _MixBestShifts.apply(*inputs, n_delays)  # type: ignore[no-untyped-call]
        return mixed + self.output.bias
