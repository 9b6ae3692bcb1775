"""TS2Vec's two views of a batch, and its hierarchical contrastive loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(encoder: Any, values: Tensor, temporal_unit: int) -> Tensor:
    """Encode two overlapping crops of each series, and compare them where they overlap."""
    batch, length, _ = values.shape
    overlap = _between(min(2 ** (temporal_unit + 1), length), length)
    start = _between(0, length - overlap)
    stop = start + overlap
    first, last = _between(0, start), _between(stop, length)
    shifts = torch.randint(-first, length - last + 1, (batch, 1))
    span = values[torch.arange(batch)[:, None], shifts + torch.arange(first, last)]
    views = [
        (span[:, : stop - first], slice(-overlap, None)),
        (span[:, start - first :], slice(overlap)),
    ]
    return hierarchical_loss(encoder.overlaps(views).float(), temporal_unit)


def hierarchical_loss(codes: Tensor, temporal_unit: int) -> Tensor:
    """The mean over time scales of the instance and temporal losses.

    `codes` is (time, 2 * batch, feature), with the second view's series after the first's.
    """
    batch, terms, n_levels = codes.shape[1] // 2, [], 0
    while True:
        length = len(codes)
        terms.append(_find_twins(codes))
        if length > 1 and n_levels >= temporal_unit:
            by_series = codes.view(length, 2, batch, -1).permute(2, 1, 0, 3).flatten(1, 2)
            terms.append(_find_twins(by_series))
        n_levels += 1
        if length == 1:
            return torch.stack(terms).sum() / (2 * n_levels)
        pooled = functional.max_pool2d(codes[None].permute(0, 3, 1, 2), (2, 1))
        codes = pooled.permute(0, 2, 3, 1)[0].contiguous()


class _Similarities(torch.autograd.Function):
    """All dot products within each group. Symmetry saves one of the backward pass's products."""

    @staticmethod
    def forward(ctx: Any, groups: Tensor) -> Tensor:
        ctx.save_for_backward(groups)
        products = groups @ groups.mT
        products.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
        return products

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (groups,) = ctx.saved_tensors
        by_groups: Tensor = (gradient + gradient.mT).to(groups.dtype) @ groups
        return by_groups


def _find_twins(groups: Tensor) -> Tensor:
    """Cross-entropy of each vector picking its twin, half a group away, among the others."""
    n_groups, size, _ = groups.shape
    twins = torch.arange(size, device=groups.device).roll(size // 2).repeat(n_groups)
    products = _Similarities.apply(groups)  # type: ignore[no-untyped-call]
    return functional.cross_entropy(products.flatten(0, 1), twins)


def _between(low: int, high: int) -> int:
    return int(torch.randint(low, high + 1, ()))
