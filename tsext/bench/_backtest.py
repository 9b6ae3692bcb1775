"""One fit, then a forecast from every origin, through either host in bounded memory."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsext.bench._estimators import Scores, can, fresh, is_darts, is_plugin, timing
from tsext.core import FloatArray

_VALUES_IN_A_BATCH = 2**24
# sktime's table of a backtest grows with the square of its origins.
_MOST_SKTIME_ORIGINS = 256

Forecast = Callable[[range], FloatArray]


class Split(NamedTuple):
    """A series, the ends of its training and validation rows, and the lengths of a window."""

    y: pd.DataFrame
    train_end: int
    validation_end: int
    window: int
    horizon: int


def backtest(
    estimator: Any, split: Split, origins: range, scores: Scores
) -> Iterator[tuple[range, FloatArray]]:
    """Batches of origins with their (origin, step, channel) forecasts; seconds go to `scores`."""
    size = max(1, _VALUES_IN_A_BATCH // (split.horizon * split.y.shape[1]))
    with timing(scores, "fit"):
        if is_darts(estimator):
            forecast = _fit_darts(estimator, split)
        else:
            forecast = _fit_sktime(estimator, split, origins[0])
            size = min(size, _MOST_SKTIME_ORIGINS)
    for start in range(0, len(origins), size):
        with timing(scores, "predict"):
            forecasts = forecast(batch := origins[start : start + size])
        if not np.isfinite(forecasts).all():
            raise FloatingPointError(
                f"{type(estimator).__name__} gave a forecast that is not finite."
            )
        yield batch, forecasts


def _fit_darts(estimator: Any, split: Split) -> Forecast:
    from darts import TimeSeries
    from darts.models.forecasting import forecasting_model as bases

    if split.y.shape[1] > 1 and not estimator.supports_multivariate:
        each = [_fit_darts(estimator, split._replace(y=split.y[[name]])) for name in split.y]
        return lambda origins: np.concatenate([one(origins) for one in each], axis=2)
    model, series = fresh(estimator), TimeSeries.from_dataframe(split.y.rename(columns=str))
    held = {}
    takes_validation = "val_series" in inspect.signature(model.fit).parameters
    if can(model, "validation") or (takes_validation and not is_plugin(model)):
        context = getattr(model, "input_chunk_length", None) or split.window
        held["val_series"] = series[max(split.train_end - context, 0) : split.validation_end]
    model.fit(series[: split.train_end], **held)
    # Darts' other models can't read new values without a new fit.
    transferable = (
        bases.GlobalForecastingModel,
        bases.TransferableFutureCovariatesLocalForecastingModel,
    )

    def forecast(origins: range) -> FloatArray:
        forecasts = model.historical_forecasts(
            series[: origins[-1] + split.horizon],
            start=origins[0],
            start_format="position",
            forecast_horizon=split.horizon,
            retrain=not isinstance(model, transferable),
            last_points_only=False,
            show_warnings=False,
            verbose=False,
        )
        if len(forecasts) != len(origins):
            raise ValueError(
                f"{type(model).__name__} gave {len(forecasts)} forecasts for {len(origins)} "
                "windows. Its input may be longer than the rows before the first."
            )
        return np.stack([one.values(copy=False) for one in forecasts])

    return forecast


def _fit_sktime(estimator: Any, split: Split, first_origin: int) -> Forecast:
    from sktime.split import SlidingWindowSplitter

    forecaster, y, end = fresh(estimator), split.y, split.train_end
    if can(forecaster, "validation") and forecaster.get_params().get("validation_size"):
        forecaster.set_params(validation_size=split.validation_end - split.train_end)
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
