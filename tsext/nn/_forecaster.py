"""Windowed forecasters whose map is a network."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import numpy as np

from tsext.core import (
    CovariateWindowForecaster,
    FloatArray,
    Generators,
    IntArray,
    LinearMap,
    Normalized,
    Record,
    TrainingWindows,
    WindowInputs,
    hook,
    observable_cycles,
    param,
)
from tsext.nn._corrections import Corrections, LinearStart, correction_size
from tsext.nn._estimator import NeuralCore
from tsext.nn._trainable import Loss, Samples

if TYPE_CHECKING:
    from torch import Tensor, nn

    from tsext.nn.likelihoods import Likelihood

LikelihoodName = Literal["gaussian", "student_t", "negative_binomial", "quantile"]


def linear_start_param() -> Any:
    """Declare the parameter `linear_start` of a forecasting network."""
    return param(
        True,
        "Fit Linear first, and train the network on what it leaves, which needs far less data and "
        "time; not in the paper. NBEATS, DeepAR and GlobalRNN take only its covariates' effects.",
    )


class NeuralWindowForecaster(NeuralCore, CovariateWindowForecaster):
    """A windowed forecaster with a network in it: covariates, a validation tail, a likelihood.

    With a likelihood, `_forecast` returns its raw parameters on a further last axis.

    Attributes
    ----------
    linear_map_ : dict or None
        The arrays of the linear start.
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
        200,
        "Sample paths behind the quantiles of steps that follow fed-back ones.",
        at_least=2,
        at_most=1_000_000,
    )

    capabilities: ClassVar[frozenset[str]] = CovariateWindowForecaster.capabilities | {
        "sample_weight",
        "validation",
        "probabilistic",
        "short_series",
    }

    #: Whether the network corrects a `LinearMap`. Declare it as a parameter to offer that.
    linear_start = False
    #: Whether the network starts from a naive forecast, and so takes only the map's regression on
    #: the future covariates.
    has_own_baseline: ClassVar[bool] = False
    #: The arrays of that map, if there is one.
    linear_map_ = cast("dict[str, Any] | None", None)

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

    @property
    def starts_as_baseline(self) -> bool:
        return bool(self.linear_map_) and not self.has_own_baseline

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
        return self.likelihood_family.parameters(*self._outputs(inputs))

    def _outputs(self, inputs: WindowInputs) -> Normalized:
        """What `_forecast` gives, with the level and the scale that it is measured in."""
        values, level, scale = self.normalized(inputs.values)
        values, shift, size = self.start_linearly(values, inputs.past, inputs.future)
        level = level + scale * shift[:, -self._steps_per_call :]
        return Normalized(self._forecast(values, inputs.past, inputs.future), level, scale * size)

    def start_linearly(
        self, values: FloatArray, past: FloatArray, future: FloatArray
    ) -> LinearStart:
        """Apply the linear map, if there is one, to the inputs of `_forecast`."""
        ones = np.ones((len(values), 1, values.shape[2]))
        if not self.linear_map_:
            return LinearStart(
                values, np.broadcast_to(0 * ones, (*future.shape[:2], values.shape[2])), ones
            )
        linear = LinearMap(**self.linear_map_)
        if self.has_own_baseline:
            effect = linear.effect_of(future)
            # Padding is the zeros at the start, and stays so.
            effect[:, : values.shape[1]] *= np.logical_or.accumulate(values != 0, axis=1)
            return LinearStart(values - effect[:, : values.shape[1]], effect, ones)
        lag = self.naive_lag_ if self.naive_lag_ > 1 else (self.chunk_length + 1) // 2
        size = correction_size(values, lag, wakes_up=self.wakes_up_)
        return LinearStart(values, linear.predict(values, past, future), size)

    def _next_steps(self, rows: IntArray, inputs: WindowInputs) -> FloatArray:
        if self.likelihood is None:
            output, level, scale = self._outputs(inputs)
            return output * scale + level
        parameters = self._distributions(inputs)
        return (
            self.likelihood_family.mean(parameters) if self.is_intermittent_ else parameters[..., 0]
        )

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
        held_out = validation if self.validation_size else None
        # New data must not move the map under a network that has learnt to correct it.
        if self.linear_start and not self.is_pretrained:
            self._fit_linear_map(train)
        if self.linear_map_:
            corrections = functools.partial(Corrections, start=self.start_linearly)
            self._fit_network(corrections(train), held_out and corrections(held_out))
        else:
            self._fit_network(train, held_out)

    def _fit_linear_map(self, train: TrainingWindows) -> None:
        shape = self.shape
        if not self.has_own_baseline:
            prior = LinearMap.zero(shape, self.n_static).naive(self.naive_lag_)
            self.linear_map_ = vars(prior.fitted(train, is_robust=self.has_naive_units))
        elif n_known := self.future_moments_.shape[1] + len(self.holidays_):
            shape = shape._replace(n_past=0, n_future=n_known)
            self.linear_map_ = vars(LinearMap.zero(shape, 0).fitted(train))

    @hook
    def _fit_network(self, train: Samples, validation: Samples | None) -> None:
        """Train on windows whose targets are what any linear map has left."""
        self.train_network(train, validation, self.weights_ if self.is_pretrained else None)

    def _forecast(self, values: FloatArray, past: FloatArray, future: FloatArray) -> FloatArray:
        return self.run_network(values, past, future)


class NeuralForecaster(NeuralWindowForecaster):
    """Base of forecasting networks: implement `build_network`, sized by `self.shape`.

    The network is called with ``values`` (batch, input length, channel), ``past`` (batch, input
    length, n_past) and ``future`` (batch, input + output length, n_future), and returns
    (batch, output length, channel). In training, an ensemble may put an axis of members first.
    For a `likelihood`, the base adds a small network that learns the spread.
    """

    loss: Loss | None = param(
        None,
        "The training and validation loss. None is the model's own, usually 'mae', but 'mse' for "
        "intermittent series, so that their forecast is a mean.",
        search=(None, "mse"),
    )

    #: What ``loss=None`` means for series that are not intermittent.
    default_loss: ClassVar[Loss] = "mae"

    def batch_loss(
        self, network: "nn.Module", batch: Mapping[str, "Tensor"]
    ) -> tuple["Tensor", "Tensor"]:
        from tsext.nn.losses import forecast_loss

        names = [name for name in ("values", "past", "future", "channels") if name in batch]
        output = network(*(batch[name] for name in names))
        if self.likelihood is not None:
            return self.likelihood_family.batch_loss(output, batch)
        return forecast_loss(output, batch, self.loss or self.default_loss, self.loss or "mse")

    def _assemble(self) -> "nn.Module":
        from tsext.nn.layers import Gated
        from tsext.nn.likelihoods import Spread, WithSpread

        network = self.build_network()
        if self.linear_map_ and not self.has_own_baseline:
            network = Gated(network)
        if self.likelihood is None:
            return network
        return WithSpread(network, Spread(self.shape, self.likelihood_family.n_parameters))
