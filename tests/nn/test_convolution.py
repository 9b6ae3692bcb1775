import pytest
import torch
from torch.nn import functional

from tsext.nn.convolution import convolve


def results(function, shape, kernel, padding, *, has_bias, dtype):
    """The output, and the gradients of the image, the weight and any bias."""
    generator = torch.Generator().manual_seed(0)
    sizes = [shape, (5, shape[1], *kernel), (5,)][: 2 + has_bias]
    inputs = [
        torch.randn(size, generator=generator, dtype=dtype, requires_grad=True) for size in sizes
    ]
    image = inputs[0].contiguous(memory_format=torch.channels_last)
    output = function(image, inputs[1], inputs[2] if has_bias else None, padding=padding)
    gradient = torch.randn(output.shape, generator=generator).to(output.dtype)
    return output, *torch.autograd.grad(output, inputs, gradient)


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(
    ("shape", "kernel", "padding"),
    [
        ((3, 4, 6, 7), (3, 5), (1, 2)),
        ((1, 1, 1, 9), (1, 17), (0, 8)),
        ((2, 3, 2, 1), (3, 1), (1, 0)),
        ((2, 3, 5, 8), (2, 4), (0, 1)),
    ],
)
def test_values_and_gradients_equal_torchs(shape, kernel, padding, has_bias):
    ours, theirs = (
        results(function, shape, kernel, padding, has_bias=has_bias, dtype=torch.float64)
        for function in (convolve, functional.conv2d)
    )
    torch.testing.assert_close(ours, theirs)


def test_autocast_gives_torchs_types_and_values():
    with torch.autocast("cpu", torch.bfloat16):
        ours, theirs = (
            results(function, (3, 4, 6, 7), (3, 5), (1, 2), has_bias=True, dtype=torch.float32)
            for function in (convolve, functional.conv2d)
        )
    assert ours[0].dtype == torch.bfloat16
    torch.testing.assert_close(ours, theirs, rtol=0.02, atol=0.1)
