"""Forecasters in Darts."""

import dataclasses
import functools
import inspect
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from darts import TimeSeries
from darts.utils.likelihood_models.base import Likelihood
from darts.utils.ts_utils import series2seq

from tsext.adapters import plain
from tsext.adapters.classes import Adapter, make_class, unchanged_on_failure
from tsext.adapters.dataset import Dataset
from tsext.adapters.forecast import Ask, core_methods
from tsext.core import (
    ChunkForecaster,
    Core,
    FloatArray,
    Forecaster,
    IntArray,
    Origins,
    Parameter,
    Record,
    check_horizon,
)
from tsext.darts import _backtest, _series
from tsext.darts._inputs import Inputs
from tsext.darts._likelihoods import likelihood_of, likelihood_parameters
from tsext.darts._private import Covariates, GlobalModel, forecast_series, time_axis, with_values

OneOrMany: TypeAlias = TimeSeries | Sequence[TimeSeries]

_CATEGORICAL = Parameter(
    "categorical_covariates",
    Sequence[str] | None,
    None,
    "The components of the covariates whose numbers stand for categories.",
)
_SHIFT = Parameter(
    "output_chunk_shift",
    int,
    0,
    "Steps between the end of a series and its forecast. It needs an `output_chunk_length`.",
)


class ModelAdapter(Adapter, GlobalModel):
    """Runs a forecasting core as a Darts global model."""

    _host: ClassVar[str] = "darts"
    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter(
            "add_encoders",
            dict[str, Any] | None,
            None,
            "Covariates for Darts to generate from the time index, as in its own models.",
        ),
    )
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> model = {call}
        >>> len(model.fit(sine_timeseries(length=100)).predict(3))
        3
    """

    _is_trained = GlobalModel._is_trained
    _inputs: Inputs
    #: The time axes that the encoders were fitted on, of the targets and of both covariates.
    _encoded_times: list[list[plain.Plain]] | None = None
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_inputs", "_encoded_times", "_widths"})
    #: How many targets and future covariates a backtest has.
    _widths: Sequence[int] = (1, 0)

    @classmethod
    def _host_parameters_for(cls, core: type[Core]) -> Sequence[Parameter]:
        has_chunks = issubclass(core, ChunkForecaster)
        has_covariates = core.capabilities & {"past_covariates", "future_covariates"}
        return [
            *cls._host_parameters,
            *[_CATEGORICAL] * bool(has_covariates),
            *[_SHIFT] * has_chunks,
        ]

    def _new_core(self, **overrides: Any) -> Any:
        shift, length = self.output_chunk_shift, vars(self).get("output_chunk_length") or 0
        if not isinstance(shift, int | np.integer) or shift < 0 or (shift and not length):
            raise ValueError(
                f"The parameter 'output_chunk_shift' of {type(self).__name__} must be a whole "
                f"number of at least 0, and needs an output_chunk_length. Got {shift!r}."
            )
        core = super()._new_core(**overrides)
        # The core forecasts the steps in between too, and they are dropped.
        return dataclasses.replace(core, output_chunk_length=length + shift) if shift else core

    def _init_host(self) -> None:
        self._core = self._new_core()
        GlobalModel.__init__(self, self.add_encoders)

    def fit(
        self,
        series: OneOrMany,
        past_covariates: OneOrMany | None = None,
        future_covariates: OneOrMany | None = None,
        val_series: OneOrMany | None = None,
        val_past_covariates: OneOrMany | None = None,
        val_future_covariates: OneOrMany | None = None,
        verbose: bool | None = None,
        sample_weight: OneOrMany | str | None = None,
    ) -> Self:
        """Train a new model on one or several series.

        Parameters
        ----------
        series : TimeSeries or sequence of TimeSeries
            The targets.
        past_covariates, future_covariates : TimeSeries or sequence of TimeSeries, optional
            One for each target, covering its time span.
        val_series, val_past_covariates, val_future_covariates : optional
            Data to stop training on, in place of a tail of `series`.
        verbose : bool, optional
            Overrides the parameter of that name.
        sample_weight : TimeSeries, sequence of TimeSeries, "linear" or "exponential", optional
            Each step's weight in training, for a model that `supports_sample_weight`.
        """
        has_verbose = verbose is not None and "verbose" in self._core_params()
        data = series, past_covariates, future_covariates
        held = val_series, val_past_covariates, val_future_covariates
        with unchanged_on_failure(self):
            self._core = self._new_core(**({"verbose": verbose} if has_verbose else {}))
            self.encoders, self._encoded_times = self.initialize_encoders(), None
            self._train(data, held, sample_weight)
        return self

    def _train(
        self,
        given: Sequence[Any],
        held: Sequence[Any],
        sample_weight: OneOrMany | str | None,
        pretrained: dict[str, Any] | None = None,
    ) -> None:
        """Fit the new core to targets and their covariates, and validate it on the `held` ones."""
        self._forget_training()
        data = self._as_lists(*given)
        if sample_weight is not None and not self.supports_sample_weight:
            raise ValueError(f"{type(self).__name__} can't use sample_weight. Leave it out.")
        if self.encoders.encoding_available:
            if not pretrained:
                self._encoded_times = [[_axis_of(one) for one in part or ()] for part in data]
            data = (data[0], *self.generate_fit_encodings(*data))
        if pretrained:
            history = self._inputs.history(self._core, data[0], "series")
        else:
            categorical = vars(self).get("categorical_covariates")
            self._inputs, history = Inputs.of(self._core, categorical, *data)
        targets, past, future = data
        training = self._inputs.dataset(
            self._core, history, targets, past, future, weights=sample_weight
        )

        validation: Sequence[Record] = ()
        if held[0] is not None and "validation" not in self._core.capabilities:
            warnings.warn(f"{type(self).__name__} has no use for val_series.", stacklevel=3)
        elif held[0] is not None:
            targets, past, future = self._encode_validation(*data, *self._as_lists(*held))
            validation = self._training_records(self._dataset(targets, past, future, "val_series"))
        self._core.fit(self._training_records(training), validation, pretrained)
        # Darts remembers a lone series, with its covariates, for `predict`.
        super().fit(*(part[0] if part and len(part) == 1 else part for part in data))

    def predict(
        self,
        n: int,
        series: OneOrMany | None = None,
        past_covariates: OneOrMany | None = None,
        future_covariates: OneOrMany | None = None,
        num_samples: int = 1,
        verbose: bool | None = None,
        predict_likelihood_parameters: bool = False,
        show_warnings: bool = True,
        random_state: int | None = None,
    ) -> Any:
        """Forecast `n` steps after the end of each series, by default the one trained on.

        `num_samples=1` gives the point forecast, and more give that many sample paths.
        `predict_likelihood_parameters` gives a component for each parameter of `likelihood`.
        """
        ask = self._asking(num_samples, random_state, predict_likelihood_parameters)
        checks = num_samples, verbose, predict_likelihood_parameters, show_warnings
        return self._continue(ask, n, series, past_covariates, future_covariates, *checks)

    def _continue(
        self,
        ask: Ask,
        n: int,
        series: OneOrMany | None,
        past_covariates: OneOrMany | None,
        future_covariates: OneOrMany | None,
        *checks: Any,
    ) -> Any:
        if not isinstance(n, int | np.integer) or n < 1:
            raise ValueError(f"n must be a whole number of at least 1. Got {n!r}.")
        check_horizon(self._core.name(), n)
        series = self.training_series if series is None else series
        if series is None:
            raise ValueError(
                f"{type(self).__name__} has no series to continue. Call fit first; after a fit "
                "on several series, pass series to predict."
            )
        targets = series2seq(series)
        stored = self.past_covariate_series, self.future_covariate_series
        covariates = [
            [kept] * len(targets) if given is None and kept is not None else given
            for given, kept in zip((past_covariates, future_covariates), stored, strict=True)
        ]
        targets, past, future = self._as_lists(targets, *covariates)
        if self.encoders.encoding_available:
            steps = self.output_chunk_shift + self._whole_chunks(n)
            past, future = self.generate_fit_predict_encodings(steps, targets, past, future)
        super().predict(n, targets, past, future, *checks)
        origins = Origins(np.array([*map(len, targets)]), np.arange(len(targets) + 1))
        forecasts = [only for (only,) in self._forecast(ask, targets, past, future, origins, n)]
        return forecasts[0] if isinstance(series, TimeSeries) else forecasts

    @functools.wraps(GlobalModel.historical_forecasts)
    def historical_forecasts(self, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(super().historical_forecasts).bind(*args, **kwargs)
        call.apply_defaults()
        model, series = self, call.arguments["series"]
        if call.arguments["retrain"] and isinstance(series, TimeSeries | Sequence):
            model = _backtest.sized_for(self, series, call.arguments["future_covariates"])
        run = super(ModelAdapter, model).historical_forecasts
        if call.arguments["data_transformers"]:
            return _backtest.with_transformers(model, run, call.arguments)
        return run(*args, **kwargs)

    def untrained_model(self) -> Self:
        """A new model with the same parameters."""
        model: Self = super().untrained_model()
        model._widths = self._widths
        return model

    @property
    def output_chunk_length(self) -> int:
        """The number of steps forecast at once."""
        return int(self._core.chunk_length - self.output_chunk_shift)

    @property
    def supports_multivariate(self) -> bool:
        return True

    @property
    def supports_past_covariates(self) -> bool:
        return "past_covariates" in self._core.capabilities

    @property
    def supports_future_covariates(self) -> bool:
        return "future_covariates" in self._core.capabilities

    @property
    def supports_static_covariates(self) -> bool:
        return "static_covariates" in self._core.capabilities

    @property
    def considers_static_covariates(self) -> bool:
        return bool(self._core.uses_static_covariates)

    @property
    def supports_probabilistic_prediction(self) -> bool:
        return bool(self._core.has_distribution)

    @property
    def likelihood(self) -> Likelihood | None:
        """The family of the model's own distribution, if it has one."""
        return likelihood_of(self._core)

    @property
    def fitted_values(self) -> FloatArray | None:
        """The (time, component) one-step forecasts of a lone training series.

        They are NaN where too little comes before a step.
        """
        if (series := self.training_series) is None or self.output_chunk_shift:
            return None
        stored = self.past_covariate_series, self.future_covariate_series
        past, future = (None if one is None else [one] for one in stored)
        (record,) = self._dataset([series], past, future).targets_panel()
        first = self._core.min_history(record)
        first = first and max(first, record.first_observed().max() + 1)
        values = np.full((len(series), series.width), np.nan)
        if len(rows := np.arange(first, len(series))):
            (forecasts,) = self._forecast(self._core.predict, [series], past, future, [rows], 1, 1)
            values[rows] = forecasts.values(copy=False)
        return values

    @property
    def supports_sample_weight(self) -> bool:
        return "sample_weight" in self._core.capabilities

    @property
    def min_train_samples(self) -> int:
        core = self._core
        needed = core.min_train_length_for(*self._widths)
        return max(1, needed - core.context_length - core.chunk_length + 1)

    @property
    def extreme_lags(self) -> tuple[int | None, ...]:
        first, last = -self._core.context_length, self._core.chunk_length - 1
        past = (first, -1) if self.supports_past_covariates else (None, None)
        future = (first, last) if self.supports_future_covariates else (None, None)
        return first, last, *past, *future, self.output_chunk_shift

    def _saved(self) -> dict[str, Any]:
        saved = {"arguments": self._own_arguments()}
        if not self._is_trained():
            return saved
        series = self.training_series, self.past_covariate_series, self.future_covariate_series
        if self._encoded_times is None and self.encoders.encoding_available:
            saved["encoders"] = self.encoders
        return (
            saved
            | self._inputs.saved()
            | {
                "series": [*map(plain.from_series, series)],
                "is_panel": self._expects_covariates,
                "static_covariates": plain.from_frame(self.static_covariates),
                "uses_static_covariates": self.uses_static_covariates,
                "encoded_times": self._encoded_times,
            }
        )

    def _restore(self, saved: dict[str, Any]) -> None:
        self._set_own_arguments(saved.get("arguments"))
        if "components" not in saved:
            self._core = self._new_core()
            return
        self._inputs, self._encoded_times = Inputs.restored(saved), saved["encoded_times"]
        if self._encoded_times:
            # Encoders learn from the times alone, and with the lengths of an unfitted core.
            core, self._core = self._core, self._new_core()
            self.encoders, self._core = self.initialize_encoders(), core
            parts = ([*map(_blank_series, part)] or None for part in self._encoded_times)
            self.generate_fit_encodings(*parts)
        self.encoders = saved.get("encoders", self.encoders)
        self.static_covariates = plain.to_frame(saved["static_covariates"])
        self._remember_training(saved, [*map(_series.restored, saved["series"])])

    def _as_lists(self, *parts: Any) -> tuple[Any, ...]:
        """Targets, past and future covariates as lists of one length."""
        targets, *covariates = lists = tuple(map(series2seq, parts))
        if not targets or not all(isinstance(one, TimeSeries) for one in targets):
            raise ValueError(f"{type(self).__name__} needs a TimeSeries, or a list of them.")
        for kind, given in zip(("past_covariates", "future_covariates"), covariates, strict=True):
            if given is not None and kind not in self._core.capabilities:
                raise ValueError(f"{type(self).__name__} can't use {kind}. Leave them out.")
            if given is not None and len(given) != len(targets):
                raise ValueError(
                    f"There are {len(given)} {kind} for {len(targets)} series. Pass one for each."
                )
        return lists

    def _dataset(
        self,
        series: Sequence[TimeSeries],
        past: Covariates,
        future: Covariates,
        role: str = "series",
    ) -> Dataset:
        history = self._inputs.history(self._core, series, role)
        numbers = self._inputs.numbers(self._core, series)
        return self._inputs.dataset(
            self._core, history, series, past, future, role=role, numbers=numbers
        )

    def _training_records(self, data: Dataset) -> Sequence[Record]:
        return data.training_panel(self._core)

    def _forecast_records(
        self, data: Dataset, origins: Origins, horizon: int, for_distribution: bool
    ) -> tuple[Sequence[Record], Origins]:
        series, steps = np.arange(len(origins)), np.arange(1, horizon + 1)[None]
        # A curve checks that it is given its own series, by the steps that it was fitted on.
        reach = {
            "for_distribution": for_distribution,
            "is_whole": "curve" in self._core.capabilities,
        }
        return data.forecast_panel(self._core, series, origins, steps, {}, **reach)

    def _forecast(
        self,
        ask: Ask,
        series: Sequence[TimeSeries],
        past: Covariates,
        future: Covariates,
        origins: Sequence[IntArray],
        horizon: int,
        last_points_stride: int | None = None,
    ) -> list[Any]:
        """For each series, a forecast from each origin, or one series of their last points."""
        data, rows = self._dataset(series, past, future), Origins.of(origins)
        ticks = Origins(rows.rows + data.history.values.starts[rows.series], rows.bounds)
        shift, for_distribution = self.output_chunk_shift, ask != self._core.predict
        records = self._forecast_records(data, ticks, shift + horizon, for_distribution)
        values, firsts = ask(*records, shift + horizon)[:, shift:], ticks.rows + shift
        are_parameters = getattr(ask, "func", None) is likelihood_parameters
        likelihood = self.likelihood if are_parameters else None
        values, grids = values.reshape(*values.shape[:3], -1), data.history.grids
        if not last_points_stride:
            indexes = _series.time_indexes(grids, rows.series, firsts, horizon)
        results = []
        for number, one in enumerate(series):
            first, stop = rows.bounds[number : number + 2].tolist()
            order = _series.component_order(one, self._inputs.components[0], "the series")
            part = values[first:stop] if order is None else values[first:stop, :, np.argsort(order)]
            part = part.astype(one.dtype, copy=False)
            if likelihood:
                one, part = _of_parameters(one, likelihood), part.reshape(*part.shape[:2], -1, 1)
            if last_points_stride:
                last = firsts[first, None] + horizon - 1
                count = (len(part) - 1) * last_points_stride + 1
                (times,) = _series.time_indexes(grids, np.array([number]), last, count)
                times = times[::last_points_stride].rename(time_axis(one).name)
                results.append(forecast_series(part[:, -1], one, time_index=times))
            else:
                results.append(
                    [
                        with_values(one, *pair)
                        for pair in zip(part, indexes[first:stop], strict=True)
                    ]
                )
        return results


def _of_parameters(series: TimeSeries, likelihood: Likelihood) -> TimeSeries:
    """A series to copy, with a component for each parameter of each of these components."""
    names = likelihood.component_names(series)
    zeros = np.zeros((1, len(names)), dtype=series.dtype)
    return forecast_series(zeros, series, names, with_static_covs=False, with_hierarchy=False)


def _axis_of(series: TimeSeries) -> plain.Plain:
    return {"times": plain.from_index(time_axis(series)), "components": series.components.tolist()}


def _blank_series(axis: plain.Plain) -> TimeSeries:
    times, components = plain.to_index(axis["times"]), axis["components"]
    return TimeSeries(times, np.zeros((len(times), len(components))), components=components)


def predict_components(
    self: ModelAdapter,
    n: int,
    series: OneOrMany | None = None,
    past_covariates: OneOrMany | None = None,
    future_covariates: OneOrMany | None = None,
) -> dict[str, Any]:
    """The parts that add up to `predict`'s forecast, by name."""

    def part(number: int) -> Ask:
        return lambda *arguments: self._core.components(*arguments)[..., number]

    return {
        name: self._continue(part(number), n, series, past_covariates, future_covariates)
        for number, name in enumerate(self._core.component_names)
    }


def fine_tune(
    self: ModelAdapter,
    series: OneOrMany,
    past_covariates: OneOrMany | None = None,
    future_covariates: OneOrMany | None = None,
    val_series: OneOrMany | None = None,
    val_past_covariates: OneOrMany | None = None,
    val_future_covariates: OneOrMany | None = None,
    sample_weight: OneOrMany | str | None = None,
    **settings: Any,
) -> Any:
    """Go on training the fitted model on these series, in place, and return it.

    The arguments are those of `fit`. The window's lengths, the scaling and the encoders stay as
    they are. `settings` replace parameters for this call, such as `max_steps` or `learning_rate`.
    """
    self._require_fit()
    data = series, past_covariates, future_covariates
    held = val_series, val_past_covariates, val_future_covariates
    with unchanged_on_failure(self):
        state, self._core = self._core.fitted_state(), self._new_core(**settings)
        self._train(data, held, sample_weight, state)
        # Forecasts must rest on the model's own parameters, which are what is saved.
        self._core = self._core.from_state(self._core_params(), self._core.fitted_state())
    return self


def adapt(core: type[Forecaster]) -> type[Any]:
    """Make the core's Darts model."""
    methods = core_methods(core, predict_components)
    if "pretrain" in core.capabilities:
        methods["fine_tune"] = fine_tune
    return make_class(ModelAdapter, core, **methods)
