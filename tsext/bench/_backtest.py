"""One fit, then a forecast from every origin, through either host in bounded memory."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsext.bench._estimators import (
    Scores,
    can,
    fresh,
    is_darts,
    is_plugin,
    median,
    n_samples,
    require_finite,
    timing,
)
from tsext.core import FloatArray

_VALUES_IN_A_BATCH = 2**24
# sktime's table of a backtest grows with the square of its origins.
_MOST_SKTIME_ORIGINS = 256

Forecast = Callable[[range], FloatArray]


class Split(NamedTuple):
    """A series, the ends of its training and validation rows, and the horizon."""

    y: pd.DataFrame
    train_end: int
    validation_end: int
    horizon: int

    @property
    def validation_size(self) -> int:
        return self.validation_end - self.train_end


def backtest(
    estimator: Any, split: Split, origins: range, scores: Scores
) -> Iterator[tuple[range, FloatArray]]:
    """Batches of origins with their (origin, step, channel) forecasts; seconds go to `scores`."""
    size = max(1, _VALUES_IN_A_BATCH // (split.horizon * split.y.shape[1] * n_samples(estimator)))
    with timing(scores, "fit"):
        if is_darts(estimator):
            forecast = _fit_darts(estimator, split)
        elif is_plugin(estimator):
            forecast = _fit_sktime_plugin(estimator, split, origins[0])
            size = min(size, _MOST_SKTIME_ORIGINS)
        else:
            forecast = _fit_sktime(estimator, split)
    for start in range(0, len(origins), size):
        with timing(scores, "predict"):
            forecasts = forecast(batch := origins[start : start + size])
        yield batch, require_finite(forecasts, estimator)


def _validates(plugin: Any, split: Split) -> bool:
    """Whether a plugin stops early, and the validation rows hold one of its output chunks."""
    if not can(plugin, "validation"):
        return False
    params = plugin._core_params()
    chunk = params.get("output_chunk_length") or split.horizon
    return bool(params.get("validation_size", True) and split.validation_size >= chunk)


def _stops_on_tail(model: Any, split: Split) -> bool:
    """Whether it can take the validation rows as the end of its training series."""
    return _validates(model, split) and "validation_size" in model._core_params()


def _validation_series(model: Any, series: Any, split: Split) -> dict[str, Any]:
    """The `val_series` argument of a Darts model's `fit`, if it has a use for one."""
    if "val_series" not in inspect.signature(model.fit).parameters:
        return {}
    context = getattr(model, "input_chunk_length", None) or -(model.extreme_lags[0] or 0)
    held = series[max(split.train_end - context, 0) : split.validation_end]
    if is_plugin(model):
        return {"val_series": held} if _validates(model, split) else {}
    return {"val_series": held} if len(held) >= model.min_train_series_length else {}


def _fit_darts(estimator: Any, split: Split) -> Forecast:
    from darts import TimeSeries

    from tsext.bridges._darts_traits import reads_new_values

    if split.y.shape[1] > 1 and not estimator.supports_multivariate:
        each = [_fit_darts(estimator, split._replace(y=split.y[[name]])) for name in split.y]
        return lambda origins: np.concatenate([one(origins) for one in each], axis=2)
    model, series = fresh(estimator), TimeSeries.from_dataframe(split.y.rename(columns=str))
    # A window that the model has yet to choose can't be put before the validation rows.
    if _stops_on_tail(model, split) and not getattr(model, "input_chunk_length", None):
        model = type(model)(**model.model_params | {"validation_size": split.validation_size})
        model.fit(series[: split.validation_end])
    else:
        model.fit(series[: split.train_end], **_validation_series(model, series, split))
    # Darts backtests an ensemble without new fits only if all its members are global.
    keeps_fit = reads_new_values(model) and getattr(model, "is_global_ensemble", True)

    def forecast(origins: range) -> FloatArray:
        forecasts = model.historical_forecasts(
            series[: origins[-1] + split.horizon],
            start=origins[0],
            start_format="position",
            forecast_horizon=split.horizon,
            num_samples=n_samples(estimator),
            retrain=not keeps_fit,
            last_points_only=False,
            show_warnings=False,
            verbose=False,
        )
        if len(forecasts) != len(origins):
            raise ValueError(
                f"{type(model).__name__} gave {len(forecasts)} forecasts for {len(origins)} "
                "windows. Its input may be longer than the rows before the first."
            )
        return np.stack([median(one) for one in forecasts])

    return forecast


def _fit_sktime(estimator: Any, split: Split) -> Forecast:
    from tsext.bridges._updates import reads_updates

    y, seen, steps = split.y, split.train_end, np.arange(1, split.horizon + 1)
    forecaster = fresh(estimator).fit(y[:seen], fh=steps)
    keeps_fit = reads_updates(forecaster, y[:seen], None, split.horizon)

    # Not `update_predict`, which repeats a row and so breaks forecasters from statsmodels.
    def at(origin: int) -> Any:
        nonlocal seen
        if origin < seen or (origin > seen and not keeps_fit):
            return fresh(estimator).fit(y[:origin], fh=steps)
        if origin > seen:
            forecaster.update(y[seen:origin], update_params=False)
            seen = origin
        return forecaster

    return lambda origins: np.stack([at(one).predict()[y.columns].to_numpy() for one in origins])


def _fit_sktime_plugin(estimator: Any, split: Split, first_origin: int) -> Forecast:
    from sktime.split import SlidingWindowSplitter

    forecaster, y, end = fresh(estimator), split.y, split.train_end
    if _stops_on_tail(forecaster, split):
        forecaster.set_params(validation_size=split.validation_size)
        end = split.validation_end
    steps = np.arange(1, split.horizon + 1)
    forecaster.fit(y[:end], fh=steps)
    if end < first_origin:
        forecaster.update(y[end:first_origin], update_params=False)
    splitter = SlidingWindowSplitter(steps, window_length=1)

    def forecast(origins: range) -> FloatArray:
        rows = y[origins[0] - 1 : origins[-1] + split.horizon]
        table = forecaster.update_predict(
            rows, splitter, update_params=False, reset_forecaster=False
        )
        if table.columns.nlevels == 1 and len(y.columns) > 1:
            table = table[y.columns]
        elif table.columns.nlevels > 1:
            table = table[pd.MultiIndex.from_product([table.columns.unique(0), y.columns])]
        cells = table.to_numpy().reshape(len(table), -1, y.shape[1])
        if split.horizon == 1:
            return np.asarray(cells)
        return np.stack([cells[i : i + split.horizon, i] for i in range(len(origins))])

    return forecast
