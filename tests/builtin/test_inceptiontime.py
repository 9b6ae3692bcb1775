"""InceptionTime's convolutions through spectra equal torch's own."""

from unittest import mock

import pytest
import torch
from torch.nn import functional

from tsext_builtin.inceptiontime import network
from tsext_builtin.inceptiontime.fourier import fourier_convolutions


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("length", [1, 7, 61, 76, 163])
@pytest.mark.parametrize("widths", [(40, 20, 10), (33, 16, 8), (4, 2, 1)])
@pytest.mark.parametrize("batch", [2, 33])
def test_outputs_and_gradients_equal_the_direct_ones(batch, length, widths):
    def draw(*shape):
        return torch.randn(shape, dtype=torch.float64, generator=rng).requires_grad_()

    rng = torch.Generator().manual_seed(0)
    x, weights = draw(batch, length, 3), [draw(4, 3, width) for width in widths]
    direct = torch.cat([functional.conv1d(x.mT, one, padding="same") for one in weights], dim=1)
    pull = draw(batch, length, 12)
    results = [
        (outputs, *torch.autograd.grad(outputs, (x, *weights), pull))
        for outputs in (fourier_convolutions(x, weights), direct.mT)
    ]
    torch.testing.assert_close(*results)


def test_the_network_gives_the_same_through_spectra():
    model, x = network.InceptionNetwork(2, 3, 32, 3, 40), torch.linspace(0, 99, 2 * 90 * 2).sin()
    with mock.patch.object(network, "fourier_convolutions", wraps=fourier_convolutions) as spy:
        outputs = model(x.view(2, 90, 2))
        with mock.patch.object(network, "_FOURIER_TAPS", ()):
            torch.testing.assert_close(outputs, model(x.view(2, 90, 2)))
    assert spy.call_count == 3
