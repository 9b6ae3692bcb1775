"""Classifiers and regressors whose map is a network."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    FloatArray,
    IntArray,
    Supervised,
    divide,
    draw_by_weight,
    draw_seed,
    moments,
    param,
)
from tsext.nn._estimator import NeuralCore
from tsext.nn._trainable import Samples

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclasses.dataclass
class _Labelled:
    values: FloatArray
    targets: NDArray[Any]

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: IntArray) -> dict[str, NDArray[Any]]:
        return {"values": self.values[rows], "target": self.targets[rows]}


class NeuralSupervised(NeuralCore, Supervised):
    """Base of networks that classify or regress: implement `build_network`.

    The network maps (batch, `length_`, `n_channels`) standardised values to (batch, `n_outputs`).
    Series of other lengths are resampled, so it never sees padding.

    Attributes
    ----------
    length_ : int
        The length that series are resampled to.
    target_moments_ : ndarray
        The mean and deviation of a regressor's targets.
    """

    batch_size: int = 16
    learning_rate: float = 3e-3
    validation_size: int | float = param(
        0,
        "The series held out for early stopping, evenly over the targets: a share if below 1, "
        "else a number. 0 trains on all.",
        at_least=0,
    )
    n_estimators: int = param(
        1, "Networks trained from different seeds and averaged.", at_least=1, at_most=1000
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"sample_weight"})
    #: Without a limit from the user: this many epochs, within these numbers of steps.
    default_epochs: ClassVar[int] = 60
    step_range: ClassVar[tuple[int, int]] = (300, 1500)

    @property
    def n_channels(self) -> int:
        """The number of channels in the training data."""
        return int(self.moments_.shape[1])

    @property
    def n_outputs(self) -> int:
        """The number of classes, or 1 in regression."""
        return self.n_classes_ or 1

    def step_budget(self, samples: Samples) -> int:
        steps = self.default_epochs * math.ceil(len(samples) / self.batch_size)
        return int(np.clip(steps, *self.step_range))

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import class_loss, masked_loss

        output = network(batch["values"])
        if self.n_classes_:
            return class_loss(output, batch["target"])
        return masked_loss(output[:, 0], batch["target"], "mse")

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from tsext.nn._training import train

        self.length_ = max(cases.usual_length, 2)
        if not self.n_classes_:
            self.target_moments_ = moments(targets[:, None])[:, 0]
            targets = divide(targets - self.target_moments_[0], self.target_moments_[1:])
        values = self._inputs(cases)
        rng = np.random.default_rng(self.first_rank_value(draw_seed(self.random_state)))
        held = self._held_out(targets, rng)

        def drawn(is_taken: NDArray[np.bool_]) -> _Labelled:
            rows = np.flatnonzero(is_taken)
            if cases.weights is not None:
                rows = rows[draw_by_weight(cases.weights[rows], targets[rows], rng)]
            return _Labelled(values[rows], targets[rows])

        validation = drawn(held) if held.any() else None
        self.weights_, self.history_ = {}, []
        started = time.perf_counter()
        for member, seed in enumerate(rng.integers(2**31, size=self.n_estimators).tolist()):
            weights, history = train(self, self.build_network, drawn(~held), validation, None, seed)
            self.weights_ |= {f"{member}.{name}": weight for name, weight in weights.items()}
            self.history_ += [{"member": member, **row} for row in history]
            # A time budget buys fewer whole networks, not many half-trained ones.
            with_next = (time.perf_counter() - started) * (member + 2) / (member + 1)
            if self.first_rank_value(with_next > (self.time_budget or math.inf)):
                break

    def _predict(self, cases: Cases) -> FloatArray:
        from scipy.special import softmax

        outputs = self.run_members(lambda member: member, cases).astype(float)
        if self.n_classes_:
            return np.asarray(softmax(outputs, axis=2).mean(axis=0))
        mean, deviation = self.target_moments_
        return np.asarray(outputs.mean(axis=0)[:, 0] * deviation + mean)

    def run_members(self, method: Callable[[Any], Any], cases: Cases) -> FloatArray:
        """Stack what some method of each network gives for the cases."""
        values = self._inputs(cases)
        members = self.trained_network.children()
        return np.stack([self.run_network(values, function=method(member)) for member in members])

    @functools.cached_property
    def trained_network(self) -> "nn.Module":
        from torch import nn

        from tsext.nn._torch import load_network

        def build() -> nn.Module:
            members = {name.partition(".")[0] for name in self.weights_}
            return nn.ModuleList(self.build_network() for _ in members)

        return load_network(build, self.weights_, self.device)

    def _inputs(self, cases: Cases) -> FloatArray:
        return self.standardized(cases).resampled(self.length_).astype(np.float32)

    def _held_out(self, targets: NDArray[Any], rng: np.random.Generator) -> NDArray[np.bool_]:
        size, held = self.validation_size, np.zeros(len(targets), dtype=bool)
        count = math.ceil(size * len(targets)) if size < 1 else int(size)
        if count > len(targets) / 2:
            raise ValueError(
                f"{self.name()} can hold out at most half of its {len(targets)} series, but "
                f"validation_size={size} asks for {count}. Lower it."
            )
        # Even picks from the sorted targets stratify classes and values alike.
        order = np.lexsort([rng.random(len(targets)), targets])
        held[order[((np.arange(count) + 0.5) * len(targets) / max(count, 1)).astype(int)]] = True
        return held
