import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import MSTL, STL

from helpers import sine
from hosts import InHost, both_hosts
from tsext.sktime import STLTransformer


def noisy(length, *periods):
    waves = sum(sine(length, period, level=0) for period in periods)
    return waves + np.random.default_rng(0).normal(0, 0.3, length) + np.arange(length) / 100


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("windows", [{}, {"seasonal": 13, "trend": 21}])
def test_equals_statsmodels(robust, windows):
    y = noisy(150, 12)
    params = {f"{name}_window": width for name, width in windows.items()}
    stl = STLTransformer(season_length=12, robust=robust, **params).fit(y)
    expected = STL(y, 12, robust=robust, **windows).fit()
    np.testing.assert_allclose(
        stl.components()["y"].T, [expected.trend, expected.seasonal, expected.resid], atol=1e-8
    )
    np.testing.assert_allclose(stl.transform(y), y - expected.seasonal, atol=1e-8)


def test_long_seasons_stay_within_a_hundredth_of_the_deviation():
    y = noisy(1500, 168)
    parts, expected = STLTransformer(season_length=168).fit(y).components()["y"], STL(y, 168).fit()
    for name, part in (("trend", expected.trend), ("season", expected.seasonal)):
        assert np.sqrt(np.mean((parts[name] - part) ** 2)) < 0.01 * y.std()


def test_several_seasons_equal_mstl():
    y = noisy(200, 4, 11)
    parts = STLTransformer(season_length=(11, 4)).fit(y).components()["y"]
    expected = MSTL(y, periods=(4, 11)).fit()
    np.testing.assert_allclose(parts[["season_4", "season_11"]], expected.seasonal, atol=1e-8)


def test_periodic_season_is_fixed():
    stl = STLTransformer(season_length=12, seasonal_window="periodic").fit(noisy(125, 12))
    season = stl.components()["y", "season"].to_numpy()
    np.testing.assert_array_equal(season[12:], season[:-12])
    np.testing.assert_allclose(season, sine(125, level=0), atol=0.25)


@both_hosts
def test_multiplicative_is_additive_on_the_logarithm(host):
    y = np.exp(noisy(100, 12).to_numpy())
    stl = InHost(host, "STLTransformer", season_length=12, seasonality="multiplicative")
    np.testing.assert_allclose(stl.fit_transform(y), y / np.exp(STL(np.log(y), 12).fit().seasonal))
    parts = stl.model.components()
    np.testing.assert_allclose(np.prod(parts.values if host == "sktime" else parts.values(), 1), y)
    with pytest.raises(ValueError, match="needs positive values"):
        stl.fit(y - 1)


@both_hosts
@pytest.mark.parametrize("start", [-31, 118, 125, 1003])
def test_inverse_restores_two_seasons_in_phase(host, start):
    def wave(steps):
        return np.sin(2 * np.pi * steps / 4) + 2 * np.cos(2 * np.pi * steps / 7)

    stl = InHost(host, "STLTransformer", season_length=(4, 7), seasonal_window="periodic")
    stl.fit(wave(np.arange(125)))
    restored = stl.inverse(np.zeros(30), start)
    np.testing.assert_allclose(restored, wave(np.arange(start, start + 30)), atol=0.05)


def test_season_is_found_or_found_absent():
    noise = pd.Series(np.random.default_rng(0).normal(size=300))
    assert STLTransformer().fit(noisy(300, 12)).periods_ == [12]
    with pytest.warns(UserWarning, match="found no period"):
        pd.testing.assert_series_equal(STLTransformer().fit_transform(noise), noise)


def test_components_of_a_panel_add_up():
    y = pd.concat({"a": noisy(40, 4), "b": noisy(31, 4)}).to_frame()
    parts = STLTransformer(season_length=4).fit(y).components()
    pd.testing.assert_series_equal(parts["y"].sum(axis=1), y["y"], check_names=False)


def test_another_frequency_is_refused():
    with pytest.raises(ValueError, match="a spacing of D, but the series has one of h"):
        STLTransformer(season_length=12).fit(sine(50)).transform(sine(50, freq="h"))
