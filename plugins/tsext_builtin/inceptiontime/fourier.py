"""A module's convolutions as products of spectra, by the overlap-save method.

Blocks are about as short as the filters, so each transform is a small matrix product, which is
quicker than an FFT and the transposes that it needs. The complex products become real ones too:
Re(abc) is 4/3 of the sum of Re(az) Re(bz) Re(cz) over the three cube roots of unity z. Those
roots sum to zero, so the transforms need only the first two.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsext.core import IntArray

# A block's steps over the widest filter's taps. The sum of all costs is flat around this.
_BLOCK_RATIO = 1.25
# So many blocks of all series are multiplied at once, which keeps their spectra in the cache.
_ROWS = 64


def fourier_convolutions(x: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """The joined "same" convolutions of (batch, time, channel) values.

    Each weight is (filter, channel, tap), and all have equally many filters.
    """
    by_time = x.transpose(0, 1).contiguous()
    outputs: Tensor = _OverlapSave.apply(by_time, *weights)  # type: ignore[no-untyped-call]
    return outputs.transpose(0, 1)


class _Block(NamedTuple):
    """The steps that a block reads and writes, and the matrices to and from its spectrum."""

    reads: slice
    analysis: Tensor
    writes: slice
    synthesis: Tensor


class _OverlapSave(torch.autograd.Function):
    """`fourier_convolutions` on (time, batch, channel) values."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, *weights: Tensor) -> Tensor:
        (length, batch, n_channels), inputs = x.shape, x.flatten(1)
        ctx.waves, blocks = _plan(length, tuple(one.shape[2] for one in weights), x.dtype)
        size, n_waves = max(_ROWS // batch, 1), len(ctx.waves[0]) // 2 * 3
        ctx.groups = [blocks[start : start + size] for start in range(0, len(blocks), size)]
        responses = x.new_empty(n_waves, len(weights), len(weights[0]) * n_channels)
        for waves, weight, response in zip(ctx.waves, weights, responses.unbind(1), strict=True):
            torch.mm(waves, weight.flatten(0, 1).T, out=response[: len(waves)])
        responses, saved = _with_third(responses).view(n_waves, -1, n_channels), []
        outputs = x.new_empty(length, batch * responses.shape[1])
        for group in ctx.groups:
            pairs = [(block.analysis, inputs[block.reads]) for block in group]
            saved.append(spectra := _stacked_products(pairs, n_channels))
            products = _without_third(torch.bmm(spectra, responses.mT), len(group))
            for block, product in zip(group, products, strict=True):
                torch.mm(block.synthesis, product, out=outputs[block.writes])
        ctx.save_for_backward(responses, *saved)
        return outputs.view(length, batch, -1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        responses, *saved = ctx.saved_tensors
        (length, batch, _), (_, n_filters, n_channels) = gradient.shape, responses.shape
        of_outputs, of_responses = gradient.contiguous().flatten(1), torch.empty_like(responses)
        of_inputs = gradient.new_zeros(length, batch * n_channels)
        for group, spectra in zip(ctx.groups, saved, strict=True):
            pairs = [(block.synthesis.T, of_outputs[block.writes]) for block in group]
            of_products = _stacked_products(pairs, n_filters)
            of_responses.baddbmm_(of_products.mT, spectra, beta=0 if spectra is saved[0] else 1)
            of_spectra = _without_third(torch.bmm(of_products, responses), len(group))
            for block, of_spectrum in zip(group, of_spectra, strict=True):
                of_inputs[block.reads].addmm_(block.analysis.T, of_spectrum)
        by_weight = _without_third(of_responses, len(ctx.waves))
        of_weights = (
            (waves.T @ of_response).T.unflatten(0, (-1, n_channels))
            for waves, of_response in zip(ctx.waves, by_weight, strict=True)
        )
        return of_inputs.view(length, batch, -1), *of_weights


def _stacked_products(pairs: list[tuple[Tensor, Tensor]], width: int) -> Tensor:
    """The product of each pair, side by side, as (wave, row, `width`)."""
    matrix, steps = pairs[0]
    products = steps.new_empty(len(matrix) // 2 * 3, len(pairs), steps.shape[1])
    for pair, product in zip(pairs, products[: len(matrix)].unbind(1), strict=True):
        torch.mm(*pair, out=product)
    return _with_third(products).view(len(products), -1, width)


def _with_third(spectra: Tensor) -> Tensor:
    """Fill in the waves of the third root, from those of the other two."""
    first, second, third = spectra.chunk(3)
    torch.add(first, second, out=third).neg_()
    return spectra


def _without_third(spectra: Tensor, count: int) -> tuple[Tensor, ...]:
    """The transpose of `_with_third`, in place, as `count` matrices with a row for each wave."""
    by_root = spectra.view(3, len(spectra) // 3, count, -1)
    return by_root[:2].sub_(by_root[2]).flatten(0, 1).unbind(1)


@functools.lru_cache(maxsize=4)
def _plan(
    length: int, widths: tuple[int, ...], dtype: torch.dtype
) -> tuple[list[Tensor], list[_Block]]:
    """For each width, the matrix from its taps to their spectrum; and the blocks."""
    # An even width has its extra tap on the right.
    left, right = (max(widths) - 1) // 2, max(widths) // 2
    step = math.ceil(length / max(round(length / (_BLOCK_RATIO * max(widths))), 1))
    count = math.ceil((min(step + left, length) + right) / 2)
    # The frequencies lie halfway between the usual ones, so none is zero and all weigh alike.
    frequencies = (np.arange(count) + 0.5) / (2 * count)

    def waves(times: IntArray) -> Tensor:
        turns = frequencies[:, None] * times + np.arange(2)[:, None, None] / 3
        return torch.from_numpy(np.cos(2 * np.pi * turns)).flatten(0, 1).to(dtype)

    analysis = waves(np.arange(-left, step + right))
    synthesis = waves(-np.arange(step)).T.contiguous() * (4 / (3 * count))
    blocks = []
    for start in range(0, length, step):
        first, stop = max(start - left, 0), min(start + step + right, length)
        inside = analysis[:, first - start + left : stop - start + left]
        writes = slice(start, start + step)
        blocks.append(_Block(slice(first, stop), inside, writes, synthesis[: length - start]))
    return [waves((width - 1) // 2 - np.arange(width)) for width in widths], blocks
