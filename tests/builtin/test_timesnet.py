"""The fast network against a plain twin, written from the definition with the same weights."""

import math

import pytest
import torch
from torch.nn import functional as F

from helpers import assert_twins_agree
from tsext.core import WindowShape
from tsext_builtin.timesnet.network import Backbone, ForecastNetwork, TimesBlock


def inception(layer, image):
    outputs = [F.conv2d(image, kernel, layer.bias, padding="same") for kernel in layer.kernels]
    return torch.stack(outputs).mean(0)


def block_twin(block, x):
    length, width = x.shape
    amplitudes = torch.fft.rfft(x, dim=0).abs().mean(1)
    strongest = amplitudes[1:].argsort(descending=True)[: block.n_periods] + 1
    result = x
    for weight, frequency in zip(amplitudes[strongest].softmax(0), strongest, strict=True):
        period = length // int(frequency)
        padded = F.pad(x, (0, 0, 0, -length % period))
        image = padded.reshape(-1, period, width).permute(2, 0, 1)
        image = inception(block.narrow, F.gelu(inception(block.widen, image)))
        result = result + weight * image.permute(1, 2, 0).reshape(-1, width)[:length]
    return result


def twin(net, values, past, future):
    length, backbone = len(values), net.backbone
    width = net.projection.in_features
    taps = torch.cat([values.roll(1, 0), values, values.roll(-1, 0), past, future[:length]], 1)
    code = [
        [
            (math.cos if i % 2 else math.sin)(t / 10_000 ** ((i - i % 2) / width))
            for i in range(width)
        ]
        for t in range(length)
    ]
    x = taps @ backbone.embedding.weight.T + torch.tensor(code)
    x = net.extend(x.T).T + future @ net.future_weight.T
    for block in backbone.blocks:
        x = backbone.norm(block_twin(block, x))
    forecast = net.projection(x)[length:]
    return forecast if net.skip is None else forecast + net.skip(values[None])[0]


@pytest.mark.parametrize(
    ("length", "horizon", "width", "skip"),
    [(96, 96, 16, False), (30, 7, 5, True), (2, 1, 4, False)],
)
def test_outputs_and_gradients_equal_the_twins(length, horizon, width, skip):
    torch.manual_seed(0)
    sizes = {"d_model": width, "d_ff": 2 * width, "n_layers": 2, "n_periods": 5, "n_kernels": 6}
    backbone = Backbone(3, 3, **sizes, dropout=0)
    net = ForecastNetwork(WindowShape(length, horizon, 3, 1, 2), backbone, linear_skip=skip)
    for parameter in net.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.05)
    inputs = (
        torch.randn(3, length, 3),
        torch.randn(3, length, 1),
        torch.randn(3, length + horizon, 2),
    )
    assert_twins_agree(net, twin, inputs)


def test_each_sample_folds_at_its_own_period():
    torch.manual_seed(0)
    block = TimesBlock(4, 8, n_periods=3, n_kernels=6)
    steps = torch.arange(96.0)[:, None] + torch.arange(4)
    own = torch.sin(2 * torch.pi * steps / 8) + 0.1 * torch.randn(96, 4)
    mates = 100 * torch.sin(2 * torch.pi * steps / 24).repeat(31, 1, 1)
    together = block(torch.cat([mates[:5], own[None], mates[5:]]))[5]
    torch.testing.assert_close(together, block_twin(block, own), atol=1e-5, rtol=1e-5)
