"""Losses that skip missing targets."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from tsext.nn._trainable import Loss

_LOSSES: dict[Loss, Callable[..., Tensor]] = {
    "mse": functional.mse_loss,
    "mae": functional.l1_loss,
    "huber": functional.huber_loss,
}


def masked_loss(
    output: Tensor, target: Tensor, loss: Loss, weight: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The loss summed over the cells whose target is not NaN, and their number or total weight."""
    observed = ~target.isnan().expand_as(output)
    output = output.float()
    target = torch.where(observed, target, output.detach())
    if weight is None:
        return _LOSSES[loss](output, target, reduction="sum"), observed.sum()
    return (_LOSSES[loss](output, target, reduction="none") * weight).sum(), (
        observed * weight
    ).sum()


def forecast_loss(
    output: Tensor, batch: Mapping[str, Tensor], loss: Loss, intermittent_loss: Loss = "mse"
) -> tuple[Tensor, Tensor]:
    """`masked_loss` for a batch of `TrainingWindows`, with another loss for intermittent series."""
    output, target, weight = output * batch["gain"], batch["target"], batch.get("weight")
    is_intermittent = batch["is_intermittent"]
    if loss == intermittent_loss or not is_intermittent.any():
        return masked_loss(output, target, loss, weight)
    steady = masked_loss(output, target.masked_fill(is_intermittent, torch.nan), loss, weight)
    sparse = masked_loss(
        output, target.masked_fill(~is_intermittent, torch.nan), intermittent_loss, weight
    )
    return steady[0] + sparse[0], steady[1] + sparse[1]


def class_loss(logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """The summed cross-entropy, and the number of cases."""
    total = functional.cross_entropy(logits.float(), classes.long(), reduction="sum")
    return total, total.new_tensor(len(classes))
