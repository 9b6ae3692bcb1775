"""Windowed forecasters whose map is a network."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    Record,
    TrainingWindows,
    WindowForecaster,
    Windows,
    normalize,
    observable_cycles,
    param,
)
from tsext.nn._estimator import NeuralCore
from tsext.nn._trainable import Loss

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext.nn.likelihoods import Likelihood

LikelihoodName = Literal["gaussian", "student_t", "negative_binomial", "quantile"]

_MOST_CHANNELS = 8
_VALIDATIONS_OF_A_CHANNEL = 4


class NeuralWindowForecaster(NeuralCore, WindowForecaster):
    """A windowed forecaster with a network in it: covariates, a validation tail, a likelihood.

    With a likelihood, `_forecast` returns its raw parameters on a further last axis.
    """

    calendar: bool = param(
        True,
        "With a datetime index, give the network the phase in each of hour, day, week and year "
        "that repeats in the training data.",
    )
    likelihood: LikelihoodName | None = param(
        None,
        "The distribution learnt for each step, which gives quantiles and samples and takes the "
        "place of any `loss`. 'negative_binomial' is for counts. None forecasts points alone.",
    )
    n_paths: int = param(
        200, "Sample paths behind the quantiles of steps that follow fed-back ones.", at_least=2
    )

    capabilities: ClassVar[frozenset[str]] = WindowForecaster.capabilities | {
        "past_covariates",
        "future_covariates",
        "validation",
        "probabilistic",
        "short_series",
    }
    probabilistic_params: ClassVar[tuple[str, ...]] = ("likelihood",)

    @property
    def is_probabilistic(self) -> bool:
        return self.likelihood is not None

    @property
    def _family(self) -> "Likelihood":
        from tsext.nn.likelihoods import LIKELIHOODS

        return LIKELIHOODS[str(self.likelihood)]

    @property
    def _is_count(self) -> bool:
        return self.likelihood == "negative_binomial"

    @property
    def _direct_steps(self) -> int:
        """The first steps of a forecast, whose distribution follows from the window alone."""
        return self.chunk_length

    def _cycles(self, records: Sequence[Record]) -> list[str]:
        return observable_cycles(records) if self.calendar else []

    def _held_out(self, record: Record) -> int:
        if len(record) < self.min_train_length:
            return 0
        return self.validation_length(record, self.min_train_length, self.chunk_length)

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if self._is_count:
            for row, channel in np.argwhere((record.values < 0) | (record.values % 1 > 0))[:1]:
                raise ValueError(
                    f"{self.name()} needs counts for the negative binomial, but "
                    f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                    f"{record.moment(row)}. Remove any scaler, or choose another likelihood."
                )

    def _units(self, records: Sequence[Record]) -> FloatArray:
        return np.maximum(super()._units(records), float(self._is_count))

    def _normalize(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        if not self._is_count:
            return super()._normalize(values)
        # A count may move by one, however flat its window; and its level is never negative.
        statistics = np.maximum(self.statistics_, [[0], [1], [1]])
        method = "mean" if self.normalization_ == "trend" else self.normalization_
        return normalize(values, method, statistics)

    def _thinned(self, batch: Mapping[str, "Tensor"]) -> Mapping[str, "Tensor"]:
        """A few of each window's channels, named in ``channels``, if there are many.

        This is for networks that take each channel as a series of its own, whose step would
        otherwise cost as much as a batch that many times as large.
        """
        import torch

        from tsext.nn.layers import pick

        size, _, width = batch["values"].shape
        count = _MOST_CHANNELS
        if not torch.is_grad_enabled():
            # Validation has to see every channel, however few its windows.
            count = max(count, math.ceil(_VALIDATIONS_OF_A_CHANNEL * width / size))
        if width <= count:
            return batch
        first = torch.randint(width, (size,)) if torch.is_grad_enabled() else torch.arange(size)
        channels = (first[:, None] + torch.arange(count) * width // count) % width
        channels = channels.to(batch["values"].device)
        names = batch.keys() - {"past", "future"}
        return {
            **batch,
            **{name: pick(batch[name], channels) for name in names},
            "channels": channels,
        }

    def _likelihood_loss(
        self, raw: "Tensor", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        """The loss of raw parameters for the last steps of the target, and its number of terms."""
        import torch

        target, gain = batch["target"][:, -raw.shape[-3] :], batch["gain"]
        # A constant series has no spread to learn.
        counted = (~target.isnan() & (gain > 0)).expand(raw.shape[:-1])
        level, unit = (batch["level"], batch["unit"]) if self._is_count else (0.0, 1.0)
        parameters = self._family.natural(raw.float(), level, torch.where(gain > 0, gain, 1) * unit)
        losses = self._family.losses(parameters, level + target.nan_to_num() * unit)
        return torch.where(counted, losses, 0).sum(), counted.sum()

    def _natural(self, raw: FloatArray, level: FloatArray, scale: FloatArray) -> FloatArray:
        import torch

        tensors = (torch.tensor(array, dtype=torch.float64) for array in (raw, level, scale))
        return self._family.natural(*tensors).numpy()

    def _parameters(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        """The (batch, step, channel, parameter) distributions of the direct steps."""
        inputs, level, scale = self._normalize(values)
        return self._natural(self._forecast(inputs, past, future), level, scale)

    def _advance(
        self, rows: IntArray, values: FloatArray, past: FloatArray, future: FloatArray
    ) -> FloatArray:
        if self.likelihood is None:
            return super()._advance(rows, values, past, future)
        return self._parameters(values, past, future)[..., 0]

    def _draw(self, parameters: FloatArray, n_samples: int, rngs: Generators) -> FloatArray:
        """(window * path, step, channel) draws, from parameters of each window or of each path."""
        family, shape = self._family, (n_samples, *parameters.shape[1:-1])
        by_window = parameters.reshape(len(rngs), -1, *parameters.shape[1:])
        return np.concatenate(
            [family.draw(one, shape, rng) for one, rng in zip(by_window, rngs, strict=True)]
        )

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        def advance(rows: IntArray, *inputs: FloatArray) -> FloatArray:
            return self._draw(self._parameters(*inputs), n_samples, [rngs[row] for row in rows])

        return self._roll_out(records, origins, horizon, advance, n_samples)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        direct = self._directly(records, origins, horizon, self._family.quantiles, levels)
        if horizon <= self._direct_steps:
            return direct
        later = super()._quantiles(records, origins, horizon, levels)[:, self._direct_steps :]
        return np.concatenate([direct, later], axis=1)

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        direct = self._directly(records, origins, horizon, self._family.variance)
        if horizon <= self._direct_steps:
            return direct
        later = super()._variance(records, origins, horizon)[:, self._direct_steps :]
        return np.concatenate([direct, later], axis=1)

    def _directly(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        statistic: Callable[..., FloatArray],
        *arguments: object,
    ) -> FloatArray:
        """A statistic, in closed form, of the distributions of the direct steps."""
        length = self._read_length
        windows, parts = Windows(records, origins, length, self._direct_steps, self._covariates), []
        for rows in windows.batches(self._family.n_parameters):
            values, past, future = windows.inputs(rows)
            parameters = self._parameters(values, past[:, :length], future)
            parts.append(statistic(parameters[:, :horizon], *arguments))
        return np.concatenate(parts)

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        start = self.weights_ if self.is_pretrained else None
        self.train_network(train, validation if self.validation_size else None, start)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        return self.run_network(values, past, future)


class NeuralForecaster(NeuralWindowForecaster):
    """Base of forecasting networks: implement `build_network`, sized by `self.shape`.

    The network is called with ``values`` (batch, input length, channel), ``past`` (batch, input
    length, n_past) and ``future`` (batch, input + output length, n_future), and returns
    (batch, output length, channel). In training, an ensemble may put an axis of members first.
    For a `likelihood`, the base adds a small network that learns the spread.
    """

    loss: Loss = param("mae", "The training and validation loss.", search=("mae", "mse"))

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import masked_loss

        names = [name for name in ("values", "past", "future", "channels") if name in batch]
        output = network(*(batch[name] for name in names))
        if self.likelihood is not None:
            return self._likelihood_loss(output, batch)
        return masked_loss(output * batch["gain"], batch["target"], self.loss)

    def _assemble(self) -> "nn.Module":
        if self.likelihood is None:
            return self.build_network()
        from tsext.nn.likelihoods import Spread, WithSpread

        return WithSpread(self.build_network(), Spread(self.shape, self._family.n_parameters))
