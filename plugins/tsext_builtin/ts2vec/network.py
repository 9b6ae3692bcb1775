"""TS2Vec's encoder. Inside it, sequences are (time, batch, feature), so a shift is a slice."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from tsext.nn.layers import Dropout


class _ThreeTaps(torch.autograd.Function):
    """A width-3 convolution as three matrix products, which never touch the padding."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, taps: Tensor, bias: Tensor, shift: int) -> Tensor:
        ctx.save_for_backward(x, taps)
        ctx.shift = shift
        y = torch.addmm(bias, x, taps[1])
        y[shift:].addmm_(x[:-shift], taps[0])
        y[:-shift].addmm_(x[shift:], taps[2])
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (x, taps), shift = ctx.saved_tensors, ctx.shift
        by_input = gradient @ taps[1].T
        by_input[:-shift].addmm_(gradient[shift:], taps[0].T)
        by_input[shift:].addmm_(gradient[:-shift], taps[2].T)
        by_taps = [x[:-shift].T @ gradient[shift:], x.T @ gradient, x[shift:].T @ gradient[:-shift]]
        return by_input, torch.stack(by_taps), gradient.sum(0), None


class DilatedConvolution(nn.Module):
    """A width-3 convolution with zero padding on both sides."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        bound = (3 * n_in) ** -0.5
        self.taps = nn.Parameter(torch.empty(3, n_in, n_out).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(n_out).uniform_(-bound, bound))

    def forward(self, x: Tensor, dilation: int) -> Tensor:
        length, batch, _ = x.shape
        if dilation >= length:
            return functional.linear(x, self.taps[1].T, self.bias)
        with torch.autocast(x.device.type, enabled=False):
            rows, shift = x.flatten(0, 1).to(self.bias.dtype), dilation * batch
            y: Tensor = _ThreeTaps.apply(rows, self.taps, self.bias, shift)  # type: ignore[no-untyped-call]
        return y.view(length, batch, -1)


class Block(nn.Module):
    """GELU, convolution, GELU, convolution, plus the input."""

    def __init__(self, n_in: int, n_out: int, *, is_last: bool) -> None:
        super().__init__()
        self.first, self.second = DilatedConvolution(n_in, n_out), DilatedConvolution(n_out, n_out)
        self.skip = nn.Linear(n_in, n_out) if is_last else nn.Identity()

    def forward(self, x: Tensor, dilation: int) -> Tensor:
        hidden = self.first(functional.gelu(x), dilation)
        y: Tensor = self.second(functional.gelu(hidden), dilation) + self.skip(x)
        return y

    def halved(self, x: Tensor) -> Tensor:
        """The output with a dilation of 1, at the last step and at every other one before it."""
        hidden, start = functional.gelu(self.first(functional.gelu(x), 1)), (len(x) - 1) % 2
        kept, between = hidden[start::2], hidden[1 - start :: 2]
        left, middle, right = self.second.taps
        y: Tensor = kept @ middle + self.second.bias + self.skip(x[start::2])
        y[1 - start :] += between @ left
        y[:-1] += between[start:] @ right
        return y


class Encoder(nn.Module):
    """Project each step, mask some, and apply blocks of doubling dilation.

    Its methods take (batch, time, channel) values. A step with a NaN is always masked.
    """

    def __init__(self, n_inputs: int, d_hidden: int, d_model: int, n_layers: int) -> None:
        super().__init__()
        self.projection = nn.Linear(n_inputs, d_hidden)
        self.blocks = nn.ModuleList(
            Block(d_hidden, d_hidden, is_last=False) for _ in range(n_layers)
        )
        self.blocks.append(Block(d_hidden, d_model, is_last=True))
        self.dropout = Dropout(0.1)

    def forward(self, values: Tensor) -> Tensor:
        """The (batch, time, feature) codes of all steps."""
        return self.overlaps([(values, slice(None))]).transpose(0, 1)

    def whole(self, values: Tensor) -> Tensor:
        """The greatest value of each feature over time."""
        return self.forward(values).amax(1)

    def last(self, values: Tensor) -> Tensor:
        """The last step's code alone.

        A block reads only steps a multiple of its dilation from the last, so every other step
        can be dropped after each block, and the dilation stays 1.
        """
        x = self._project(values)
        for block in cast("list[Block]", self.blocks):
            x = block.halved(x)
        return x[-1]

    def surprise(self, values: Tensor) -> Tensor:
        """The L1 distance by which masking the last step moves its code.

        In `last`, the mask changes at most the last two steps after each block, and those read
        only the last five before it.
        """
        x = self._project(values)
        masked = torch.cat([x[-5:-1], torch.zeros_like(x[-1:])])
        for block in cast("list[Block]", self.blocks):
            x = block.halved(x)
            masked = torch.cat([x[-5:-2], block.halved(masked)[-2:]])
        return (x[-1] - masked[-1]).abs().sum(dim=1)

    def overlaps(self, views: list[tuple[Tensor, slice]]) -> Tensor:
        """The (time, batch, feature) codes of equally many steps in each view, side by side.

        Once the dilation exceeds the views' length, steps no longer mix. From there only the
        wanted steps are computed, for all views at once.
        """
        n_mixing = min(
            (max(values.shape[1] for values, _ in views) - 1).bit_length(), len(self.blocks)
        )
        parts = []
        for values, steps in views:
            x = self._project(values)
            for depth in range(n_mixing):
                x = self.blocks[depth](x, 2**depth)
            parts.append(x[steps])
        x = torch.cat(parts, dim=1)
        for depth in range(n_mixing, len(self.blocks)):
            x = self.blocks[depth](x, len(x))
        codes: Tensor = self.dropout(x)
        return codes

    def _project(self, values: Tensor) -> Tensor:
        values = values.transpose(0, 1)
        shown = ~values.isnan().any(2, keepdim=True)
        if self.training:
            shown &= torch.rand(shown.shape, device=values.device) < 0.5
        projected: Tensor = self.projection(values.nan_to_num().contiguous())
        return projected * shown
