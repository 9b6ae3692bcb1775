import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.ad import FilteringAnomalyModel, NormScorer
from scipy.signal import savgol_filter
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import tsext.darts
from helpers import sine
from hosts import InHost, both_hosts

WALK = np.random.default_rng(0).normal(size=80).cumsum()


@both_hosts
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("window", [1, 4, 7, 200])
@pytest.mark.parametrize("gaps", [[], [0, 10, 11, 79]])
@pytest.mark.parametrize(
    ("name", "statistic"), [("MovingAverageSmoother", np.nanmean), ("MedianSmoother", np.nanmedian)]
)
def test_window_statistics(host, center, window, gaps, name, statistic):
    values = WALK.copy()
    values[gaps] = np.nan
    back = window // 2 if center else window - 1
    expected = [
        np.nan if t in gaps else statistic(values[max(t - back, 0) : t - back + window])
        for t in range(80)
    ]
    result = InHost(host, name, window=window, center=center).fit_transform(values)
    np.testing.assert_allclose(result, expected)


@both_hosts
def test_centred_savitzky_golay_equals_scipys(host):
    result = InHost(host, "SavitzkyGolaySmoother", center=True, degree=3).fit_transform(WALK)
    np.testing.assert_allclose(result, savgol_filter(WALK, 11, 3))


@both_hosts
@pytest.mark.parametrize(("window", "length"), [(8, 80), (11, 80), (11, 6)])
def test_causal_savitzky_golay_is_the_end_of_a_fitted_polynomial(host, window, length):
    windows = [WALK[max(t - window + 1, 0) : t + 1] for t in range(length)]
    expected = [np.polyfit(np.arange(1 - len(w), 1), w, min(2, len(w) - 1))[-1] for w in windows]
    result = InHost(host, "SavitzkyGolaySmoother", window=window).fit_transform(WALK[:length])
    np.testing.assert_allclose(result, expected)


@both_hosts
@pytest.mark.parametrize("method", ["simple", "holt", "holt_winters"])
def test_exponential_smoothing_equals_statsmodels(host, method):
    values, length = WALK + 3 * sine(80, period=6).to_numpy(), 6 * (method == "holt_winters")
    params = {"alpha": 0.4, "beta": 0.2, "gamma": 0.3, "season_length": length or None}
    smoother = InHost(host, "ExponentialSmoother", method=method, **params).fit(values)
    season = smoother.model.season_[:, 0]
    has_trend = method != "simple"
    options = {"trend": "add", "initial_trend": 0} if has_trend else {}
    if length:
        options |= {"seasonal": "add", "seasonal_periods": 6, "initial_seasonal": season}
    model = ETSModel(
        values, initialization_method="known", initial_level=values[0] - season[0], **options
    )
    fit = model.smooth([0.4, *[0.4 * 0.2] * has_trend, *[0.3] * bool(length)])
    np.testing.assert_allclose(
        smoother.transform(values), fit.level + (fit.season if length else 0)
    )


def test_holt_winters_starts_from_the_training_season_and_stays_stable():
    wave = sine(20_000, period=168).to_numpy()
    noisy = wave + np.random.default_rng(0).normal(0, 0.1, len(wave))
    smoother = InHost("sktime", "ExponentialSmoother", method="holt_winters", season_length=168)
    errors = smoother.fit_transform(noisy) - wave
    assert max(errors[10:500].std(), errors[-500:].std()) < 0.07


@pytest.mark.parametrize("season", [2, 7, 52])
@pytest.mark.parametrize(("alpha", "gamma"), [(0.01, 0.9), (0.02, 0.3), (0.3, 0.1), (0.5, 0.5)])
def test_default_beta_is_stable(season, alpha, gamma):
    params = {"method": "holt_winters", "season_length": season, "alpha": alpha, "gamma": gamma}
    noise = np.random.default_rng(0).normal(size=20_000)
    smoothed = InHost("sktime", "ExponentialSmoother", **params).fit_transform(noise)
    assert smoothed[-1000:].std() < 3


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("SavitzkyGolaySmoother", {"window": 3, "degree": 3}, "below the window of 3"),
        ("ExponentialSmoother", {"method": "holt_winters"}, "takes a season_length"),
        ("ExponentialSmoother", {"alpha": 1.5}, "unstable"),
        (
            "ExponentialSmoother",
            {"method": "holt_winters", "season_length": 168, "beta": 0.1},
            "beta within",
        ),
        (
            "ExponentialSmoother",
            {
                "method": "holt_winters",
                "season_length": 52,
                "alpha": 0.01,
                "gamma": 0.9,
                "beta": 0.7,
            },
            "beta within",
        ),
    ],
)
def test_bad_combinations_are_refused(name, params, message):
    with pytest.raises(ValueError, match=message):
        getattr(tsext.darts, name)(**params)


@pytest.mark.parametrize(
    "name",
    ["MovingAverageSmoother", "MedianSmoother", "SavitzkyGolaySmoother", "ExponentialSmoother"],
)
def test_smoothers_are_darts_filters(name):
    spiked = sine(100, period=50)
    spiked.iloc[70] += 9
    series, smoother = TimeSeries.from_series(spiked), getattr(tsext.darts, name)()
    assert smoother.filter(series) == getattr(tsext.darts, name)().fit_transform(series)
    model = FilteringAnomalyModel(smoother, NormScorer()).fit(
        series[:50], allow_model_training=True
    )
    assert abs(model.score(series).values().argmax() - 70) <= 1


def test_a_lone_series_of_floats_gets_what_the_hosts_own_routes_give():
    y = pd.DataFrame({"a": np.arange(30.0) ** 2, "b": 1.0}, pd.date_range("2021", periods=30))
    smoother = tsext.sktime.MovingAverageSmoother().fit(y[:20])
    pd.testing.assert_frame_equal(
        smoother.transform(y[20:]), smoother.transform(y[20:].astype(int))
    )
    series = TimeSeries.from_dataframe(y)
    smoother = tsext.darts.MovingAverageSmoother().fit(series[:20])
    assert [smoother.transform(series[20:])] == smoother.transform([series[20:]])
