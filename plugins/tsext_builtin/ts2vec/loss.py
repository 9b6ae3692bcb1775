"""TS2Vec's two views of a batch, and its hierarchical contrastive loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# Rows of the table of products that are made at once, so that they stay in the cache.
_STRIP = 96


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

    The table of products is the largest array in training. It is symmetric, so only the strips of
    its upper triangle are made. Each has two rows or more, since a group's size is even.
    """

    @staticmethod
    def forward(ctx: Any, groups: Tensor) -> Tensor:
        size, strips = groups.shape[1], []
        log_totals = groups.new_full(groups.shape[:2], -torch.inf)
        for start in range(0, size, _STRIP):
            own, later = slice(start, start + _STRIP), slice(start + _STRIP, None)
            strips.append(strip := groups[:, own] @ groups[:, start:].mT)
            strip.diagonal(0, 1, 2).fill_(-torch.inf)
            log_totals[:, own] = log_totals[:, own].logaddexp(_log_total(strip, 2))
            if later.start < size:
                by_column = _log_total(strip[..., _STRIP:], 1)
                log_totals[:, later] = log_totals[:, later].logaddexp(by_column)
        ctx.save_for_backward(groups, log_totals, *strips)
        twins = torch.cat([strip.diagonal(size // 2, 1, 2) for strip in strips], dim=1)
        return log_totals.mean() - twins.mean()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        groups, log_totals, *strips = ctx.saved_tensors
        n_groups, size, _ = groups.shape
        by_groups, factor = torch.empty_like(groups), gradient / (n_groups * size)
        for start, strip in zip(range(0, size, _STRIP), strips, strict=True):
            own, later = slice(start, start + _STRIP), slice(start + _STRIP, None)
            # A product counts in its row's choice and in its column's.
            chances = _odds(strip, log_totals[:, own, None])
            chances += _odds(strip, log_totals[:, None, start:])
            for offset in (size // 2, -size // 2):
                chances.diagonal(offset, 1, 2).sub_(2)
            # The first strip reaches every row, and overwrites it.
            beta = min(start, 1)
            by_groups[:, own].baddbmm_(chances.mul_(factor), groups[:, start:], beta=beta)
            if later.start < size:
                by_groups[:, later].baddbmm_(chances[..., _STRIP:].mT, groups[:, own], beta=beta)
        return by_groups


def _odds(products: Tensor, reference: Tensor) -> Tensor:
    # The floor keeps them clear of denormal numbers, which are slow.
    return (products - reference).clamp_(min=-60).exp_()


def _log_total(products: Tensor, axis: int) -> Tensor:
    highest = products.amax(axis, keepdim=True)
    return _odds(products, highest).sum(axis).log_().add_(highest.squeeze(axis))


def _find_twins(groups: Tensor) -> Tensor:
    with torch.autocast(groups.device.type, enabled=False):
        loss: Tensor = _FindTwins.apply(groups)  # type: ignore[no-untyped-call]
    return loss


def _between(low: int, high: int) -> int:
    return int(torch.randint(low, high + 1, ()))
