"""The fast network against a plain twin, written from the definition with the same weights."""

import math

import pytest
import torch
from torch.nn import functional as F

from helpers import assert_twins_agree
from tsext.core import WindowShape
from tsext_builtin.autoformer.network import AutoformerNetwork


def decompose(x, window):
    half = window // 2
    padded = torch.cat([x[:1].repeat(half, 1), x, x[-1:].repeat(half, 1)])
    trend = torch.stack([padded[t : t + window].mean(0) for t in range(len(x))])
    return x - trend, trend


def circular_convolution(x, taps):
    return torch.stack(
        [sum(taps[i] @ x[(t + i - 1) % len(x)] for i in range(3)) for t in range(len(x))]
    )


def embed(layer, values, marks):
    n = values.shape[1]
    taps = layer.weight[:, : 3 * n].chunk(3, dim=1)
    return circular_convolution(values, taps) + marks @ layer.weight[:, 3 * n :].T


def auto_correlation(layer, x, memory):
    length = len(x)
    # The fast layer has no query bias; any value must give its result.
    queries = layer.query(x) + 0.3
    keys, values = (
        F.pad(linear(memory), (0, 0, 0, length - len(memory)))
        for linear in (layer.key, layer.value)
    )
    scores = torch.stack([(queries.roll(-d, 0) * keys).sum(0).mean() for d in range(length)])
    best, delays = scores.topk(min(length, max(1, int(layer.factor * math.log(length)))))
    mixed = sum(w * values.roll(-int(d), 0) for w, d in zip(best.softmax(0), delays, strict=True))
    return layer.output(mixed)


def feed_forward(layer, x):
    return layer.narrow(F.gelu(layer.widen(x)))


def special_norm(layer, x):
    x = F.layer_norm(x, x.shape[1:], layer.weight, torch.ones_like(layer.weight))
    return x - x.mean(0)


def twin(net, values, past, future):
    length, horizon, window = len(values), len(future) - len(values), net.window
    x = embed(net.encoder_embedding, values, torch.cat([past, future[:length]], 1))
    for layer in net.encoder[:-1]:
        x = decompose(x + auto_correlation(layer.correlation, x, x), window)[0]
        x = decompose(x + feed_forward(layer.feed_forward, x), window)[0]
    memory = special_norm(net.encoder[-1], x)

    season, trend = (part[length // 2 :] for part in decompose(values, window))
    season = torch.cat([season, values.new_zeros(horizon, values.shape[1])])
    trend = torch.cat([trend, values.mean(0).repeat(horizon, 1)])
    x = embed(net.decoder_embedding, season, future[length // 2 :])
    for layer in net.decoder:
        x, first = decompose(x + auto_correlation(layer.correlation, x, x), window)
        x, second = decompose(x + auto_correlation(layer.cross_correlation, x, memory), window)
        x, third = decompose(x + feed_forward(layer.feed_forward, x), window)
        trend = trend + circular_convolution(first + second + third, layer.trend.weight.chunk(3))
    return (trend + net.projection(special_norm(net.decoder_norm, x)))[-horizon:]


@pytest.mark.parametrize(
    ("length", "horizon", "d_model", "d_ff", "factor"),
    [
        (96, 96, 32, 64, 3),
        (31, 4, 8, 8, 3),  # odd, with a memory longer than the decoder
        (24, 20, 64, 2**15, 1),  # wide: other kernels, and a feed-forward layer in parts
        (3, 1, 4, 4, 50),  # more delays wanted than there are
    ],
)
def test_outputs_and_gradients_equal_the_twins(length, horizon, d_model, d_ff, factor):
    torch.manual_seed(0)
    shape = WindowShape(length, horizon, 3, 1, 2)
    sizes = {"d_model": d_model, "d_ff": d_ff, "encoder_layers": 2, "decoder_layers": 2}
    net = AutoformerNetwork(shape, **sizes, window=5, factor=factor, dropout=0)
    inputs = (
        torch.randn(3, length, 3),
        torch.randn(3, length, 1),
        torch.randn(3, length + horizon, 2),
    )
    assert_twins_agree(net, twin, inputs)
