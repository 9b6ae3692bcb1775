"""AdamW by torch's fused kernel.

`torch.optim.AdamW` gives the same steps, but takes a second to import torch's compiler.
"""

from typing import Any

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW:
    """With torch's default betas and epsilon."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, weight_decay: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": rate, "weight_decay": weight_decay}]
        self._states = [
            (one, torch.zeros_like(one), torch.zeros_like(one), torch.zeros((), device=one.device))
            for one in parameters
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Move the parameters that have a gradient."""
        rows = [(state[0].grad, *state) for state in self._states if state[0].grad is not None]
        gradients, parameters, means, squares, counts = map(list, zip(*rows, strict=True))
        adamw(
            parameters,
            gradients,
            means,
            squares,
            [],
            counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            maximize=False,
            **self.param_groups[0],
        )
