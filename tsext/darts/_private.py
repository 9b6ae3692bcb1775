"""Every use of Darts' private names, so that a change in Darts is a change in one file."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing.transformers import FittableDataTransformer
from darts.metrics.utils import _get_values_or_raise as paired_values
from darts.models.forecasting.forecasting_model import GlobalForecastingModel
from darts.timeseries import HIERARCHY_TAG, METADATA_TAG, STATIC_COV_TAG
from darts.utils.historical_forecasts.utils import (
    _get_historical_forecast_boundaries,
    _process_historical_forecast_input,
)
from darts.utils.timeseries_generation import _build_forecast_series as forecast_series

from tsext.adapters.forecast import Ask
from tsext.core import FloatArray, Forecaster, IntArray
from tsext.darts._likelihoods import likelihood_parameters

__all__ = [
    "Fittable",
    "GlobalModel",
    "forecast_series",
    "paired_values",
    "time_axis",
    "with_components",
    "with_values",
]

Covariates = Sequence[TimeSeries] | None


def time_axis(series: TimeSeries) -> pd.Index:
    """The time index, without the copy that `time_index` makes."""
    return series._time_index


def with_values(
    series: TimeSeries, values: FloatArray, times: pd.Index | None = None
) -> TimeSeries:
    """A series like this one, without the constructor's checks.

    The (time, component, sample) values have its width and type, and any `times` its spacing.
    """
    twin = object.__new__(type(series))
    attributes = {
        name: value if value is None else copy.copy(value) for name, value in series._attrs.items()
    }
    vars(twin).update(vars(series), _values=values, _attrs=attributes)
    if times is not None:
        times.name = series._time_index.name
        vars(twin).update(_time_index=times, _start_time=None, _end_time=None)
    return twin


def with_components(
    series: TimeSeries, values: FloatArray, components: pd.Index, metadata: Any = None
) -> TimeSeries:
    """Other (time, component, sample) values on a series' times, without the constructor's checks.

    The components are distinct strings. Static covariates and hierarchy are left behind.
    """
    twin, state = object.__new__(TimeSeries), vars(series).copy()
    state["_values"], state["_components"] = values, components
    state["_top_level_component"] = state["_bottom_level_components"] = None
    state["_attrs"] = {STATIC_COV_TAG: None, HIERARCHY_TAG: None, METADATA_TAG: metadata}
    twin.__dict__ = state
    return twin


class Fittable(FittableDataTransformer):
    """Keeps the attributes that Darts' pipelines and backtests read of a transformer."""

    def __init__(self, params: dict[str, Any], **options: Any) -> None:
        super().__init__(name=type(self).__name__, **options)
        self._fixed_params = params

    def _mark_fitted(self, n_series: int = 1) -> None:
        # Darts' backtests count these, to compare with their number of series.
        self._fit_called, self._fitted_params = True, [None] * (1 if self._global_fit else n_series)

    def _mask(self, series: TimeSeries, component_mask: Any) -> Any:
        """Which components are to be transformed; None for all."""
        return self._generate_component_mask(series, component_mask, self._columns)

    def _settings(self) -> dict[str, Any]:
        return {"verbose": self._verbose, "n_jobs": self._n_jobs}


class GlobalModel(GlobalForecastingModel):
    """Answers Darts' private hooks from a core, and routes backtests to `_forecast`."""

    _core: Forecaster

    def __init__(self, add_encoders: dict[str, Any] | None) -> None:
        super().__init__(add_encoders=add_encoders)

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
        raise NotImplementedError

    def _asking(self, num_samples: int, random_state: int | None, for_parameters: bool) -> Ask:
        if not isinstance(num_samples, int | np.integer) or num_samples < 1:
            raise ValueError(
                f"num_samples must be a whole number of at least 1. Got {num_samples!r}."
            )
        if for_parameters:
            return functools.partial(likelihood_parameters, self._core)
        if num_samples == 1:
            return self._core.predict
        return functools.partial(
            self._core.sample, n_samples=num_samples, random_state=random_state
        )

    @property
    def output_chunk_shift(self) -> int:
        """The steps between the end of a series and its forecast."""
        shift: int = vars(self).get("output_chunk_shift", 0)
        return shift

    def _is_trained(self) -> bool:
        return bool(self._fit_called)

    def _whole_chunks(self, horizon: int) -> int:
        """The steps that the core covers in forecasting `horizon`, which encoders must reach."""
        return horizon + -(horizon + self.output_chunk_shift) % self._core.chunk_length

    def _forget_training(self) -> None:
        self.training_series = self.past_covariate_series = self.future_covariate_series = None
        self._uses_past_covariates = self._uses_future_covariates = False
        self._expect_past_covariates = self._expect_future_covariates = False
        self._uses_static_covariates = self._expect_static_covariates = False

    def _remember_training(
        self, saved: dict[str, Any], series: Sequence[TimeSeries | None]
    ) -> None:
        """Leave Darts' attributes as `fit` did, given its lone series and its covariates."""
        self.training_series, self.past_covariate_series, self.future_covariate_series = series
        self._uses_past_covariates, self._uses_future_covariates = map(
            bool, saved["components"][1:]
        )
        self._uses_static_covariates, self._fit_called = saved["uses_static_covariates"], True
        for kind in ("past", "future", "static"):
            is_used = getattr(self, f"_uses_{kind}_covariates")
            setattr(self, f"_expect_{kind}_covariates", is_used and saved["is_panel"])

    @property
    def _expects_covariates(self) -> bool:
        """Whether it was fitted on several series, with covariates that `predict` must be given."""
        kinds = "past", "future", "static"
        return any(getattr(self, f"_expect_{kind}_covariates") for kind in kinds)

    def _own_arguments(self) -> dict[str, Any] | None:
        """The constructor's arguments, if a subclass has a constructor of its own."""
        return None if "_core_class" in vars(type(self)) else dict(self._model_params)

    def _set_own_arguments(self, arguments: dict[str, Any] | None) -> None:
        if arguments is not None:
            self._model_params = arguments

    def _encode_validation(self, *series_and_covariates: Covariates) -> Any:
        return self._process_validation_set(*series_and_covariates)

    @property
    def _supports_val_series(self) -> bool:
        return "validation" in self._core.capabilities

    @property
    def _target_window_lengths(self) -> tuple[int, int]:
        return self._core.context_length, min(
            self._core.chunk_length, self._core.min_train_length - self._core.context_length
        )

    @property
    def _model_encoder_settings(self) -> tuple[int, int, bool, bool, None, None]:
        lengths = self._core.context_length, self._core.chunk_length
        return *lengths, self.supports_past_covariates, self.supports_future_covariates, None, None

    def _check_optimizable_historical_forecasts(self, retrain: Any) -> bool:
        # A relative position is counted from each origin, so it can't be encoded once.
        return not callable(retrain) and not retrain and "position" not in (self.add_encoders or {})

    def _optimized_historical_forecasts(
        self,
        series: Sequence[TimeSeries],
        past_covariates: Covariates,
        future_covariates: Covariates,
        forecast_horizon: int,
        stride: int,
        last_points_only: bool,
        **options: Any,
    ) -> list[Any]:
        series, past, future = _process_historical_forecast_input(
            self, series, past_covariates, future_covariates, self._whole_chunks(forecast_horizon)
        )
        checks = ("num_samples", "predict_likelihood_parameters", "show_warnings")
        GlobalForecastingModel.predict(
            self, forecast_horizon, series, past, future, **{name: options[name] for name in checks}
        )
        bounds = ("start", "start_format", "overlap_end", "show_warnings")
        origins = []
        for number, one in enumerate(series):
            first, last, *_ = _get_historical_forecast_boundaries(
                model=self,
                series=one,
                series_idx=number,
                past_covariates=past and past[number],
                future_covariates=future and future[number],
                forecast_horizon=forecast_horizon,
                stride=stride,
                freq=one.freq,
                **{name: options[name] for name in bounds},
            )
            first, last = one.time_index.searchsorted([first, last])
            origins.append(np.arange(first, last + 1, stride))
        asked = "num_samples", "random_state", "predict_likelihood_parameters"
        ask = self._asking(*(options[name] for name in asked))
        return self._forecast(
            ask,
            series,
            past,
            future,
            origins,
            forecast_horizon,
            stride if last_points_only else None,
        )
