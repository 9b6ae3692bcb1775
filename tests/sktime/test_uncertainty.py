"""Distributions and the fallback, as sktime shows them."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tsext.core import Record
from tsext.sktime import ARIMAForecaster, AutoETSForecaster, SeasonalNaiveForecaster
from tsext.testing._driver import waves

FH = [1, 2, 3]


def test_fallback_series_are_listed_by_key_and_kept_current():
    y = waves()[["north"]]
    forecaster = SeasonalNaiveForecaster(season_length=7)
    forecaster.fit(pd.concat({("a", 1): y[:50], ("b", 2): y[47:50]}))
    assert forecaster.fallback_series_ == [("b", 2)]
    forecaster.update(pd.concat({("b", 2): y[50:], ("c", 3): y[-2:]}), update_params=False)
    assert forecaster.get_fitted_params()["fallback_series"] == [("c", 3)]
    loaded = pickle.loads(pickle.dumps(forecaster))
    assert loaded.fallback_series_ == [("c", 3)]
    pd.testing.assert_frame_equal(loaded.predict_interval(FH), forecaster.predict_interval(FH))


@pytest.mark.parametrize("make", [ARIMAForecaster, AutoETSForecaster])
def test_new_series_of_a_local_model_falls_back_until_the_next_fit(make):
    y = waves(400)[["north"]]
    forecaster = make().fit(pd.concat({"a": y[:200], "b": 2 * y[:200]}))
    forecaster.update(pd.concat({"c": 10 * y}), update_params=False)
    assert forecaster.fallback_series_ == ["c"]
    np.testing.assert_allclose(forecaster.predict([-1, 0, 1]).loc["c"], 180, rtol=0.25)
    assert forecaster.update(pd.concat({"a": y[200:]})).fallback_series_ == []


def test_interval_after_a_long_history_reads_only_its_end(monkeypatch):
    values = np.random.default_rng(0).normal(size=5000).cumsum()
    values[3690:3990:7] = np.nan
    forecaster = SeasonalNaiveForecaster(season_length=7).fit(pd.Series(values))
    core, levels = forecaster._core, np.array([0.1, 0.9])
    expected = core.quantiles([Record(values[:, None])], [np.array([5000])], 3, levels)
    lengths, quantiles = [], core.quantiles
    monkeypatch.setattr(
        core, "quantiles", lambda r, *a, **k: lengths.append(len(r[0])) or quantiles(r, *a, **k)
    )
    np.testing.assert_allclose(
        forecaster.predict_quantiles(FH, alpha=[0.1, 0.9]), expected[0, :, 0]
    )
    assert lengths[0] < 1400


def test_floored_forecast_is_not_called_normal():
    sales = pd.Series(np.random.default_rng(0).poisson(0.5, 80))
    floored, whole = (
        ARIMAForecaster(order=(0, 0, 0), non_negative=one).fit(sales).predict_proba(FH)
        for one in (None, False)
    )
    assert (type(floored).__name__, type(whole).__name__) == ("Empirical", "Normal")
    assert floored.ppf(0.01).min(axis=None) == 0
