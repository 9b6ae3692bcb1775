"""Which covariates a forecaster relies on. It works on any forecaster of either host."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tsext.core import FloatArray, RandomState, divide, draw_seed

__all__ = ["permutation_importance"]


@dataclasses.dataclass
class _Backtest:
    """A fitted model's errors on the held-out windows, with one covariate shuffled or none."""

    covariates: list[Any]
    errors: Callable[[Any, np.random.Generator], FloatArray]


def permutation_importance(
    forecaster: Any,
    y: Any,
    X: pd.DataFrame | None = None,
    *,
    horizon: int,
    past_covariates: Any = None,
    future_covariates: Any = None,
    n_windows: int = 5,
    n_repeats: int = 5,
    random_state: RandomState = None,
) -> pd.DataFrame:
    """How much the forecast error grows when each covariate is shuffled.

    A copy of the forecaster is fitted once, to all but the last `n_windows` horizons of each
    series, and forecasts those in turn. A covariate is shuffled over time within each series; a
    static one, among the series. Covariates that move together share their importance.

    Parameters
    ----------
    forecaster : forecaster of either host
        It is left as it is.
    y : Series, DataFrame, TimeSeries or list of TimeSeries
    X : DataFrame, optional
        The covariates of an sktime forecaster, with a row for each of `y`.
    horizon : int
        The steps in each forecast.
    past_covariates, future_covariates : TimeSeries or list of TimeSeries, optional
        The covariates of a Darts model. Static ones are taken from `y`.
    n_windows : int
        The horizons held out.
    n_repeats : int
        The shuffles of each covariate.
    random_state : int, optional

    Returns
    -------
    DataFrame
        A row for each covariate, most important first. "importance" is the mean rise of the
        absolute error, as a share of it, and "deviation" the standard deviation over the shuffles.
        Errors are measured in each series' own standard deviation.
    """
    if min(horizon, n_windows, n_repeats) < 1:
        raise ValueError("horizon, n_windows and n_repeats must be at least 1.")
    is_darts = hasattr(forecaster, "untrained_model")
    if X is not None if is_darts else past_covariates is not None or future_covariates is not None:
        raise ValueError(
            "Give X to an sktime forecaster, and past_covariates or future_covariates to a "
            "Darts model."
        )
    steps_left = horizon * np.arange(n_windows, 0, -1)
    if is_darts:
        given = {"past_covariates": past_covariates, "future_covariates": future_covariates}
        backtest = _in_darts(forecaster, y, given, horizon, steps_left.tolist())
    else:
        backtest = _in_sktime(forecaster, y, X, horizon, steps_left.tolist())
    rng = np.random.default_rng(draw_seed(random_state))

    def error(name: Any) -> float:
        # The floor is for a forecast that is exact.
        return max(float(np.nanmean(backtest.errors(name, rng))), 1e-12)

    shuffled = np.array([[error(name) for _ in range(n_repeats)] for name in backtest.covariates])
    rises = shuffled / error(None) - 1
    table = {"importance": rises.mean(axis=1), "deviation": rises.std(axis=1)}
    index = pd.Index(backtest.covariates, name="covariate")
    return pd.DataFrame(table, index).sort_values("importance", ascending=False, kind="stable")


def _check_job(n_covariates: int, shortest: int, held_out: int) -> None:
    if not n_covariates:
        raise ValueError("There is no covariate to shuffle. Pass some that the forecaster takes.")
    if shortest <= held_out:
        raise ValueError(
            f"The shortest series has {shortest} steps, too few to hold out {held_out}. Lower "
            "n_windows or horizon, or drop that series."
        )


def _in_sktime(
    forecaster: Any, y: Any, X: pd.DataFrame | None, horizon: int, steps_left: Sequence[int]
) -> _Backtest:
    y = y.sort_index()
    known = pd.DataFrame(index=y.index) if X is None else X.loc[y.index]
    series = np.zeros(len(y), int) if y.index.nlevels == 1 else y.index.droplevel(-1).factorize()[0]
    lengths = np.bincount(series)
    _check_job(known.shape[1], lengths.min(), steps_left[0])
    ends, targets = lengths.cumsum(), pd.DataFrame(y).astype(float)
    left = ends[series] - np.arange(len(y))
    scales = targets.groupby(series).transform("std").to_numpy()
    is_train = left > steps_left[0]
    fitted = forecaster.clone().fit(y[is_train], known[is_train], np.arange(1, horizon + 1))

    def shuffled(column: pd.Series, rng: np.random.Generator) -> pd.Series:
        if column.groupby(series).nunique(dropna=False).max() == 1:
            order = rng.permutation(ends - 1)[series]
        else:
            order = np.lexsort((rng.random(len(y)), series))
        return column.iloc[order].set_axis(column.index)

    def errors(name: Any, rng: np.random.Generator) -> FloatArray:
        model, inputs, sent, results = copy.deepcopy(fitted), known.copy(), np.inf, []
        if name is not None:
            inputs[name] = shuffled(known[name], rng)
        for start in steps_left:
            # The first update replaces the covariates of the training rows too.
            new, ahead = (left > start) & (left <= sent), (left <= start) & (left > start - horizon)
            model, sent = model.update(y[new], inputs[new], update_params=False), start
            forecast = pd.DataFrame(model.predict(X=inputs[ahead])).sort_index().to_numpy(float)
            results.append(divide(np.abs(forecast - targets[ahead].to_numpy()), scales[ahead]))
        return np.concatenate(results)

    return _Backtest(list(known), errors)


def _in_darts(
    model: Any, y: Any, given: dict[str, Any], horizon: int, steps_left: Sequence[int]
) -> _Backtest:
    from darts.utils.ts_utils import series2seq

    series = list(series2seq(y))
    known = {kind: list(series2seq(one)) for kind, one in given.items() if one is not None}
    has_static = (
        len(series) > 1 and series[0].has_static_covariates and model.supports_static_covariates
    )
    static = list(series[0].static_covariates) if has_static else []
    names = [
        *dict.fromkeys([*(name for one in known.values() for name in one[0].columns), *static])
    ]
    _check_job(len(names), min(map(len, series)), steps_left[0])

    def call(method: Callable[..., Any], inputs: dict[str, list[Any]], **options: Any) -> Any:
        return method(
            **{k: one[0] if len(one) == 1 else one for k, one in inputs.items()}, **options
        )

    fitted = model.untrained_model()
    call(fitted.fit, known | {"series": [one[: -steps_left[0]] for one in series]})

    def errors(name: Any, rng: np.random.Generator) -> FloatArray:
        inputs = {kind: [_shuffled(one, name, rng) for one in some] for kind, some in known.items()}
        targets = _with_shuffled_static(series, name, rng) if name in static else series
        if fitted.supports_transferable_series_prediction:
            windows = [
                series2seq(
                    call(
                        fitted.predict,
                        inputs | {"series": [one[:-start] for one in targets]},
                        n=horizon,
                    )
                )
                for start in steps_left
            ]
        else:
            # Such a model can only go on from the end of training.
            windows = [series2seq(call(fitted.predict, inputs, n=steps_left[0]))]
        forecasts = np.concatenate([[one.values() for one in window] for window in windows], axis=1)
        truth = np.stack([one.values()[-steps_left[0] :] for one in series])
        scales = np.stack([np.nanstd(one.values(), axis=0, keepdims=True) for one in series])
        return divide(np.abs(forecasts - truth), scales)

    return _Backtest(names, errors)


def _shuffled(covariates: Any, name: Any, rng: np.random.Generator) -> Any:
    if name not in covariates.columns:
        return covariates
    values = covariates.all_values()
    rng.shuffle(values[:, covariates.columns.get_loc(name)])
    return covariates.with_values(values)


def _with_shuffled_static(series: list[Any], name: Any, rng: np.random.Generator) -> list[Any]:
    shuffled = []
    for one, other in zip(series, rng.permutation(len(series)), strict=True):
        features = one.static_covariates.copy()
        features[name] = series[other].static_covariates[name].to_numpy()
        shuffled.append(one.with_static_covariates(features))
    return shuffled
