"""The protocol for a user's long table: a new fit before each of the last few windows."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tsext.bench._estimators import Scores, can, fresh, is_darts, require_finite, timing
from tsext.bench._scaled_errors import naive_errors, observed_mean
from tsext.core import FloatArray, IntArray
from tsext.datasets import LongTable
from tsext.datasets._kinds import one_hot

_LEVELS = np.arange(1, 10) / 10
_MEDIAN = 4
_SAMPLES = 500
_USUAL_WINDOWS = 3
# By the days in a step: the season, and the default horizon. Shorter steps have a day for both.
_CALENDAR = {1: (7, 14), 7: (52, 13), 30: (12, 12), 91: (4, 8), 365: (1, 6)}


class _Window(NamedTuple):
    """The table up to a window's end, and for each of its rows whether it comes before it."""

    data: LongTable
    is_past: Any
    horizon: int
    past_covariates: Sequence[str]


class _Forecast(NamedTuple):
    #: Of shape (series, step, quantile), with one quantile for a point forecast.
    values: FloatArray
    n_covariates: int


def rolling(
    estimator: Any,
    data: LongTable,
    horizon: int | None = None,
    *,
    windows: int | None = None,
    season_length: int | None = None,
    past_covariates: Sequence[str] = (),
    validation: bool = False,
) -> Scores:
    """MASE and, if the model has quantiles, the scaled quantile loss and the 80% coverage.

    Parameters
    ----------
    estimator : forecaster of either host
        A copy of it is fitted before each window, to all earlier rows.
    data : LongTable
    horizon : int, optional
        The steps in a window. By default it follows from the spacing of the times.
    windows : int, optional
        How many windows, which follow each other and end with each series' last value. By
        default 3, or as many as fit in the last third of the median series.
    season_length : int, optional
        The lag of the naive forecast that scales the errors. By default that of the calendar.
    past_covariates : sequence of str
        The columns that are not known in advance. Models get no value of them in the window.
    validation : bool
        Score as many windows just before those, and leave those unseen.
    """
    horizon = usual_horizon(data) if horizon is None else horizon
    season = usual_season(data) if season_length is None else season_length
    if windows is None:
        windows = int(np.clip(_median_length(data) // (3 * max(horizon, 1)), 1, _USUAL_WINDOWS))
    if min(horizon, windows, season) < 1:
        raise ValueError("The horizon, the number of windows and the season must be at least 1.")
    if unknown := [name for name in past_covariates if name not in [*data.X, *data.static]]:
        raise ValueError(f"{data.name} has no covariate {unknown[0]!r}. It has: {list(data.X)}.")
    scores, n_series, held_out = Scores(), len(data.static), windows * horizon * (1 + validation)
    data = _prepared(data, held_out)
    steps_left = _steps_left(data.y)
    histories = data.y[steps_left >= held_out].groupby(level="id")
    scales = naive_errors((one.to_numpy()[:, 0] for _, one in histories), season)
    through: Callable[..., _Forecast] = _through_darts if is_darts(estimator) else _through_sktime
    actual, predicted = [], []
    for start in range(held_out, held_out - windows * horizon, -horizon):
        is_known = steps_left >= start - horizon
        known, is_past = _select(data, is_known), steps_left[is_known] >= start
        forecast = through(estimator, _Window(known, is_past, horizon, past_covariates), scores)
        predicted.append(require_finite(forecast.values, estimator))
        actual.append(known.y[~is_past].to_numpy().reshape(-1, horizon, 1))
    errors = np.concatenate(actual, axis=1) - np.concatenate(predicted, axis=1)
    counts = {"season": season, "windows": windows, "covariates": forecast.n_covariates}
    return _losses(errors / scales[:, None, None]) | {"all series": n_series} | counts | scores


def usual_season(data: LongTable) -> int:
    """The calendar's season for the table's spacing, if the median series has two of them."""
    season = _calendar(data.times)[0]
    return season if _median_length(data) > 2 * season else 1


def usual_horizon(data: LongTable) -> int:
    """A common horizon for the table's spacing, and at most a quarter of the median series."""
    return max(1, min(_calendar(data.times)[1], _median_length(data) // 4))


def _calendar(times: pd.Index) -> tuple[int, int]:
    if not isinstance(times, pd.DatetimeIndex) or len(times) < 2:
        return 1, 12
    if times.freqstr == "B":
        return 5, 10
    days = (times[-1] - times[0]) / (len(times) - 1) / pd.Timedelta(days=1)
    if days < 1:
        return round(1 / days), round(1 / days)
    return next((pair for step, pair in _CALENDAR.items() if abs(days / step - 1) < 0.05), (1, 12))


def _median_length(data: LongTable) -> int:
    return int(data.y.iloc[:, 0].groupby(level="id").count().median())


def _steps_left(y: pd.DataFrame) -> IntArray:
    return np.asarray(y.groupby(level="id").cumcount(ascending=False))


def _select(data: LongTable, rows: Any) -> LongTable:
    index = data.y.index[rows].remove_unused_levels()
    y, X = (part[rows].set_axis(index) for part in (data.y, data.X))
    return dataclasses.replace(data, y=y, X=X, static=data.static.loc[index.unique("id")])


def _prepared(data: LongTable, held_out: int) -> LongTable:
    """Each series from its first value to its last, if it starts before the held-out steps."""
    by_series = data.y.iloc[:, 0].groupby(level="id")
    is_inside = by_series.ffill().notna() & by_series.bfill().notna()
    lengths = is_inside.groupby(level="id").transform("sum")
    if lengths.max() <= held_out:
        raise ValueError(
            f"The longest series of {data.name} has {lengths.max()} steps, too few to hold out "
            f"{held_out}. Choose a shorter horizon, or fewer windows."
        )
    # Steps that have no row are not scored, but models need their covariates.
    is_gap = data.y.iloc[:, 0].isna()
    X = data.X.mask(is_gap, data.X.groupby(level="id").ffill(), axis=0) if data.X.size else data.X
    return _select(dataclasses.replace(data, X=X), (is_inside & (lengths > held_out)).to_numpy())


def _losses(errors: FloatArray) -> Scores:
    """Means over the series of scaled errors, which have the shape (series, step, quantile)."""

    def mean(losses: FloatArray) -> float:
        return float(observed_mean(observed_mean(losses, axis=1)))

    has_quantiles = errors.shape[2] > 1
    point_errors = np.abs(errors[..., _MEDIAN if has_quantiles else 0])
    is_scored = ~np.isnan(point_errors)
    scores = {"MASE": mean(point_errors), "series": int(is_scored.any(axis=1).sum())}
    if has_quantiles:
        scores["SQL"] = mean(2 * np.mean(errors * (_LEVELS - (errors < 0)), axis=2))
        is_covered = (errors[..., 0] >= 0) & (errors[..., -1] <= 0)
        scores["in 80%"] = mean(np.where(is_scored, is_covered, np.nan))
    return scores


def _through_sktime(estimator: Any, window: _Window, times: Scores) -> _Forecast:
    data, is_past, horizon, past_covariates = window
    X = data.X.drop(columns=past_covariates, errors="ignore")
    if can(estimator, "static_covariates"):
        X = X.join(data.static, on="id")
    if not estimator.get_tag("capability:exogenous"):
        X = X[[]]
    numbers = one_hot(X)
    X_past, X_future = (numbers[is_past], numbers[~is_past]) if X.size else (None, None)
    with timing(times, "fit"):
        forecaster = fresh(estimator).fit(data.y[is_past], X_past, np.arange(1, horizon + 1))
    with timing(times, "predict"):
        if forecaster.get_tag("capability:pred_int"):
            table = forecaster.predict_quantiles(X=X_future, alpha=_LEVELS.tolist())
        else:
            table = forecaster.predict(X=X_future)
    values = table.sort_index().to_numpy(dtype=float)
    return _Forecast(values.reshape(len(data.static), horizon, -1), X.shape[1])


def _through_darts(estimator: Any, window: _Window, times: Scores) -> _Forecast:
    from tsext.bridges._darts_traits import is_global

    data, is_past, horizon, past_covariates = window
    history, is_late = _select(data, is_past), data.X.columns.isin(past_covariates)
    static = data.static if estimator.supports_static_covariates else data.static[[]]
    past = dataclasses.replace(history, X=history.X.loc[:, is_late], static=static).to_darts()
    inputs, n_covariates = {"series": past.y}, static.shape[1]
    if is_late.any() and estimator.supports_past_covariates:
        inputs["past_covariates"] = past.X
        n_covariates += is_late.sum()
    if not is_late.all() and estimator.supports_future_covariates:
        inputs["future_covariates"] = (
            dataclasses.replace(data, X=data.X.loc[:, ~is_late]).to_darts().X
        )
        n_covariates += (~is_late).sum()
    is_one_fit, forecasts = is_global(estimator), list[Any]()
    each = [dict(zip(inputs, one, strict=True)) for one in zip(*inputs.values(), strict=True)]
    for part in [inputs] if is_one_fit else each:
        with timing(times, "fit"):
            model = fresh(estimator).fit(**part)
        n_samples = _SAMPLES if model.supports_probabilistic_prediction else 1
        with timing(times, "predict"):
            if is_one_fit:
                forecasts += model.predict(horizon, **part, num_samples=n_samples)
            else:
                covariates = {name: one for name, one in part.items() if name != "series"}
                forecasts.append(model.predict(horizon, **covariates, num_samples=n_samples))
    values = np.stack([one.all_values(copy=False)[:, 0] for one in forecasts])
    if values.shape[2] > 1:
        values = np.moveaxis(np.quantile(values, _LEVELS, axis=2), 0, 2)
    return _Forecast(values, int(n_covariates))
