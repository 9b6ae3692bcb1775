"""COCOB-Backprop (Orabona and Tommasi, NeurIPS 2017), an optimiser without a learning rate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class COCOB:
    """Each weight bets part of its winnings on the sign of the next gradient."""

    def __init__(
        self, parameters: Iterable[Tensor], weight_decay: float, alpha: float = 100.0
    ) -> None:
        self.param_groups: list[dict[str, Any]] = [{"params": list(parameters), "lr": 0.0}]
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        self.weight_decay, self.alpha = weight_decay, alpha

    @torch.no_grad()
    def step(
        self,
    ) -> None:
        """Move the weights that have a gradient."""
        for weight in self.param_groups[0]["params"]:
            if weight.grad is None:
                continue
            if weight not in self.state:
                zeros = {
                    name: torch.zeros_like(weight) for name in ("sum", "size", "reward", "bet")
                }
                self.state[weight] = {"largest": torch.full_like(weight, 1e-8), **zeros}
            largest, total, size, reward, bet = self.state[weight].values()
            gradient = weight.grad.add(weight, alpha=self.weight_decay)
            torch.maximum(largest, gradient.abs(), out=largest)
            total += gradient
            size += gradient.abs()
            reward.addcmul_(gradient, bet, value=-1).clamp_(min=0)
            weight -= bet
            limit = torch.maximum(size + largest, self.alpha * largest)
            bet.copy_(-total / limit * (1 + reward / largest))
            weight += bet
