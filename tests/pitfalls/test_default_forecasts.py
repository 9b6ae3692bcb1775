"""Everyday questions that default settings must answer rightly."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from scipy.signal import lfilter

from tsext import darts, sktime


@pytest.mark.parametrize(
    "forecaster",
    [
        sktime.LinearForecaster(),
        sktime.NBEATSForecaster(d_model=8, max_steps=20, random_state=0),
        sktime.AutoForecaster(models=["SeasonalNaive", "Linear"], n_trials=3, random_state=0),
    ],
    ids=lambda one: type(one).__name__,
)
def test_slow_movers_add_up_and_none_is_negative(forecaster):
    rates = np.linspace(0.02, 0.4, 29)
    sales = pd.DataFrame(np.random.default_rng(0).poisson(rates, (200, 29)))
    forecast = forecaster.fit(sales.unstack().to_frame("sold"), fh=range(1, 15)).predict()["sold"]
    assert forecast.sum() == pytest.approx(14 * rates.sum(), rel=0.4)
    assert forecast.min() >= 0


def test_a_networks_paths_give_the_interval_of_a_sum():
    values = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=3000))
    series = TimeSeries.from_values(values)
    model = darts.NBEATSModel(
        input_chunk_length=24, output_chunk_length=24, d_model=8, max_steps=20, random_state=0
    ).fit(series[:1000])
    origins = range(1000, 2976, 24)
    paths = model.predict(24, [series[:origin] for origin in origins], num_samples=200)
    low, high = np.quantile([one.all_values().sum(axis=(0, 1)) for one in paths], [0.05, 0.95], 1)
    sums = np.array([values[origin : origin + 24].sum() for origin in origins])
    assert 0.8 < np.mean((low < sums) & (sums < high)) < 0.99


def test_arimas_interval_holds_after_two_years_of_months():
    wave = 5 * np.sin(2 * np.pi * np.arange(30) / 12)
    y = pd.DataFrame(wave[:, None] + np.random.default_rng(0).normal(size=(30, 20)))
    forecaster = sktime.ARIMAForecaster(season_length=12, n_jobs=1).fit(y[:24])
    bounds = forecaster.predict_interval(range(1, 7), coverage=0.95).to_numpy()
    assert ((bounds[:, ::2] <= y[24:]) & (y[24:] <= bounds[:, 1::2])).mean(axis=None) > 0.88
