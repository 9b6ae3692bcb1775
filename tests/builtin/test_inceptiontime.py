"""InceptionTime's convolutions through spectra equal torch's own."""

from unittest import mock

import pytest
import torch
from torch.nn import functional

from tsext_builtin.inceptiontime import network
from tsext_builtin.inceptiontime.fourier import fourier_convolutions


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("length", [1, 7, 40, 61])
@pytest.mark.parametrize("widths", [(40, 20, 10), (33, 16, 8), (4, 2, 1)])
def test_outputs_and_gradients_equal_the_direct_ones(length, widths):
    def draw(*shape):
        return torch.randn(shape, dtype=torch.float64, generator=rng).requires_grad_()

    rng = torch.Generator().manual_seed(0)
    x, weights = draw(2, 3, 1, length), [draw(4, 3, 1, width) for width in widths]
    direct = torch.cat([functional.conv2d(x, one, padding="same") for one in weights], dim=1)
    pull = draw(2, length, 12)
    results = [
        (outputs, *torch.autograd.grad(outputs, (x, *weights), pull))
        for outputs in (fourier_convolutions(x, weights), direct[:, :, 0].mT)
    ]
    torch.testing.assert_close(*results)


def test_only_training_goes_through_spectra():
    model, x = network.InceptionNetwork(2, 3, 32, 1, 40), torch.linspace(0, 99, 8 * 128 * 2).sin()
    with mock.patch.object(network, "fourier_convolutions", wraps=fourier_convolutions) as spy:
        direct = model.eval()(x.view(8, 128, 2))
        assert not spy.called
        model.train().layers[0].norm.eval()
        torch.testing.assert_close(model(x.view(8, 128, 2)), direct)
        assert spy.called
