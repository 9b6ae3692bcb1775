"""A convolution whose training keeps its speed when other programs use the cores."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def convolve(
    image: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int]
) -> Tensor:
    """The same as `functional.conv2d` of a channels-last image."""
    if not (image.is_cpu and torch.is_grad_enabled()):
        return functional.conv2d(image, weight, bias, padding=padding)
    if torch.is_autocast_enabled("cpu"):
        dtype = torch.get_autocast_dtype("cpu")
        image, weight = image.to(dtype), weight.to(dtype)
    output: Tensor = _Convolution.apply(image, weight, bias, padding)  # type: ignore[no-untyped-call]
    return output


class _Convolution(torch.autograd.Function):
    """Gets the weight's gradient from a forward convolution, with batch and channels swapped.

    In oneDNN's own kernel for it, threads spin until the others have summed their share. If two
    of them are on one core, each call wastes a whole time slice.
    """

    @staticmethod
    def forward(
        ctx: Any, image: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int]
    ) -> Tensor:
        ctx.save_for_backward(image, weight)
        ctx.padding = padding
        return functional.conv2d(image, weight, bias, padding=padding)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (image, weight), of_image, of_bias = ctx.saved_tensors, None, None
        if ctx.needs_input_grad[0]:
            # Stride, padding, dilation, whether transposed, its extra padding, and groups.
            layout = (1, 1), ctx.padding, (1, 1), False, (0, 0), 1
            of_image, _, _ = torch.ops.aten.convolution_backward(
                gradient, image, weight, None, *layout, (True, False, False)
            )
        if ctx.needs_input_grad[2]:
            of_bias = gradient.sum((0, 2, 3))
        of_weight = functional.conv2d(_swapped(image), _swapped(gradient), padding=ctx.padding)
        return of_image, of_weight.transpose(0, 1), of_bias, None


def _swapped(image: Tensor) -> Tensor:
    return image.transpose(0, 1).contiguous(memory_format=torch.channels_last)
