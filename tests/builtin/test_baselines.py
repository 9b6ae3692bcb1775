import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import Ridge

from helpers import sine
from tsext.sktime import LinearForecaster, SeasonalNaiveForecaster

LEVELS = {
    "mean": lambda windows, y: windows.mean(axis=1),
    "trend": lambda windows, y: np.polyfit(np.arange(-7, 1), windows.T, 1)[1],
    "none": lambda windows, y: np.full(len(windows), np.nanmean(y)),
}


def walk(length):
    return pd.Series(np.random.default_rng(0).normal(size=length).cumsum())


@pytest.mark.parametrize("normalization", LEVELS)
def test_linear_is_ridge_on_the_centred_window(normalization):
    y = walk(200)
    windows = sliding_window_view(np.r_[y, np.zeros(3)], 11)
    level = LEVELS[normalization](windows[:, :8], y)[:, None]
    inputs, targets = np.split(windows - level, [8], axis=1)
    ridge = Ridge(0.01 * np.square(inputs[:-3]).sum() / 8, fit_intercept=False)
    expected = ridge.fit(inputs[:-3], targets[:-3]).predict(inputs[-1:]) + level[-1]
    model = LinearForecaster(input_chunk_length=8, alpha=0.01, normalization=normalization)
    np.testing.assert_allclose(model.fit(y, fh=[1, 2, 3]).predict(), expected[0])


def test_linear_fits_the_observed_targets_alone():
    y = walk(400).mask(np.random.default_rng(1).random(400) < 0.2)
    inputs = sliding_window_view(y.ffill().bfill(), 4)[:-1] - y.mean()
    targets = y.to_numpy()[4:] - y.mean()
    seen = ~np.isnan(targets)
    expected = np.linalg.lstsq(inputs[seen], targets[seen])[0]
    model = LinearForecaster(input_chunk_length=4, alpha=1e-9, normalization="none").fit(y, fh=1)
    np.testing.assert_allclose(model.coef_[:, 0], expected, atol=1e-3)


def test_linear_penalises_noise_more_than_signal():
    noise = pd.Series(np.random.default_rng(0).normal(size=200))
    penalties = [LinearForecaster().fit(y, fh=[1, 2]).alpha_ for y in (sine(200, 12.5), noise)]
    assert penalties[0] < 1e-6 < 1 <= penalties[1]


def test_seasonal_naive_skips_gaps():
    y = pd.Series([1, np.nan, 3, 4, np.nan, 6, np.nan, np.nan, 9])
    forecast = SeasonalNaiveForecaster(season_length=3).fit(y).predict([1, 2, 3, 4])
    assert forecast.tolist() == [4, 9, 9, 4]
