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
from darts.utils.historical_forecasts.utils import (
    _get_historical_forecast_boundaries,
    _process_historical_forecast_input,
)
from darts.utils.timeseries_generation import _build_forecast_series as forecast_series

from tsext.adapters.forecast import Ask
from tsext.core import FloatArray, Forecaster, IntArray

__all__ = [
    "Fittable",
    "GlobalModel",
    "forecast_series",
    "paired_values",
    "time_axis",
    "with_values",
]

Covariates = Sequence[TimeSeries] | None


def time_axis(series: TimeSeries) -> pd.Index:
    """The time index, without the copy that `time_index` makes."""
    return series._time_index


def with_values(series: TimeSeries, values: FloatArray) -> TimeSeries:
    """A series like this one with values of the same shape, without the constructor's checks."""
    twin = object.__new__(type(series))
    attributes = {name: copy.copy(value) for name, value in series._attrs.items()}
    vars(twin).update(vars(series), _values=values, _attrs=attributes)
    return twin


class Fittable(FittableDataTransformer):
    """Hands a core's parameters to the `ts_` methods as `params["fixed"]`."""

    def __init__(self, params: dict[str, Any], **options: Any) -> None:
        super().__init__(name=type(self).__name__, **options)
        self._fixed_params = params

    @property
    def _fitted_series(self) -> list[Any]:
        """What `ts_fit` returned for each series."""
        return vars(self).get("_fitted_params") or []

    def _first_params(self) -> dict[str, Any]:
        """What Darts hands to `ts_transform` with the first series."""
        return {"fixed": self._fixed_params, "fitted": self._fitted_series[0]}

    def _save_params(self, host_state: dict[str, Any], params: dict[str, Any]) -> None:
        host_state["_fixed_params"] = params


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

    def _asking(self, num_samples: int, random_state: int | None) -> Ask:
        if not isinstance(num_samples, int | np.integer) or num_samples < 1:
            raise ValueError(
                f"num_samples must be a whole number of at least 1. Got {num_samples!r}."
            )
        if num_samples == 1:
            return self._core.predict
        if not self._core.is_probabilistic and self._core.probabilistic_params:
            needed = " or ".join(self._core.probabilistic_params)
            raise ValueError(f"{type(self).__name__} needs a {needed} for num_samples above 1.")
        return functools.partial(
            self._core.sample, n_samples=num_samples, random_state=random_state
        )

    def _is_trained(self) -> bool:
        return bool(self._fit_called)

    def _whole_chunks(self, horizon: int) -> int:
        """The steps that the core covers in forecasting `horizon`, which encoders must reach."""
        return horizon + -horizon % self._core.chunk_length

    def _forget_training(self) -> None:
        self.training_series = self.past_covariate_series = self.future_covariate_series = None
        self._uses_past_covariates = self._uses_future_covariates = False
        self._expect_past_covariates = self._expect_future_covariates = False
        self._uses_static_covariates = self._expect_static_covariates = False

    def _drop_saved_callbacks(self, host_state: dict[str, Any]) -> None:
        params = self._model_params.items()
        host_state["_model_params"] = {name: value for name, value in params if name != "callbacks"}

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
        ask = self._asking(options["num_samples"], options.get("random_state"))
        return self._forecast(
            ask,
            series,
            past,
            future,
            origins,
            forecast_horizon,
            stride if last_points_only else None,
        )
