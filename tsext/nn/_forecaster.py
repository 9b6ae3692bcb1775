"""Windowed forecasters whose map is a network."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    Normalized,
    Record,
    TrainingWindows,
    WindowForecaster,
    WindowInputs,
    observable_cycles,
    param,
)
from tsext.nn._estimator import NeuralCore
from tsext.nn._trainable import Loss

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext.nn.likelihoods import Likelihood

LikelihoodName = Literal["gaussian", "student_t", "negative_binomial", "quantile"]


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
        "place of any `loss`. 'negative_binomial' is for counts. None takes them from past errors.",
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
    def _draws_independent_steps(self) -> bool:
        return self._steps_per_call > 1

    @property
    def likelihood_family(self) -> "Likelihood":
        """The distribution that `likelihood` names, which checks and scales the data."""
        from tsext.nn.likelihoods import LIKELIHOODS, PointForecast

        return PointForecast() if self.likelihood is None else LIKELIHOODS[self.likelihood]

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        self.likelihood_family.check_support(record, self.name())

    def _calendar_cycles(self, records: Sequence[Record]) -> list[str]:
        return observable_cycles(records) if self.calendar else []

    def _validation_lengths(self, records: Sequence[Record]) -> list[int]:
        needed, chunk = self.min_train_length, self.chunk_length
        return [
            self.validation_length(record, needed, chunk) if len(record) >= needed else 0
            for record in records
        ]

    def _error_units(self, records: Sequence[Record]) -> FloatArray:
        return np.maximum(super()._error_units(records), self.likelihood_family.least_scale)

    def _normalize(self, values: FloatArray) -> Normalized:
        return self.likelihood_family.normalize(values, self.normalization_, self.statistics_)

    def _distributions(self, inputs: WindowInputs) -> FloatArray:
        """The (window, step, channel, parameter) distributions of the next steps."""
        values, level, scale = self._normalize(inputs.values)
        raw = self._forecast(values, inputs.past, inputs.future)
        return self.likelihood_family.parameters(raw, level, scale)

    def _next_steps(self, rows: IntArray, inputs: WindowInputs) -> FloatArray:
        if self.likelihood is None:
            return super()._next_steps(rows, inputs)
        return self._distributions(inputs)[..., 0]

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        def advance(rows: IntArray, inputs: WindowInputs) -> FloatArray:
            own = [rngs[row] for row in rows]
            return self.likelihood_family.sample(self._distributions(inputs), n_samples, own)

        return self.roll_out(records, origins, horizon, advance, n_samples)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        exact = self.likelihood_family.quantiles
        return self._statistic(records, origins, horizon, exact, super()._quantiles, levels)

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        exact = self.likelihood_family.variance
        return self._statistic(records, origins, horizon, exact, super()._variance)

    def _statistic(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        exact: Callable[..., FloatArray],
        from_paths: Callable[..., FloatArray],
        *arguments: object,
    ) -> FloatArray:
        """A statistic in closed form for the first steps, and from sample paths for later ones."""
        n_exact = self._steps_per_call
        windows, parts = self.make_windows(records, origins, n_exact), []
        for rows in windows.batches(self.likelihood_family.n_parameters):
            inputs = windows.inputs(rows)
            parameters = self._distributions(inputs._replace(past=inputs.past[:, :-n_exact]))
            parts.append(exact(parameters[:, :horizon], *arguments))
        first = np.concatenate(parts)
        if horizon <= n_exact:
            return first
        later = from_paths(records, origins, horizon, *arguments)[:, n_exact:]
        return np.concatenate([first, later], axis=1)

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
            return self.likelihood_family.batch_loss(output, batch)
        return masked_loss(output * batch["gain"], batch["target"], self.loss)

    def _assemble(self) -> "nn.Module":
        if self.likelihood is None:
            return self.build_network()
        from tsext.nn.likelihoods import Spread, WithSpread

        return WithSpread(
            self.build_network(), Spread(self.shape, self.likelihood_family.n_parameters)
        )
