"""The one training loop."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from tsext.core import IntArray
from tsext.nn._torch import (
    Weights,
    choose_device,
    get_weights,
    has_bfloat16,
    seeded,
    set_weights,
    to_tensor,
)

if TYPE_CHECKING:
    from tsext.nn._estimator import NeuralCore, Samples

# Without `n_epochs`, a run is validated this often.
_VALIDATIONS = 15
# Neighbouring windows tell nearly the same, so an even selection is enough.
_MOST_VALIDATION_SAMPLES = 512
_WARM_UP_SHARE = 0.05
# A training loss this many times its first value will not recover.
_DIVERGED = 1e3


def train(
    core: "NeuralCore",
    samples: "Samples",
    validation: "Samples | None",
    start: Weights | None,
    seed: int,
) -> tuple[Weights, list[dict[str, float]]]:
    """Train a core's network, from `start` if given; return the best weights and the history."""
    device = choose_device(core.device)
    with seeded(seed, device), torch.enable_grad():
        network = core._assemble()
        if start is not None:
            set_weights(network, start)
        trainer = _Trainer(core, network.to(device), samples, device)
        is_warm = start is not None or core.starts_as_baseline
        return trainer.run(validation, np.random.default_rng(seed), is_warm=is_warm)


class _Trainer:
    def __init__(
        self, core: "NeuralCore", network: nn.Module, samples: "Samples", device: torch.device
    ) -> None:
        self.core, self.network, self.samples, self.device = core, network, samples, device
        self.average = copy.deepcopy(network).eval()
        self.parameters = list(network.parameters())
        self.averages: list[Tensor] = list(self.average.parameters())
        self.optimizer = core.build_optimizer(self.parameters)
        self.steps_per_epoch = math.ceil(len(samples) / core.batch_size)
        limits = (core.max_steps, core.n_epochs and core.n_epochs * self.steps_per_epoch)
        self.n_steps = min(filter(None, limits), default=0) or core.step_budget(samples)
        is_wanted = device.type == "cuda" if core.mixed_precision is None else core.mixed_precision
        self.is_mixed = is_wanted and has_bfloat16(device)
        self.step = 0
        self.first_loss: float | None = None

    def run(
        self, validation: "Samples | None", rng: np.random.Generator, *, is_warm: bool
    ) -> tuple[Weights, list[dict[str, float]]]:
        core, batches = self.core, self._shuffled_batches(rng)
        interval = self.steps_per_epoch if core.n_epochs else math.ceil(self.n_steps / _VALIDATIONS)
        # Fine-tuning has to beat the weights it started from.
        best = (self._validate(validation) if is_warm else None) or math.inf
        weights, history, stale = get_weights(self.average), [], 0
        hidden = None if core.verbose is None else not core.verbose
        with tqdm(total=self.n_steps, desc=core.name(), disable=hidden, leave=False) as bar:
            while self.step < self.n_steps and stale < core.patience:
                losses = []
                for rows in itertools.islice(batches, min(interval, self.n_steps - self.step)):
                    losses.append(self._train_step(rows))
                    bar.update()
                row = self._history_row(float(torch.stack(losses).mean()), validation)
                history.append(row)
                bar.set_postfix({name: row[name] for name in row if name.endswith("loss")})
                stale += 1
                if row.get("validation_loss", -math.inf) < best:
                    best = row.get("validation_loss", best)
                    weights, stale = get_weights(self.average), 0
                if any([callback(dict(row)) for callback in core.callbacks]):  # noqa: C419
                    break
        if validation is None:
            self._update_buffers()
            weights = get_weights(self.average)
        return weights, history

    def _shuffled_batches(self, rng: np.random.Generator) -> Iterator[IntArray]:
        while True:
            # Equal batches leave no small last one to upset batch statistics or contrasts.
            yield from np.array_split(rng.permutation(len(self.samples)), self.steps_per_epoch)

    def _batch(self, samples: "Samples", rows: IntArray) -> Mapping[str, Tensor]:
        return {name: to_tensor(array, self.device) for name, array in samples[rows].items()}

    def _train_step(self, rows: IntArray) -> Tensor:
        self.optimizer.param_groups[0]["lr"] = self.core.learning_rate * self._rate_factor()
        # bfloat16 has float32's range, so the loss needs no scaling.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_mixed):
            total, count = self.core.batch_loss(self.network, self._batch(self.samples, rows))
        loss = total / count.clamp(min=1)
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        if self.core.max_gradient_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.core.max_gradient_norm, foreach=True)
        self.optimizer.step()
        self.step += 1
        self._update_average()
        if self.first_loss is None:
            self.first_loss = loss.item()
        return loss.detach()

    def _rate_factor(self) -> float:
        if self.core.schedule == "constant":
            return 1.0
        if self.core.schedule == "halving":
            return 0.5 ** max(0, self.step // self.steps_per_epoch - 1)
        warm_up = min(1.0, (self.step + 1) / (_WARM_UP_SHARE * self.n_steps))
        return warm_up * (1 + math.cos(math.pi * self.step / self.n_steps)) / 2

    @torch.no_grad()
    def _update_average(self) -> None:
        # A short memory at first lets the average forget the random start.
        decay = min(self.core.weight_averaging, (self.step - 1) / (self.step + 9))
        if self.core.weight_averaging == 1:
            decay = self.step / (self.step + 1)
        torch._foreach_lerp_(self.averages, list(self.parameters), 1 - decay)

    @torch.no_grad()
    def _update_buffers(self) -> None:
        """Copy the buffers; batch statistics are measured anew, for the averaged weights."""
        for kept, current in zip(self.average.buffers(), self.network.buffers(), strict=True):
            kept.copy_(current)
        layers: list[Any] = [
            one for one in self.average.modules() if getattr(one, "track_running_stats", False)
        ]
        if not layers:
            return
        for layer in layers:
            layer.reset_running_stats()
            layer.train().momentum = None
        chosen = np.random.default_rng(0).permutation(len(self.samples))[:_MOST_VALIDATION_SAMPLES]
        for rows in np.array_split(chosen, math.ceil(len(chosen) / (8 * self.core.batch_size))):
            self.core.batch_loss(self.average, self._batch(self.samples, rows))
        self.average.eval()

    @torch.no_grad()
    def _validate(self, samples: "Samples | None") -> float | None:
        """The validation loss; None without a single observed target, which is no perfect score."""
        if samples is None:
            return None
        self._update_buffers()
        size = min(len(samples), _MOST_VALIDATION_SAMPLES)
        chosen = np.linspace(0, len(samples) - 1, size).round().astype(int)
        sums = [
            self.core.batch_loss(self.average, self._batch(samples, rows))
            for rows in np.array_split(chosen, math.ceil(size / (4 * self.core.batch_size)))
        ]
        total, count = (float(sum(terms)) for terms in zip(*sums, strict=True))
        return total / count if count else None

    def _history_row(self, train_loss: float, validation: "Samples | None") -> dict[str, float]:
        row = {
            "step": self.step,
            "epoch": self.step / self.steps_per_epoch,
            "learning_rate": float(self.optimizer.param_groups[0]["lr"]),
            "train_loss": train_loss,
        }
        if (validation_loss := self._validate(validation)) is not None:
            row["validation_loss"] = validation_loss
        exploded = train_loss > _DIVERGED * max(self.first_loss or 0.0, 1.0)
        if exploded or not all(map(math.isfinite, row.values())):
            raise FloatingPointError(
                f"{self.core.name()} diverged by step {self.step}: the training loss is "
                f"{train_loss:.3g}. Lower learning_rate (now {self.core.learning_rate:g}), and "
                "check the data for extreme outliers."
            )
        return row
