"""What every network's core shares, whatever its task: training settings and saved weights."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from tsext.core import Core, FloatArray, RandomState, Record, draw_seed, param
from tsext.nn._trainable import Callback, Optimizer, Samples, Schedule

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext.nn._torch import Weights

T = TypeVar("T")


class NeuralCore(Core):
    """Base of networks: implement `build_network` and `batch_loss`, and call `train_network`.

    Attributes
    ----------
    weights_ : dict of ndarray
        The network's weights.
    history_ : list of dict
        The step, learning rate and losses at each validation.
    """

    n_epochs: int | None = param(None, "The most passes over the training data.", at_least=1)
    max_steps: int | None = param(
        None,
        "The most optimiser steps. If neither this nor `n_epochs` is set, the model's own budget "
        "of steps applies, whatever the size of the data.",
        at_least=1,
    )
    time_budget: float | None = param(
        None,
        "The most seconds of training; the learning rate's schedule is shortened to fit. Results "
        "then depend on the machine.",
        above=0,
    )
    batch_size: int = param(32, "Samples in a training step.", at_least=1)
    learning_rate: float = param(
        1e-3, "AdamW's highest learning rate.", above=0, search=(3e-4, 1e-3, 3e-3)
    )
    schedule: Schedule = param(
        "cosine",
        "How the rate falls: along a cosine to zero after a short warm-up, not at all, or by "
        "half in every epoch after the second.",
    )
    weight_decay: float = param(0.0, "AdamW's decoupled weight decay.", at_least=0)
    max_gradient_norm: float | None = param(1.0, "Gradients are clipped to this norm.", above=0)
    weight_averaging: float = param(
        0.99,
        "Decay of the moving average of the weights that is validated and kept; 0 turns it off, "
        "and 1 weighs all steps equally.",
        at_least=0,
        at_most=1,
    )
    validation_size: int | float = param(
        0.1,
        "The data held out for early stopping, from the end of each series: a share if below 1, "
        "else a number of steps. 0 turns early stopping off.",
        at_least=0,
    )
    patience: int = param(4, "Stop after this many validations without a new best.", at_least=1)
    callbacks: Sequence[Callback] = param(
        (),
        "Functions called with each new row of `history_`. One that returns True stops training.",
    )
    device: str = param(
        "auto", "A torch device; 'auto' takes CUDA if there is one, else the CPU, also on a Mac."
    )
    distributed: bool = param(
        True, "Under torchrun, share each batch among the ranks. False trains a model on each."
    )
    mixed_precision: bool | None = param(
        None,
        "Train in bfloat16 where the hardware has it. None does so on CUDA only. Weights and "
        "predictions are always float32.",
    )
    random_state: RandomState = param(None, "Seed of weights, batches and dropout.", at_least=0)
    verbose: bool | None = param(
        None, "Show a progress bar. None shows it on a terminal or in a notebook."
    )

    requires: ClassVar[Mapping[str, str]] = {"torch": "torch"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.validation_size >= 1 and self.validation_size % 1:
            raise ValueError(
                f"The parameter 'validation_size' of {self.name()} must be a share below 1 or a "
                f"whole number. Got {self.validation_size!r}."
            )

    @property
    def starts_as_baseline(self) -> bool:
        """Whether the untrained network is a sound model, which training has to beat."""
        return False

    def build_network(self) -> "nn.Module":
        """Create the untrained network. Import torch here, so that registering stays cheap."""
        raise NotImplementedError(f"{type(self).__name__} must implement build_network.")

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        """The loss summed over a batch, and the number of terms in that sum."""
        raise NotImplementedError(f"{type(self).__name__} must implement batch_loss.")

    def build_optimizer(self, parameters: list["nn.Parameter"]) -> Optimizer:
        """Create the optimiser; the loop sets its learning rate at each step."""
        from tsext.nn._adamw import AdamW

        return AdamW(parameters, self.learning_rate, self.weight_decay)

    def step_budget(self, samples: Samples) -> int:
        """Optimiser steps when the user sets no limit."""
        return 1000

    def _assemble(self) -> "nn.Module":
        """All that is trained: the network, and whatever the task's base puts around it."""
        return self.build_network()

    def validation_length(self, record: Record, sample_length: int, shortest: int) -> int:
        """Steps to hold out: at least `shortest`, leaving a training sample; else none."""
        if not self.validation_size:
            return 0
        spare = len(record) - sample_length
        if self.validation_size < 1:
            tail = max(math.ceil(self.validation_size * len(record)), shortest)
            # A short series gains more from training on all of it than from early stopping.
            return tail if tail <= spare * max(0.5, self.validation_size) else 0
        if not shortest <= self.validation_size <= spare:
            raise ValueError(
                f"{self.name()} got validation_size={self.validation_size}, but it must be at "
                f"least {shortest} steps, and {record.label} has "
                f"{spare} to spare. Change it, or set it to 0 to train without early stopping."
            )
        return int(self.validation_size)

    def train_network(
        self, samples: Samples, validation: Samples | None, start: "Weights | None" = None
    ) -> None:
        """Set `weights_` and `history_`, by training from random weights or from `start`."""
        from tsext.nn._training import train

        seed = draw_seed(self.random_state)
        self.weights_, self.history_ = train(self, self._assemble, samples, validation, start, seed)
        vars(self).pop("trained_network", None)

    def first_rank_value(self, value: T) -> T:
        """Under torchrun, the first rank's value: for what depends on chance or the clock."""
        from tsext.nn._ranks import Ranks

        return Ranks(is_wanted=self.distributed).gather(value)[0]

    def run_network(self, *inputs: FloatArray, function: Any = None) -> FloatArray:
        """Apply the trained network, or a `function` of it, to arrays of any number of samples."""
        from tsext.nn._torch import run_in_batches

        size = max(4 * self.batch_size, 128)
        return run_in_batches(self.trained_network, function or self.trained_network, inputs, size)

    @functools.cached_property
    def trained_network(self) -> "nn.Module":
        """The network with its fitted `weights_`, ready to predict."""
        from tsext.nn._torch import load_network

        return load_network(self._assemble, self.weights_, self.device)
