"""Losses that skip missing targets."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from tsext.nn._trainable import Loss

_LOSSES: dict[Loss, Callable[..., Tensor]] = {
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "huber": functional.huber_loss,
}


def masked_loss(output: Tensor, target: Tensor, loss: Loss) -> tuple[Tensor, Tensor]:
    """The loss summed over the cells whose target is not NaN, and their number."""
    observed = ~target.isnan().expand_as(output)
    output = output.float()
    target = torch.where(observed, target, output.detach())
    return _LOSSES[loss](output, target, reduction="sum"), observed.sum()


def class_loss(logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """The summed cross-entropy, and the number of cases."""
    total = functional.cross_entropy(logits.float(), classes.long(), reduction="sum")
    return total, total.new_tensor(len(classes))
