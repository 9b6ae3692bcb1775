"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from tsext.core import IntArray, share_cores
from tsext.nn._memory import check_batch, weights_checked
from tsext.nn._ranks import Objective, Ranks
from tsext.nn._torch import (
    Weights,
    choose_device,
    deterministic,
    get_weights,
    has_bfloat16,
    seeded,
    set_weights,
    to_tensor,
)
from tsext.nn._trainable import Samples, Trainable

# Without `n_epochs`, a run is validated this often.
_VALIDATIONS = 15
# Neighbouring windows overlap, so an evenly spaced subset is enough for validation.
_MOST_VALIDATION_SAMPLES = 512
_MOST_VALIDATION_CELLS = 2**22
_WARM_UP_SHARE = 0.05
_FEW_SAMPLES = 512
# A training loss this many times its first value will not recover.
_DIVERGED = 1e3


def train(
    core: Trainable,
    build: Callable[[], nn.Module],
    samples: Samples,
    validation: Samples | None,
    start: Weights | None,
    seed: int,
) -> tuple[Weights, list[dict[str, float]]]:
    """Train a core's network, from `start` if given; return the best weights and the history."""
    # An early first look at the load, so that the first step has a measurement behind it.
    share_cores(torch.get_num_threads())
    ranks = Ranks(is_wanted=core.distributed)
    device, seed = choose_device(core.device), ranks.gather(seed)[0]
    if ranks.count > 1:
        _check_same_job(core, samples, ranks)
    # All ranks draw the same batches, but each its own dropout. Rank 0's weights are shared.
    with seeded(seed + ranks.own, device), deterministic(device), torch.enable_grad():
        with weights_checked(core):
            network = build()
        if start is not None:
            set_weights(network, start)
        trainer = _Trainer(core, network.to(device), samples, device, ranks)
        is_warm = start is not None or core.starts_as_baseline
        return trainer.run(validation, np.random.default_rng(seed), is_warm=is_warm)


def clip_gradients(parameters: list[nn.Parameter], limit: float) -> None:
    """Scale the gradients down, so that their joint norm is at most `limit`."""
    if not parameters[0].is_cpu:
        nn.utils.clip_grad_norm_(parameters, limit)
        return
    # The same, without the bookkeeping that would be a tenth of a small network's step.
    gradients = [one.grad for one in parameters if one.grad is not None]
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
    if (factor := limit / (norm + 1e-6)) < 1:
        torch._foreach_mul_(gradients, factor)


def _check_same_job(core: Trainable, samples: Samples, ranks: Ranks) -> None:
    some = samples[np.linspace(0, len(samples) - 1, 16).astype(int)]
    limits = core.max_steps, core.n_epochs, core.batch_size, core.time_budget
    if len(set(ranks.gather(joblib.hash((core.name(), limits, len(samples), some))))) > 1:
        raise ValueError(
            f"{core.name()} got different data or settings on the {ranks.count} ranks. Give each "
            "the same data and random_state, or set distributed=False to train a model on each."
        )


class _Trainer:
    def __init__(
        self,
        core: Trainable,
        network: nn.Module,
        samples: Samples,
        device: torch.device,
        ranks: Ranks,
    ) -> None:
        self.core, self.network, self.samples, self.device = core, network, samples, device
        self.ranks, self.objective = ranks, ranks.wrap(Objective(network, core.batch_loss))
        self.average = copy.deepcopy(network).eval()
        self.parameters = list(network.parameters())
        self.averages: list[Tensor] = list(self.average.parameters())
        self.optimizer = core.build_optimizer(self.parameters)
        self.steps_per_epoch = math.ceil(len(samples) / core.batch_size)
        limits = (core.max_steps, core.n_epochs and core.n_epochs * self.steps_per_epoch)
        self.n_steps = min(filter(None, limits), default=0) or core.step_budget(samples)
        is_wanted = device.type == "cuda" if core.mixed_precision is None else core.mixed_precision
        self.is_mixed = is_wanted and has_bfloat16(device)
        # torch's first optimiser takes a second to import, which would use up a small budget.
        self.started = time.perf_counter()
        self.step = 0
        #: How far the schedule has come, in steps; a time budget can move it faster than they do.
        self.position = 0.0
        self.first_loss: float | None = None

    def run(
        self, validation: Samples | None, rng: np.random.Generator, *, is_warm: bool
    ) -> tuple[Weights, list[dict[str, float]]]:
        core, batches = self.core, self._shuffled_batches(rng)
        self._check_batch_fits()
        interval = self.steps_per_epoch if core.n_epochs else math.ceil(self.n_steps / _VALIDATIONS)
        # Fine-tuning has to beat the weights it started from.
        best = (self._validate(validation) if is_warm else None) or math.inf
        weights, history, stale = get_weights(self.average), [], 0
        hidden = bool(self.ranks.own) or (None if core.verbose is None else not core.verbose)
        with tqdm(total=self.n_steps, desc=core.name(), disable=hidden, leave=False) as bar:
            while self.position < self.n_steps and stale < core.patience:
                losses, stop = [], min(self.position + interval, self.n_steps)
                while self.position < stop:
                    losses.append(self._train_step(next(batches)))
                    bar.update(int(self.position) - bar.n)
                row = self._history_row(float(torch.stack(losses).mean()), validation)
                history.append(row)
                bar.set_postfix({name: row[name] for name in row if name.endswith("loss")})
                stale += 1
                if row.get("validation_loss", -math.inf) < best:
                    best = row.get("validation_loss", best)
                    weights, stale = get_weights(self.average), 0
                answers = [callback(dict(row)) for callback in core.callbacks]
                if any(self.ranks.gather(any(answers))):
                    break
        if validation is None:
            self._update_buffers()
            weights = get_weights(self.average)
        return weights, history

    def _check_batch_fits(self) -> None:
        def step(count: int) -> object:
            rows = np.zeros(count, dtype=int)
            return self.core.batch_loss(self.average, self._batch(self.samples, rows))

        # A GPU refuses by itself, and a tiny run would mostly be this check.
        size = min(self.core.batch_size, len(self.samples))
        if self.device.type == "cpu" and size > 4 and size * self.n_steps > _FEW_SAMPLES:
            check_batch(self.core, step, size)

    def _shuffled_batches(self, rng: np.random.Generator) -> Iterator[IntArray]:
        while True:
            # Equal batches leave no small last one to upset batch statistics or contrasts.
            yield from np.array_split(rng.permutation(len(self.samples)), self.steps_per_epoch)

    def _batch(self, samples: Samples, rows: IntArray) -> Mapping[str, Tensor]:
        return {name: to_tensor(array, self.device) for name, array in samples[rows].items()}

    def _train_step(self, rows: IntArray) -> Tensor:
        self.optimizer.param_groups[0]["lr"] = self.core.learning_rate * self._rate_factor()
        # Building a batch may run a network, whose results numpy needs in float32.
        batch = self._batch(self.samples, self.ranks.share(rows))
        # bfloat16 has float32's range, so the loss needs no scaling.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_mixed):
            total, count = self.objective(batch)
        loss = self.ranks.mean_loss(total, count)
        for parameter in self.parameters:
            parameter.grad = None
        torch.autograd.backward(loss)
        if self.core.max_gradient_norm is not None:
            clip_gradients(self.parameters, self.core.max_gradient_norm)
        self.optimizer.step()
        self.step += 1
        self.position = self.step
        if self.core.time_budget is not None:
            elapsed = self.ranks.gather(time.perf_counter() - self.started)[0]
            self.position = max(self.step, self.n_steps * min(elapsed / self.core.time_budget, 1))
        self._update_average()
        if self.first_loss is None:
            self.first_loss = self.ranks.gather(loss.item())[0]
        return loss.detach()

    def _rate_factor(self) -> float:
        if self.core.schedule == "constant":
            return 1.0
        if self.core.schedule == "halving":
            return 0.5 ** max(0, self.step // self.steps_per_epoch - 1)
        warm_up = min(1.0, (self.position + 1) / (_WARM_UP_SHARE * self.n_steps))
        return warm_up * (1 + math.cos(math.pi * self.position / self.n_steps)) / 2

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
    def _validate(self, samples: Samples | None) -> float | None:
        """The validation loss; None without a single observed target, which is no perfect score."""
        if samples is None:
            return None
        self._update_buffers()
        size = min(len(samples), _MOST_VALIDATION_SAMPLES)
        chosen = np.linspace(0, len(samples) - 1, size).round().astype(int)
        cells = sum(array.size for array in samples[chosen[:1]].values())
        at_once = max(1, min(4 * self.core.batch_size, _MOST_VALIDATION_CELLS // cells))
        sums = [
            self.core.batch_loss(self.average, self._batch(samples, rows))
            for rows in np.array_split(chosen, math.ceil(size / at_once))
        ]
        total, count = (float(sum(terms)) for terms in zip(*sums, strict=True))
        return self.ranks.gather(total / count if count else None)[0]

    def _history_row(self, train_loss: float, validation: Samples | None) -> dict[str, float]:
        train_loss = float(np.mean(self.ranks.gather(train_loss)))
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
