"""Prophet's seasons, holidays on long steps, carried errors and components."""

import dataclasses

import numpy as np
import pandas as pd
import prophet
import pytest
from sklearn.linear_model import Lasso

from tsext.core import Record
from tsext_builtin.prophet import Prophet
from tsext_builtin.prophet.posterior import Backend, Posterior, lasso
from tsext_builtin.prophet.residuals import carried, fit_patterns

RNG = np.random.default_rng


def last_steps(model, record, horizon):
    model.fit([record.head(len(record) - horizon)])
    origins = [np.array([len(record) - horizon])]
    parts = model.components([record], origins, horizon)[0, :, 0]
    np.testing.assert_allclose(
        parts.sum(axis=1), model.predict([record], origins, horizon)[0, :, 0]
    )
    return pd.DataFrame(parts, columns=model.component_names)


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_holiday_raises_its_week(is_listed):
    ends = pd.date_range("2018-01-01", "2023-12-10", freq="W-SUN")
    thursdays = ends - pd.Timedelta(days=3)
    is_feast = (thursdays.month == 11) & (thursdays.day >= 22) & (thursdays.day <= 28)
    values = 100 + 50 * is_feast + RNG(0).normal(size=len(ends))
    listed = pd.DataFrame({"holiday": "feast", "ds": thursdays[is_feast]})
    model = Prophet(holidays=listed) if is_listed else Prophet(country_holidays="US")
    parts = last_steps(model, Record(values[:, None], times=ends.to_numpy()), 6)
    np.testing.assert_allclose(parts.sum(axis=1), 100 + 50 * is_feast[-6:], atol=4)
    assert parts["holidays"][is_feast[-6:]].item() == pytest.approx(50, abs=5)


@pytest.mark.parametrize("has_dates", [False, True])
def test_a_sharp_monthly_season_and_a_covariate_are_told_apart(has_dates):
    months, offer = pd.date_range("2015-01-01", periods=84, freq="MS"), RNG(1).integers(2, size=84)
    season = 12 * (months.month == 3) - 1
    values = 50 + season + 3 * offer + RNG(0).normal(0, 0.1, 84)
    future = np.column_stack([np.ones(84), offer])
    record = Record(values[:, None], times=months.to_numpy() if has_dates else None, future=future)
    parts = last_steps(Prophet(), record, 12)
    np.testing.assert_allclose(parts["season"], season[-12:], atol=0.3)
    np.testing.assert_allclose(
        parts["effect_future_1"], 3 * (offer[-12:] - offer[:-12].mean()), atol=0.2
    )
    assert not parts["effect_future_0"].any()


def test_a_season_that_grows_with_the_level_multiplies():
    steps = np.arange(108)
    values = (10 + steps) * (1 + 0.3 * np.sin(2 * np.pi * steps / 12))
    parts = last_steps(Prophet(), Record(values[:, None]), 12)
    np.testing.assert_allclose(parts.sum(axis=1), values[-12:], rtol=0.01)


def test_carried_errors_decay_like_an_autoregression():
    errors = np.zeros(20_000)
    for step, shock in enumerate(RNG(0).normal(size=len(errors))):
        errors[step] = 0.8 * errors[step - 1] + shock
    errors[-1] = 5
    np.testing.assert_allclose(
        carried(fit_patterns(errors, [1]), np.arange(4)), [0, 4, 3.2, 2.56], atol=0.15
    )
    held = carried(fit_patterns(errors, [1], holds_level=True), np.array([0, 1, 50]))
    np.testing.assert_allclose(held, [0, 4, 4], atol=0.15)


@pytest.mark.parametrize("penalty", [0.1, 5.0, 1000.0])
def test_lasso_equals_scikit_learns(penalty):
    inputs, targets = RNG(0).normal(size=(20, 6)), RNG(1).normal(size=20)
    expected = Lasso(penalty / 20, fit_intercept=False, tol=1e-12).fit(inputs, targets).coef_
    np.testing.assert_allclose(lasso(inputs, targets, penalty), expected, atol=1e-9)


@pytest.mark.parametrize(
    "params", [{}, {"seasonality_mode": "multiplicative"}, {"growth": "flat"}], ids=str
)
def test_the_mode_is_stans_or_more_likely(monkeypatch, params):
    monkeypatch.setattr("tsext_builtin.prophet.posterior._ROWS_PER_BLOCK", 50)
    steps = np.arange(140)
    values = (30 + np.abs(steps - 60)) * (1 + 0.2 * (steps % 7 > 4)) + RNG(0).normal(size=140)
    table = pd.DataFrame({"ds": pd.date_range("2024", periods=140), "y": values})
    ours, theirs, blank = (prophet.Prophet(uncertainty_samples=0, **params) for _ in range(3))
    ours.stan_backend = Backend()
    curves = [model.fit(table).predict()["yhat"] for model in (ours, theirs)]
    np.testing.assert_allclose(*curves, rtol=0.05)
    np.testing.assert_allclose(ours.stan_backend.errors * ours.y_scale, values - curves[0])
    posterior = Posterior(dataclasses.asdict(blank.preprocess(table)))

    def loss(found):
        parts = [found[name][0] for name in ("beta", "k", "m", "delta")]
        return posterior.loss(np.concatenate(parts), found["sigma_obs"].item())

    assert loss(ours.params) <= loss(theirs.params) + 1e-6
    assert -loss(theirs.params) == pytest.approx(theirs.params["lp__"].item(), abs=0.01)


@pytest.mark.parametrize("seasonality", ["additive", "multiplicative"])
def test_the_level_stays_in_the_trend_if_weekends_are_never_seen(seasonality):
    days, level = pd.date_range("2024", periods=210), 100 + np.arange(210) / 2
    values = level * (1 + 0.05 * (days.dayofweek - 2)) + RNG(0).normal(size=210)
    record = Record(np.where(days.dayofweek < 5, values, np.nan)[:, None], times=days.to_numpy())
    parts = last_steps(Prophet(seasonality=seasonality), record, 7)
    np.testing.assert_allclose(parts["trend"], level[-7:], rtol=0.03)
    np.testing.assert_allclose(parts.sum(axis=1)[5:], level[-2:], rtol=0.05)
