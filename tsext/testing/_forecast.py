"""Checks for forecasters."""

import functools
import warnings
from typing import Any

import joblib
import numpy as np
import pandas as pd

from tsext.core import FloatArray
from tsext.testing._categories import check_categorical_covariates
from tsext.testing._common import COMMON_CHECKS
from tsext.testing._driver import Driver, expect, expect_close, expect_refusal, waves

HORIZON, LONG_HORIZON = 5, 300


class ForecastDriver(Driver):
    """Fits, forecasts and backtests, optionally with covariates known in advance."""

    def params(self, **overrides: Any) -> dict[str, Any]:
        return super().params(**{"output_chunk_length": 2} | overrides)

    def fit(self, model: Any, frame: pd.DataFrame, known: pd.DataFrame | None = None) -> Any:
        return model.fit(self.native(frame), **self._covariates(known))

    def apply(
        self, model: Any, frame: pd.DataFrame, known: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        if self.host == "sktime":
            return model.predict(range(1, HORIZON + 1), **self._covariates(known))
        return model.predict(HORIZON, **self._covariates(known)).to_dataframe()

    def continue_from(self, model: Any, frame: pd.DataFrame) -> pd.DataFrame:
        """Forecast after `frame`, which extends the training data, without training again."""
        if self.host == "sktime":
            return self.apply(model.update(frame, update_params=False), frame)
        return model.predict(HORIZON, self.native(frame)).to_dataframe()

    def backtest(self, model: Any, frame: pd.DataFrame, start: int) -> FloatArray:
        """(origin, step, column) forecasts from row `start` on, without training again."""
        if self.host == "sktime":
            from sktime.split import ExpandingWindowSplitter

            splitter = ExpandingWindowSplitter(range(1, HORIZON + 1), initial_window=start)
            table = model.update_predict(frame, splitter, update_params=False)
            return np.stack([table[cutoff].dropna() for cutoff in table.columns.unique(0)])
        forecasts = model.historical_forecasts(
            self.native(frame),
            start=start,
            start_format="position",
            forecast_horizon=HORIZON,
            retrain=False,
            last_points_only=False,
        )
        return np.stack([forecast.values() for forecast in forecasts])

    def _covariates(self, known: pd.DataFrame | None) -> dict[str, Any]:
        return {"X" if self.host == "sktime" else "future_covariates": self.native(known)}


def check_sktime_tools(sktime: ForecastDriver) -> None:
    """Promise 1: it works in an ensemble, in a pipeline, in a tuner.

    Usual fix: seed random draws from `random_state`, and repair other failed checks first; tsext's
    adapter does the rest.
    """
    from sktime.forecasting.compose import EnsembleForecaster
    from sktime.forecasting.model_selection import ForecastingGridSearchCV
    from sktime.split import ExpandingWindowSplitter
    from sktime.transformations.exponent import ExponentTransformer

    pipeline = ExponentTransformer() * EnsembleForecaster([(name, sktime.make()) for name in "ab"])
    splitter = ExpandingWindowSplitter([1, 2], initial_window=50, step_length=5)
    grid = {"ExponentTransformer__power": [1.0]}
    search = ForecastingGridSearchCV(pipeline, splitter, grid, backend=None, error_score="raise")
    result = sktime.apply(search.fit(waves()), waves())[waves().columns]
    expect_close(result, sktime.run(waves()), "A neutral composite changes the forecast.")


def check_darts_tools(darts: ForecastDriver) -> None:
    """Promise 1: it works in an ensemble and in a grid search.

    Usual fix: seed random draws from `random_state`, and repair other failed checks first; tsext's
    adapter does the rest.
    """
    from darts.metrics import mae
    from darts.models import NaiveEnsembleModel

    frame = waves()
    ensemble = NaiveEnsembleModel([darts.make(), darts.make()])
    result = darts.apply(darts.fit(ensemble, frame), frame)
    expect_close(result, darts.run(frame), "An ensemble of twins changes the forecast.")
    grid = {name: [value] for name, value in darts.params().items()}
    train, held = darts.native(frame[:-HORIZON]), darts.native(frame[-HORIZON:])
    *_, score = darts.public.gridsearch(grid, train, val_series=held, metric=mae)
    error = np.abs(darts.run(frame[:-HORIZON]) - frame[-HORIZON:]).to_numpy().mean()
    expect_close(score, error, "gridsearch scores another forecast.")


def check_batch_independence(darts: ForecastDriver) -> None:
    """Promise 3: a forecast depends on neither its batch-mates nor its place among them.

    Usual fix: take no statistic across the records or origins of one call of `_predict`, and return
    its rows in their order.
    """
    model = darts.fit(darts.make(), waves())
    own = darts.native(waves(50, seed=1))
    if darts.can("curve"):
        expect_refusal(lambda: model.predict(HORIZON, own), [], "Another series must be refused")
        return
    mates = [darts.native(100 * waves(40 + seed, seed) ** 2) for seed in range(7)]
    for count in (1, 3)[: 1 + model.supports_probabilistic_prediction]:
        alone = model.predict(HORIZON, own, num_samples=count).all_values()
        for place in (0, 3, 7):
            batch = [*mates[:place], own, *mates[place:]]
            together = model.predict(HORIZON, batch, num_samples=count)[place]
            expect_close(together.all_values(), alone, "Batch-mates change a forecast.")


def check_backtest(driver: ForecastDriver) -> None:
    """Promises 3 and 4: a backtest equals a loop that sees only the past, resent or new.

    Usual fix: for the origin t, read `record.values[:t]` alone, since a record may hold later rows.
    Make `context_length` cover all rows that you read.
    """
    frame = waves()
    model = driver.fit(driver.make(), frame[:45])
    frame.iloc[52:] += 1e3
    batched = driver.backtest(model, frame, 45)
    looped = [driver.continue_from(model, frame[:end]) for end in range(45, 61 - HORIZON)]
    expect_close(batched, looped, "A backtest differs from forecasts made from the past alone.")


def check_new_values(sktime: ForecastDriver, darts: ForecastDriver) -> None:
    """Promise 2: `update` and `predict(series=...)` continue from the same new values.

    Usual fix: make `context_length` cover all rows that `_predict` reads, and count rows back from
    the origin.
    """
    frame = waves()
    results = [
        driver.continue_from(driver.fit(driver.make(), frame[:45]), longer)
        for driver, longer in ((sktime, frame[40:]), (darts, frame))
    ]
    expect_close(results[0], results[1], "The hosts continue a series differently.", 1e-9)


def check_frozen_update(driver: ForecastDriver) -> None:
    """Promise 4: new values move the forecast of all but a curve, and nothing that was fitted.

    Usual fix: forecast from the records that `_predict` is given, and set no attribute there. A
    function of time alone declares the capability 'curve'.
    """
    frame, results = waves(), []
    for shift in (0, 100):
        model = driver.fit(driver.make(), frame[:30])
        fitted = joblib.hash(model._core.fitted_state())
        results.append(driver.continue_from(model, pd.concat([frame[:30], frame[30:] + shift])))
        expect(joblib.hash(model._core.fitted_state()) == fitted, "New values changed the fit.")
    expect(results[0].index[0] == waves(61).index[-1], "The forecast skips or repeats steps.")
    expect(
        driver.can("curve") or not np.allclose(*results),
        "New values have no effect. If that is meant, declare the capability 'curve'.",
    )


def check_sparse_horizon(sktime: ForecastDriver) -> None:
    """Promise 3: steps asked for alone equal the same steps of the whole forecast.

    Usual fix: let the forecast of a step depend on its distance from the origin, never on
    `horizon`.
    """
    model = sktime.fit(sktime.make(), waves())
    whole = model.predict(range(1, 25))
    for steps in ([3, 7], [1], [24]):
        sparse, expected = model.predict(steps), whole.iloc[np.subtract(steps, 1)]
        expect(sparse.index.equals(expected.index), f"The steps {steps} get other dates.")
        expect_close(sparse, expected, f"The steps {steps} change when asked for alone.")


def check_missing_values(driver: ForecastDriver) -> None:
    """Promise 6: gaps give a finite forecast or a refusal; an empty column is named.

    Usual fix: drop the capability 'missing_values', so that tsext refuses gaps, or fill them with
    `tsext.core.carry_forward`.
    """
    frame = waves()
    frame.iloc[[0, 20, 21, 22, -1], 1] = np.nan
    if driver.can("missing_values"):
        expect(np.isfinite(driver.run(frame)).all(axis=None), "Gaps give a forecast of NaN.")
        empty = frame.assign(east=np.nan)
        expect_refusal(lambda: driver.run(empty), ["east"], "An empty column must be refused")
    else:
        words = ["missing", "east", "2021-01-01", "Imputer"]
        expect_refusal(lambda: driver.run(frame), words, "NaN must be refused")


def check_constant_series(driver: ForecastDriver) -> None:
    """Promise 6: a constant column is forecast as that constant.

    Usual fix: subtract the level and add it back, and divide with `tsext.core.divide`, which allows
    for a zero deviation.
    """
    for frame in (0 * waves(), 0 * waves() + 7, waves().assign(east=7.0)):
        result = driver.run(frame)["east"]
        expect_close(result, frame["east"].iloc[0], "A constant is not continued.", 1e-6)


def check_units(driver: ForecastDriver) -> None:
    """Promise 6: forecasts scale with the data and, unless multiplicative, shift with it.

    Usual fix: standardise the values first, stay in float64, and use no absolute tolerance. A model
    of ratios, which can't shift, declares the capability 'multiplicative'.
    """
    expected = driver.run(waves())
    for factor, shift in ((1e-6, 0), (1e6, 0), (1, 1e9))[: 3 - driver.can("multiplicative")]:
        result = (driver.run(factor * waves() + shift) - shift) / factor
        expect_close(result, expected, f"Data * {factor} + {shift} changes the forecast.", 1e-3)


def check_covariates(driver: ForecastDriver) -> None:
    """Promise 6: a covariate is used, matched by name and checked for range, or is refused.

    Usual fix: read `record.future` for the forecast's steps, or drop the capability
    'future_covariates'.
    """
    known = waves(60 + HORIZON, seed=2).set_axis(["price", "offer"], axis=1)
    frame = waves() + known[:60].to_numpy()
    if not driver.can("future_covariates"):
        with warnings.catch_warnings(action="error"):
            try:
                driver.fit(driver.make(), frame, known)
            except (ValueError, UserWarning):
                return
        raise AssertionError("An unusable covariate was taken in silence.")
    model = driver.fit(driver.make(), frame, known[:60])
    forecast = functools.partial(driver.apply, model, frame)
    expected, changed = forecast(known), known.copy()
    changed.iloc[60:] += 10
    expect(not np.allclose(forecast(changed), expected), "The covariates have no effect.")
    expect_close(forecast(known.iloc[:, ::-1]), expected, "Covariates match by position.")
    ends = [str(day.date()) for day in known.index[-2:]]
    expect_refusal(lambda: forecast(known[:-1]), ends, "Short covariates must be refused")


def check_past_covariates(darts: ForecastDriver) -> None:
    """Promises 4 and 6: a past covariate is read up to the origin alone, or is refused.

    Usual fix: read `record.past` before the origin alone, or drop the capability 'past_covariates'.
    """
    known = waves(60 + HORIZON, seed=2).set_axis(["price", "offer"], axis=1)
    model, series = darts.make(output_chunk_length=HORIZON), darts.native(waves())
    fit = functools.partial(model.fit, series, past_covariates=darts.native(known))
    if not darts.can("past_covariates"):
        expect_refusal(fit, ["past_covariates"], "An unusable covariate must be refused")
        return

    def forecast(past: pd.DataFrame) -> Any:
        return model.predict(HORIZON, past_covariates=darts.native(past)).values()

    fit()
    expected, earlier, later = forecast(known), known.copy(), known.copy()
    earlier.iloc[:60] *= -1
    later.iloc[60:] += 10
    expect(not np.allclose(forecast(earlier), expected), "The past covariates have no effect.")
    expect_close(forecast(later), expected, "Past covariates are read beyond the origin.", 0)
    expect_close(forecast(known.iloc[:, ::-1]), expected, "Covariates match by position.")


def check_indexes(driver: ForecastDriver) -> None:
    """Promise 7: the forecast continues the calendar, and keeps the names and the zone.

    Usual fix: declare the capability 'reads_dates' if the forecast depends on `record.times`, and
    allow for those being None.
    """
    expected = driver.run(waves(), calendar=False)
    for index in driver.indexes(60 + HORIZON):
        for past in (index[:60], pd.Index(list(index[:60]), name="day")):
            result = driver.run(waves().set_axis(past), calendar=False)
            pd.testing.assert_index_equal(result.index, index[60:], exact=False)
            expect(list(result.columns) == ["north", "east"], "The column names changed.")
            if not driver.can("reads_dates"):
                expect_close(result, expected, "The kind of index changes the forecast.")


def check_uncertainty(sktime: ForecastDriver, darts: ForecastDriver) -> None:
    """Promises 2 and 6: quantiles never cross, and agree with the variance and Darts' samples.

    Usual fix: draw `_sample`'s paths from the generators that it is given, and from the
    distribution that `_quantiles` and `_variance` describe; or drop the capability 'probabilistic'.
    """
    has_choice = "likelihood" in sktime.parameter_names
    for likelihood in ("gaussian", "quantile") if has_choice else (None,):
        models = [
            d.fit(d.make(likelihood=likelihood, n_paths=1000), waves()) for d in (sktime, darts)
        ]
        levels, fh = [0.1, 0.5, 0.9], range(1, HORIZON + 1)
        quantiles = models[0].predict_quantiles(fh, alpha=levels).to_numpy().reshape(HORIZON, 2, 3)
        expect((np.diff(quantiles) > 0).all(), "Quantiles cross.")
        early = models[0].predict_quantiles([2], alpha=levels)
        expect_close(early, quantiles[1:2].reshape(1, -1), "The horizon changes a quantile.")
        samples = models[1].predict(HORIZON, num_samples=2000).all_values()
        shares = (samples[..., None] <= quantiles[:, :, None]).mean(axis=2)
        expect(np.abs(shares - levels).max() < 0.07, "Samples and quantiles disagree.")
        ratios = models[0].predict_var(fh).to_numpy() / samples.var(axis=2)
        expect(np.abs(np.log(ratios)).max() < 0.5, "Samples and the variance disagree.")
        again = models[1].predict(HORIZON, num_samples=2000).all_values()
        expect_close(again, samples, "The same seed gives other samples.", 0)


def check_runaway_paths(darts: ForecastDriver) -> None:
    """Promise 6: forecasts and sample paths that are fed back for long stay near the data.

    Usual fix: take the scale of a window from observed values, never from fed-back ones, and bound
    what is fed back.
    """
    frame = waves() - waves().mean()
    # Short calm spells and jumps, as in sensor data, tempt a model to rescale.
    frame.iloc[-8:-1] *= 0.01
    if darts.can("multiplicative"):
        frame -= frame.min() - 0.1
    model = darts.fit(darts.make(likelihood="student_t", input_chunk_length=16), frame)
    size = float(np.ptp(frame.to_numpy()))
    for n_samples, what in ((1, "forecast"), (50, "sample path")):
        farthest = np.abs(model.predict(LONG_HORIZON, num_samples=n_samples).all_values()).max()
        expect(
            farthest < LONG_HORIZON * size * (1 if n_samples == 1 else 10),
            f"A {what} of {LONG_HORIZON} steps runs away to {farthest / size:.3g} times the range.",
        )


def check_flat_window(sktime: ForecastDriver) -> None:
    """Promise 6: a series that has woken from flat spells before may do so again.

    Usual fix: give the scale of a flat window a floor, from the whole series or the training data.
    """
    frame = waves(130)
    frame[np.arange(130) % 50 >= 10] = 10.0
    model = sktime.fit(sktime.make(likelihood="gaussian"), frame)
    size = frame.std().to_numpy()
    misses = np.abs(sktime.apply(model, frame) - 10).to_numpy()
    expect((misses < 10 * size).all(), "A flat window gives a wild forecast.")
    widths = _interval_widths(model.predict_interval(range(1, HORIZON + 1), coverage=0.9))
    expect((widths > 0.1 * size).all(), "A flat window leaves the interval no width.")


def check_short_series_in_panel(sktime: ForecastDriver) -> None:
    """Promise 6: a new series of three equal values gets a forecast and an interval of its own.

    Usual fix: make `context_length` and `min_train_length` as long as the steps that you read, so
    that tsext gives shorter series its fallback.
    """
    old = pd.concat({"first": waves(), "second": 2 * waves(seed=1)})
    new, fh = pd.concat({"new": 0 * waves()[-3:] + 5}), range(1, HORIZON + 1)
    updated = sktime.make().fit(old)
    expected = updated.predict(fh)
    updated.update(new, update_params=False)
    expect_close(
        updated.predict(fh).loc[expected.index], expected, "A new series changes the others."
    )
    for model in (updated, sktime.make().fit(pd.concat([old, new]))):
        misses = np.abs(model.predict(fh).loc["new"] - 5)
        expect((misses < 5).all(axis=None), "A short series gets a wild forecast.")
        widths = _interval_widths(model.predict_interval(fh, coverage=0.9).loc["new"])
        expect((widths > 0.05).all(), "The interval of a short series has no width.")


def _interval_widths(intervals: pd.DataFrame) -> FloatArray:
    return np.asarray(intervals.to_numpy()[:, 1::2] - intervals.to_numpy()[:, ::2])


def check_missing_dates(sktime: ForecastDriver) -> None:
    """Promise 7: a date without a row counts as missing; the gap is never closed up.

    Usual fix: treat NaN as a step without a value and don't drop its row, or drop the capability
    'missing_values'.
    """
    frame = waves()
    gapped = frame.drop(frame.index[-3])
    if sktime.can("missing_values"):
        expected = sktime.run(gapped.reindex(frame.index))
        expect_close(sktime.run(gapped), expected, "A gap in the dates was closed up.")
    else:
        day = str(frame.index[-3].date())
        expect_refusal(lambda: sktime.run(gapped), [day], "A missing date must be named")


DRIVER = ForecastDriver
CHECKS = (
    *COMMON_CHECKS,
    check_sktime_tools,
    check_darts_tools,
    check_batch_independence,
    check_backtest,
    check_new_values,
    check_frozen_update,
    check_sparse_horizon,
    check_missing_values,
    check_constant_series,
    check_units,
    check_covariates,
    check_past_covariates,
    check_categorical_covariates,
    check_indexes,
    check_missing_dates,
    check_uncertainty,
    check_runaway_paths,
    check_flat_window,
    check_short_series_in_panel,
)
