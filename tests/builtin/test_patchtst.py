import numpy as np
import pytest
import torch
from torch import nn

from helpers import sine
from tsext.core import WindowShape
from tsext.sktime import PatchTSTForecaster
from tsext_builtin.patchtst.network import EncoderLayer, PatchTSTNetwork


def test_layer_equals_torchs_own_attention():
    torch.manual_seed(0)
    layer, twin = EncoderLayer(8, 12, 2, 0.0), nn.MultiheadAttention(8, 2, batch_first=True)
    twin.in_proj_weight, twin.in_proj_bias = layer.project.weight, layer.project.bias
    twin.out_proj = layer.join
    tokens = torch.randn(3, 5, 8)
    expected = layer.norms[0]((tokens + twin(tokens, tokens, tokens)[0]).mT).mT
    change = layer.narrow(nn.functional.gelu(layer.widen(expected)))
    torch.testing.assert_close(layer(tokens), layer.norms[1]((expected + change).mT).mT)


@pytest.mark.parametrize(("length", "n_patches"), [(336, 42), (512, 64)])
def test_windows_give_the_papers_numbers_of_patches(length, n_patches):
    network = PatchTSTNetwork(WindowShape(length, 4, 1, 0, 0), 16, 8, 4, 0.0, [])
    assert len(network.positions) == n_patches


@pytest.mark.parametrize("length", [20, 21, 22, 23])
def test_each_channel_reads_all_its_own_steps_and_no_others(length):
    torch.manual_seed(0)
    layers = [EncoderLayer(4, 4, 2, 0.0)]
    network = PatchTSTNetwork(WindowShape(length, 3, 2, 0, 0), 4, 4, 4, 0.0, layers).eval()
    values = torch.randn(1, length, 2, requires_grad=True)
    network(values, torch.empty(1, length, 0), torch.empty(1, length + 3, 0))[0, 0, 0].backward()
    assert (values.grad[0, :, 0] != 0).all()
    assert (values.grad[0, :, 1] == 0).all()


def test_learns_a_wave():
    y = sine(312)
    settings = {"input_chunk_length": 24, "max_steps": 100, "n_layers": 1, "random_state": 0}
    forecast = PatchTSTForecaster(**settings).fit(y[:300], fh=range(1, 13)).predict()
    np.testing.assert_allclose(forecast, y[300:], atol=0.25)


def test_heads_must_divide_the_width():
    with pytest.raises(ValueError, match="must divide d_model=16"):
        PatchTSTForecaster(n_heads=3).fit(sine(100))
