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


class _FindTwins(torch.autograd.Function):
    """Cross-entropy of each vector picking its twin, half a group away, among the others.

    The table of products is the largest array in training, so it is made once and reused.
    """

    @staticmethod
    def forward(ctx: Any, groups: Tensor) -> Tensor:
        half, table = groups.shape[1] // 2, (groups @ groups.mT).float()
        table.diagonal(0, 1, 2).fill_(-torch.inf)
        twins, highest = table.diagonal(half, 1, 2).mean(), table.amax(2, keepdim=True)
        # The floor keeps the odds clear of denormal numbers, which are slow.
        totals = table.sub_(highest).clamp_(min=-60).exp_().sum(2, keepdim=True)
        ctx.save_for_backward(groups, table.div_(totals))
        return (totals.log() + highest).mean() - twins

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        groups, chances = ctx.saved_tensors
        n_groups, size, _ = groups.shape
        # Products are symmetric, which saves one matrix product.
        by_groups: Tensor = torch.baddbmm(
            groups.roll(size // 2, 1), chances + chances.mT, groups, beta=-2
        )
        return by_groups.mul_(gradient / (n_groups * size))


def _find_twins(groups: Tensor) -> Tensor:
    loss: Tensor = _FindTwins.apply(groups)  # type: ignore[no-untyped-call]
    return loss


def _between(low: int, high: int) -> int:
    return int(torch.randint(low, high + 1, ()))
