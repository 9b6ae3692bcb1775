"""Theta, against the paper's equations and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.signal import lfilter
from sktime.datasets import load_airline
from statsmodels.tsa.forecasting.theta import ThetaModel

from tsext.sktime import ThetaForecaster

WALK = 20 + np.random.default_rng(3).normal(0.2, 0.5, 40).cumsum()
WALK += np.random.default_rng(4).normal(0, 0.7, 40)
METHODS = "standard", "optimized", "dynamic", "dynamic_optimized"


def by_the_paper(values, level, alpha, theta, is_dynamic, horizon=0):
    """One-step forecasts and then later ones, with a regression fitted anew at each step."""
    known, forecasts = list(values), []
    for t in range(len(values) + horizon):
        seen = known[:t] if is_dynamic else values
        slope, intercept = 0, values[0]
        if len(seen) > 1:
            slope, intercept = np.polyfit(np.arange(1, len(seen) + 1), seen, 1)
        line = (1 - alpha) ** t * intercept + (1 - (1 - alpha) ** (t + 1)) / alpha * slope
        forecasts.append(level + (1 - 1 / theta) * line)
        known += forecasts[-1:] * (t >= len(values))
        level += alpha * (known[t] - level)
    return np.array(forecasts)


@pytest.mark.parametrize("method", METHODS)
def test_equals_a_direct_search_of_the_papers_model(method):
    def forecasts(point, horizon=0):
        theta = 1 / (1 - point[2]) if "optimized" in method else 2
        return by_the_paper(WALK, *point[:2], theta, "dynamic" in method, horizon)

    best = minimize(
        lambda point: np.square(forecasts(point) - WALK).sum(),
        [10, 0.5, 0.5],
        method="SLSQP",
        bounds=[(None, None), (0.1, 0.99), (0, 1 - 1e-9)],
    )
    forecaster = ThetaForecaster(season_length=1, method=method).fit(pd.Series(WALK))
    np.testing.assert_allclose(
        forecaster.predict(np.arange(-39, 7)), forecasts(best.x, 6), atol=0.02
    )
    assert forecaster.params_["alpha"] == pytest.approx(best.x[1], abs=2e-3)


def test_the_standard_method_is_close_to_statsmodels():
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 144))
    season = np.tile(load_airline()[:12], 12)
    y = pd.Series(season * (np.linspace(1, 2, 144) + noise[0].cumsum() + noise[1]))
    expected = ThetaModel(y, period=12).fit().forecast(12)
    forecast = ThetaForecaster(season_length=12, method="standard").fit(y).predict(range(1, 13))
    np.testing.assert_allclose(forecast, expected, rtol=5e-3)


def test_auto_follows_a_line_and_drops_a_season_that_is_not_there():
    line = pd.Series(np.arange(40.0)) + np.random.default_rng(0).normal(0, 0.1, 40)
    forecaster = ThetaForecaster(season_length=12).fit(line)
    assert (forecaster.method_, forecaster.season_length_) == ("optimized", 1)
    np.testing.assert_allclose(forecaster.predict([1, 10]), [40, 49], atol=0.2)


def test_intervals_of_a_random_walk_hold_their_share():
    y = pd.DataFrame(np.random.default_rng(0).normal(size=(110, 400)).cumsum(axis=0))
    bounds = (
        ThetaForecaster(season_length=1).fit(y[:100]).predict_interval(range(1, 11), coverage=0.8)
    )
    low, high = bounds.to_numpy()[:, ::2], bounds.to_numpy()[:, 1::2]
    assert ((low <= y[100:]) & (y[100:] <= high)).to_numpy().mean() == pytest.approx(0.8, abs=0.04)


def test_follows_a_season_that_changes():
    steps = np.arange(252)
    y = pd.Series(steps / 20 * np.sin(2 * np.pi * steps / 12))
    forecast = ThetaForecaster(season_length=12).fit(y[:240]).predict(range(1, 13))
    # The mean season would miss by 4.
    assert np.abs(forecast - y[240:]).mean() < 1.2


def test_a_long_season_is_not_forecast_from_a_passing_error():
    noise = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=1200))
    noise[-4:] += 6
    y = pd.Series(noise + 10 * np.sin(2 * np.pi * np.arange(1200) / 24))
    forecaster = ThetaForecaster(season_length=24).fit(y)
    assert abs(forecaster.predict(range(1, 25)).mean()) < 1.5
