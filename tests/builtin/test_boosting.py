"""Boosting: its features against pandas, and cases whose right forecast is known."""

import re

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from tsext.darts import BoostingModel
from tsext.sktime import BoostingForecaster
from tsext_builtin.boosting.features import Layout, make_table
from tsext_builtin.boosting.linear_start import fit_linear_start, linear_start

DAYS = pd.date_range("2021-01-01", periods=414)
FH = range(1, 15)


def make(**params):
    return BoostingForecaster(random_state=0, n_jobs=1, max_samples=5000, **params)


def test_rows_hold_the_lags_statistics_and_covariates_of_their_step():
    rng = np.random.default_rng(0)
    values, future, steps = (
        rng.normal(size=(2, 23, 2)),
        rng.normal(size=(2, 33, 1)),
        [[0, 9], [3, 7]],
    )
    empty = np.empty((2, 2, 0)), np.empty((2, 23, 0))
    table = make_table(Layout([7], 1, 0, 0), values, *empty, future, np.array(steps))
    for row, (window, channel, place) in zip(table.rows, np.ndindex(2, 2, 2), strict=True):
        y, step = pd.Series(values[window, :, channel]), steps[window][place]
        in_phase, x = y[2:][(y.index[2:] - 23 - step) % 7 == 0], future[window, :, 0]
        expected = [
            *y.iloc[-4:],
            *(y.rolling(width).mean().iloc[-1] for width in (3, 7, 14, 23)),
            *in_phase.iloc[-2:],
            in_phase.median(),
            in_phase.ewm(alpha=0.3).mean().iloc[-1],
            y.std(ddof=0),
            y.max(),
            x[23 + step],
            x[23 + step] - x[in_phase.index[-1]],
            step,
        ]
        assert np.isclose(row[:, None], expected, atol=1e-6).any(axis=0).all()


def test_the_linear_start_recovers_each_step_despite_outliers():
    rng = np.random.default_rng(0)
    inputs, steps = rng.normal(size=(4000, 2)), np.arange(4000) % 2
    clean = np.where(steps, 1 - inputs[:, 1], 2 * inputs[:, 0])
    targets = clean + rng.normal(0, 0.1, 4000) + 50 * (rng.random(4000) < 0.03)
    coefficients = fit_linear_start(inputs, steps, targets, np.ones(4000), 2)
    np.testing.assert_allclose(linear_start(coefficients, inputs, steps), clean, atol=0.05)


def test_continues_a_trend_beyond_the_training_values_and_the_chunk():
    signal = np.arange(414) / 10 + 3 * (DAYS.weekday > 4)
    y = pd.Series(signal + np.random.default_rng(0).normal(0, 0.1, 414), DAYS)
    forecast = make(output_chunk_length=7).fit(y[:400]).predict(FH)
    np.testing.assert_allclose(forecast, signal[400:], atol=0.3)


def test_learns_an_effect_that_is_not_linear():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"temperature": rng.uniform(0, 30, 414)}, DAYS)
    signal = (X.temperature - 15).abs()
    y = signal + rng.normal(0, 0.3, 414)
    forecast = make().fit(y[:400], X[:400], FH).predict(X=X[400:])
    assert np.abs(forecast - signal[400:]).mean() < 0.7


def test_a_static_feature_tells_series_apart():
    rng, series = np.random.default_rng(0), []
    for number in range(20):
        # A window of one step can't show which days are high.
        values = 5.0 * ((DAYS[:100].weekday > 4) == number % 2) + rng.normal(0, 0.1, 100)
        static = pd.Series({"kind": ["office", "resort"][number % 2]})
        series.append(
            TimeSeries.from_series(pd.Series(values, DAYS[:100])).with_static_covariates(static)
        )
    model = BoostingModel(1, 7, normalization="none", random_state=0, n_jobs=1).fit(series)
    for number, forecast in enumerate(model.predict(7, series[:2])):
        expected = 5.0 * ((DAYS[100:107].weekday > 4) == number)
        np.testing.assert_allclose(forecast.values()[:, 0], expected, atol=0.4)


def test_slow_movers_get_a_mean_that_adds_up():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.02, 0.4, 29)
    y = pd.concat(
        {n: pd.Series(rng.poisson(rate, 400), DAYS[:400]) for n, rate in enumerate(rates)}
    )
    forecaster = make().fit(y.to_frame("y"), fh=FH)
    forecast = forecaster.predict()["y"]
    assert forecaster.loss_ == "tweedie"
    assert forecast.min() > 0
    assert forecast.sum() == pytest.approx(14 * rates.sum(), rel=0.25)


def test_a_flag_wakes_a_flat_window():
    days = pd.date_range("2020-01-01", "2023-12-14")
    X = pd.DataFrame({"december": days.month == 12}, days).astype(float)
    y = np.random.default_rng(0).poisson(50, len(days)) * X.december
    forecast = make().fit(y[:-14], X[:-14], FH).predict(X=X[-14:])
    assert forecast.mean() == pytest.approx(50, rel=0.25)


def test_the_time_budget_stops_the_trees():
    y = pd.Series(np.random.default_rng(0).normal(size=300))
    assert [make(time_budget=one, n_estimators=5).fit(y).n_estimators_ for one in (1e-9, 99)] == [
        1,
        5,
    ]


def test_the_tweedie_loss_refuses_negative_values():
    with pytest.raises(ValueError, match=r"takes no negative values.* has -1 at row 0"):
        make(loss="tweedie").fit(pd.Series(np.arange(50.0) - 1))


def test_no_more_leaves_are_set_up_than_the_rows_could_fill():
    y = pd.Series(np.random.default_rng(0).normal(size=60))
    trees = make(num_leaves=2**17, n_estimators=2, validation_size=0).fit(y, fh=1).trees_
    assert 2 <= int(re.search(r"\[num_leaves: (\d+)", trees)[1]) <= 6
