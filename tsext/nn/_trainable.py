"""What the training loop needs from a core. Importing this does not load torch."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

from numpy.typing import NDArray

from tsext.core import IntArray

if TYPE_CHECKING:
    from torch import Tensor, nn

Callback = Callable[[dict[str, float]], bool | None]
Loss = Literal["mse", "mae", "huber"]
Schedule = Literal["cosine", "constant", "halving"]


class Samples(Protocol):
    """Training data: indexing with sample numbers gathers one batch of named arrays."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: IntArray) -> Mapping[str, NDArray[Any]]: ...


class Optimizer(Protocol):
    """What the loop uses of an optimiser, such as torch's. It sets the first group's ``lr``."""

    param_groups: list[dict[str, Any]]

    def step(self) -> object:
        """Move the parameters along their gradients."""


class Trainable(Protocol):
    """The settings and methods that the loop reads; `NeuralCore` documents them."""

    n_epochs: int | None
    max_steps: int | None
    time_budget: float | None
    batch_size: int
    learning_rate: float
    schedule: Schedule
    max_gradient_norm: float | None
    weight_averaging: float
    patience: int
    callbacks: Sequence[Callback]
    device: str
    distributed: bool
    mixed_precision: bool | None
    verbose: bool | None

    @property
    def starts_as_baseline(self) -> bool: ...

    def name(self) -> str: ...

    def parameter_names(self) -> set[str]: ...

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]: ...

    def build_optimizer(self, parameters: list["nn.Parameter"]) -> Optimizer: ...

    def step_budget(self, samples: Samples) -> int: ...
