"""Forecasters in Darts."""

import functools
import inspect
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from darts import TimeSeries
from darts.utils.ts_utils import series2seq

from tsext.adapters import timeline
from tsext.adapters.classes import Adapter, make_class, unchanged_on_failure
from tsext.adapters.forecast import Ask, core_methods
from tsext.core import Forecaster, IntArray, Parameter, Record
from tsext.darts import _backtest, _series
from tsext.darts._private import Covariates, GlobalModel, forecast_series, time_axis

OneOrMany: TypeAlias = TimeSeries | Sequence[TimeSeries]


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
    #: The names in training of the targets, and of the past and the future covariates.
    _components: list[list[str]]
    #: How many targets and future covariates a backtest has.
    _widths: Sequence[int] = (1, 0)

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
        """
        with unchanged_on_failure(self):
            has_verbose = verbose is not None and "verbose" in self._core_params()
            self._core = self._new_core(**({"verbose": verbose} if has_verbose else {}))
            self._forget_training()
            data = self._as_lists(series, past_covariates, future_covariates)
            if "local" in self._core.capabilities and len(data[0]) > 1:
                raise ValueError(
                    f"{type(self).__name__} fits one series, but got {len(data[0])}. Fit a model "
                    "to each, or pass them as a panel to its twin in tsext.sktime."
                )
            self.encoders = self.initialize_encoders()
            if self.encoders.encoding_available:
                data = (data[0], *self.generate_fit_encodings(*data))
            self._components = [part[0].components.tolist() if part else [] for part in data]
            self._start = min(one.start_time() for one in data[0])

            validation: list[Record] = []
            if val_series is not None and "validation" not in self._core.capabilities:
                warnings.warn(f"{type(self).__name__} has no use for val_series.", stacklevel=2)
            elif val_series is not None:
                held = self._as_lists(val_series, val_past_covariates, val_future_covariates)
                validation = self._records(
                    *self._encode_validation(*data, *held), kind="val_series"
                )
            self._core.fit(self._records(*data), validation)
            # Darts remembers a lone series, with its covariates, for `predict`.
            super().fit(*(part[0] if part and len(part) == 1 else part for part in data))
        return self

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
        """
        ask = self._asking(num_samples, random_state)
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
            steps = self._whole_chunks(n)
            past, future = self.generate_fit_predict_encodings(steps, targets, past, future)
        super().predict(n, targets, past, future, *checks)
        origins = [np.array([len(one)]) for one in targets]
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
        return int(self._core.chunk_length)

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
        return bool(self._core.is_probabilistic)

    @property
    def supports_sample_weight(self) -> bool:
        return False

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
        return first, last, *past, *future, 0

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self._is_trained():
            self._drop_saved_callbacks(state["host"])
        return state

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

    def _records(
        self,
        series: Sequence[TimeSeries],
        past: Covariates,
        future: Covariates,
        *,
        kind: str = "series",
        origins: Sequence[IntArray] | None = None,
        horizon: int = 0,
    ) -> list[Record]:
        """Records to train on or, given `origins`, to forecast `horizon` steps from."""
        columns, *covariate_columns = self._components
        names = dict(zip(("past", "future"), covariate_columns, strict=True))
        chunk, records = self._core.chunk_length, []
        for number, one in enumerate(series):
            label = _series.label(number, len(series), kind)
            axis, first, ends = time_axis(one), 0, (len(one) - chunk, len(one))
            if origins is not None:
                last = int(origins[number].max())
                axis = timeline.extend(axis, last + horizon + chunk)
                first = max(int(origins[number].min()) - self._core.context_length, 0)
                ends = last + max(horizon - chunk, 0), last + horizon
            aligned: dict[str, Any] = {"covariate_columns": names}
            for (name, known), given, end in zip(names.items(), (past, future), ends, strict=True):
                if given is not None and not known:
                    raise ValueError(
                        f"{type(self).__name__} was fitted without {name}_covariates, so it can't "
                        "use them now. Pass them to fit as well."
                    )
                if given is not None:
                    what = f"{name}_covariates of {label}"
                    values = _series.floats(given[number], known, f"the {what}")
                    aligned[name] = timeline.align_covariates(
                        time_axis(given[number]), values, axis, np.arange(first, end), what
                    )
            is_alike = timeline.is_comparable(self._start, axis)
            offset = timeline.steps_from(self._start, axis) if is_alike else 0
            values, times = _series.floats(one, columns, label), timeline.wall_clock(axis)
            static = _series.static_features(one) if self.considers_static_covariates else {}
            records.append(
                Record(
                    values, offset, times, label=label, columns=columns, static=static, **aligned
                )
            )
        return records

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
        records = self._records(series, past, future, origins=origins, horizon=horizon)
        values = ask(records, origins, horizon)
        parts = np.split(values, np.cumsum([len(rows) for rows in origins])[:-1])
        results = []
        for one, rows, part in zip(series, origins, parts, strict=True):
            order = _series.component_order(one, self._components[0], "the series")
            part = (part if order is None else part[:, :, np.argsort(order)]).astype(
                one.dtype, copy=False
            )
            axis = timeline.extend(time_axis(one), int(rows[-1]) + horizon)
            if last_points_stride:
                times = axis[rows[0] + horizon - 1 :: last_points_stride]
                results.append(forecast_series(part[:, -1], one, time_index=times))
            else:
                results.append(
                    [
                        forecast_series(chunk, one, time_index=axis[row : row + horizon])
                        for row, chunk in zip(rows.tolist(), part, strict=True)
                    ]
                )
        return results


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


def adapt(core: type[Forecaster]) -> type[Any]:
    """Make the core's Darts model."""
    return make_class(ModelAdapter, core, **core_methods(core, predict_components))
