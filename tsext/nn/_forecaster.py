"""Windowed forecasters whose map is a network."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from tsext.core import (
    FloatArray,
    Record,
    TrainingWindows,
    WindowForecaster,
    observable_cycles,
    param,
)
from tsext.nn._estimator import Loss, NeuralCore

if TYPE_CHECKING:
    from torch import Tensor, nn


class NeuralWindowForecaster(NeuralCore, WindowForecaster):
    """A windowed forecaster with a network in it: covariates, calendar and a validation tail."""

    calendar: bool = param(
        True,
        "With a datetime index, give the network the phase in each of hour, day, week and year "
        "that repeats in the training data.",
    )

    capabilities: ClassVar[frozenset[str]] = WindowForecaster.capabilities | {
        "past_covariates",
        "future_covariates",
        "validation",
    }

    def _cycles(self, records: Sequence[Record]) -> list[str]:
        return observable_cycles(records) if self.calendar else []

    def _held_out(self, record: Record) -> int:
        return self._validation_tail(record, self.min_train_length, self.chunk_length)


class NeuralForecaster(NeuralWindowForecaster):
    """Base of forecasting networks: implement `build_network`, sized by `self.shape`.

    The network is called with ``values`` (batch, input length, channel), ``past`` (batch, input
    length, n_past) and ``future`` (batch, input + output length, n_future), and returns
    (batch, output length, channel).
    """

    loss: Loss = param("mae", "The training and validation loss.", search=("mae", "mse"))

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import masked_loss

        output = network(batch["values"], batch["past"], batch["future"])
        return masked_loss(output * batch["gain"], batch["target"], self.loss)

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        self._train(train, validation if self.validation_size else None)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        return self._run(values, past, future)
