"""Theta, against the paper's equations and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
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
    y = load_airline()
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
