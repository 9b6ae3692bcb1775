"""AutoETS, and what it shares with HoltWinters and Theta."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from scipy.linalg import block_diag
from scipy.signal import lfilter
from sktime.datasets import load_airline
from statsmodels.tsa.api import AutoReg, ETSModel, seasonal_decompose

import tsext.sktime
from helpers import sine
from tsext.core import Checkpoint, Record
from tsext.darts import AutoETSModel
from tsext.sktime import AutoETSForecaster, HoltWintersForecaster
from tsext_builtin.ets import AutoETS
from tsext_builtin.ets.decomposition import mean_season
from tsext_builtin.ets.estimation import _run
from tsext_builtin.holt_winters import HoltWinters
from tsext_builtin.theta import Theta

FH = range(1, 13)
FAMILY = pytest.mark.parametrize("name", ["AutoETS", "HoltWinters", "Theta"])


def make(name, **params):
    return getattr(tsext.sktime, f"{name}Forecaster")(**params)


def quarters(seed=0, length=80):
    """Growth with a multiplicative season and relative errors."""
    noise = np.random.default_rng(seed).normal(0, 0.03, (2, length))
    level = (10 + 0.5 * np.arange(length)) * np.exp(noise[0].cumsum())
    return pd.Series(level * np.resize([0.7, 1.0, 1.4, 0.9], length) * (1 + noise[1]))


def statsmodels_fit(y, error, trend, seasonality):
    has_season = seasonality != "none"
    return ETSModel(
        y,
        error=error,
        trend=None if trend == "none" else "add",
        damped_trend=trend == "damped",
        seasonal=seasonality if has_season else None,
        seasonal_periods=4 if has_season else None,
    ).fit(disp=False)


@pytest.mark.parametrize("seasonality", ["additive", "multiplicative"])
@pytest.mark.parametrize("trend", ["none", "linear", "damped"])
def test_relative_errors_reach_the_likelihood_of_statsmodels(trend, seasonality):
    y, form = quarters(), {"error": "multiplicative", "trend": trend, "seasonality": seasonality}
    fitted = AutoETSForecaster(season_length=4, **form).fit(y).predict(np.arange(-79, 1))
    variance = np.square(y / fitted - 1).mean()
    likelihood = -40 * (np.log(2 * np.pi * variance) + 1) - np.log(fitted).sum()
    theirs = statsmodels_fit(y, **form)
    if (trend, seasonality) == ("linear", "multiplicative"):
        # From its own start, statsmodels stops at a lower peak.
        theirs = theirs.model.fit([0.5, 1e-3, 1e-3, 10, 0.5, 0.9, 1.4, 1, 0.7], disp=False)
    assert -0.05 < likelihood - theirs.llf < 1


def test_chooses_the_form_with_the_lowest_aicc_in_statsmodels():
    y = quarters(1)
    fits = {form: statsmodels_fit(y, *form) for form in AutoETS().forms(4)}
    best = min(fits, key=lambda form: fits[form].aicc)
    forecaster = AutoETSForecaster(season_length=4).fit(y)
    assert len(fits) == 15
    assert (best, forecaster.form_) == (("multiplicative", "linear", "multiplicative"), "M,A,M")
    np.testing.assert_allclose(forecaster.predict(FH), fits[best].forecast(12), rtol=5e-3)


def test_variance_and_paths_match_a_simulation_by_statsmodels():
    y, form = quarters(1, 400), dict.fromkeys(["error", "seasonality"], "multiplicative")
    form["trend"] = "linear"
    params = form | {"season_length": 4, "rescale_intervals": False}
    paths = (
        statsmodels_fit(y, **form)
        .simulate(12, "end", 4000, rng=np.random.default_rng(0))
        .to_numpy()
    )
    model = AutoETSModel(random_state=0, **params).fit(TimeSeries.from_series(y))
    ours = model.predict(12, num_samples=4000).all_values()[:, 0]
    variance = AutoETSForecaster(**params).fit(y).predict_var(FH).iloc[:, 0]
    np.testing.assert_allclose(np.sqrt(variance), paths.std(axis=1), rtol=0.08)
    assert ours.sum(axis=0).std() == pytest.approx(paths.sum(axis=0).std(), rel=0.08)


def test_a_reverting_trend_forecasts_as_an_autoregression():
    y = pd.Series(lfilter([1], [1, -0.85], np.random.default_rng(0).normal(size=2000)))
    y = y[: y[1900:].idxmax() + 1]
    forecaster, expected = AutoETSForecaster(season_length=24).fit(y), AutoReg(y, 1).fit()
    assert forecaster.form_ == "A,R,N"
    np.testing.assert_allclose(forecaster.predict(FH), expected.forecast(12), atol=0.3)
    variance = expected.get_prediction(len(y), len(y) + 11).var_pred_mean
    np.testing.assert_allclose(forecaster.predict_var(FH).iloc[:, 0], variance, rtol=0.1)


@pytest.mark.parametrize("period", [2, 7, 12, 52])
def test_the_highest_beta_leaves_the_filter_stable(period):
    alphas, shares = (one.ravel() for one in np.meshgrid(*[[0.01, 0.1, 0.4, 0.95]] * 2))
    points = np.zeros((6 + period, 16))
    points[0], points[1], points[2], points[3] = alphas, 1, shares, 1
    _, _, betas, gammas = _run(np.ones(1), np.zeros(6, dtype=bool), points, np.empty((1, 16)))
    for alpha, beta, gamma, phi in np.broadcast(alphas, betas, gammas, [[0.8], [1]]):
        transition = block_diag([[1, phi], [0, phi]], np.roll(np.eye(period), 1, axis=0))
        gains, weights = np.zeros((2, 2 + period))
        gains[:3], weights[[0, 1, -1]] = (alpha, beta, gamma), (1, phi, 1)
        assert np.abs(np.linalg.eigvals(transition - np.outer(gains, weights))).max() < 1 + 1e-9


def test_finds_no_trend_or_season_in_noise():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 40)))
    assert AutoETSForecaster(season_length=4).fit(noise).form_.count("A,N,N") >= 32


@pytest.mark.parametrize("length", [6, 10])
def test_continues_a_short_line(length):
    forecast = AutoETSForecaster().fit(pd.Series(np.arange(1.0, length + 1))).predict([1, 2])
    np.testing.assert_allclose(forecast, [length + 1, length + 2], rtol=1e-5)


@FAMILY
@pytest.mark.parametrize("level", [0, 50])
def test_takes_a_second_season_from_a_decomposition(name, level):
    steps = np.arange(24 * 47)
    signal = level + 3 * np.sin(2 * np.pi * steps / 24) + 4 * (steps % 168 >= 120)
    y = pd.Series(signal + np.random.default_rng(0).normal(0, 0.3, len(steps)))
    forecaster = make(name, season_length=(24, 168)).fit(y[:900])
    forecast = forecaster.update(y[900:950], update_params=False).predict(range(1, 169))
    assert np.abs(forecast - signal[950:1118]).mean() < 0.2


@pytest.mark.parametrize("period", [4, 7])
@pytest.mark.parametrize("kind", ["additive", "multiplicative"])
def test_classical_indices_equal_statsmodels(kind, period):
    values = quarters().to_numpy().copy()
    expected = seasonal_decompose(values, kind, period=period).seasonal[:period]
    np.testing.assert_allclose(mean_season(values, period, kind == "multiplicative"), expected)


def test_a_multiplicative_season_survives_a_closure():
    y = quarters(length=120)
    forecaster = AutoETSForecaster(season_length=4).fit(y[:80])
    forecaster.update(y[80:108].mask(y.index[80:108] < 88, 0), update_params=False)
    assert forecaster.form_.endswith("M")
    np.testing.assert_allclose(forecaster.predict([1, 2, 3, 4]), y[108:112], rtol=0.2)


def test_refuses_zero_under_a_multiplicative_error():
    with pytest.raises(ValueError, match=r"positive values for a multiplicative error.* row 0"):
        AutoETSForecaster(error="multiplicative").fit(pd.Series(np.arange(20.0)))


def test_another_series_starts_from_its_own_mean():
    rng = np.random.default_rng(1)
    model = AutoETSModel(season_length=1).fit(TimeSeries.from_values(rng.normal(size=200)))
    other = np.r_[9, rng.normal(5, 1, 99)]
    assert model.params_["alpha"] < 0.01
    assert model.predict(1, TimeSeries.from_values(other)).first_value() == pytest.approx(
        other.mean()
    )


@FAMILY
def test_finds_the_season_of_the_airline_series(name):
    y = load_airline()
    forecaster = make(name).fit(y[:-12])
    assert forecaster.season_length_ == 12
    assert np.abs(forecaster.predict(FH) - y[-12:]).mean() < 23


@FAMILY
def test_finds_a_yearly_spike(name):
    days = pd.date_range("2019-01-01", periods=4 * 365 + 60)
    y = pd.Series(2 + 80 * np.exp(-(((days.dayofyear - 35) / 4) ** 2)), days)
    assert make(name).fit(y[:-60]).predict(range(1, 61)).max() == pytest.approx(82, rel=0.05)


@FAMILY
def test_gaps_keep_the_season_in_phase(name):
    y = sine(132) + np.random.default_rng(0).normal(0, 0.02, 132)
    gapped = y[:120].copy()
    gapped.iloc[[0, 1, 2, 30, 31, 77, 118, 119]] = np.nan
    forecast = make(name, season_length=12).fit(gapped).predict(FH)
    np.testing.assert_allclose(forecast, y[120:], atol=0.15)


@pytest.mark.parametrize("name", ["AutoETS", "HoltWinters", "Theta", "ARIMA"])
@pytest.mark.parametrize("gap", [7, 400])
def test_a_gap_before_the_forecast_counts_as_steps_ahead(name, gap):
    noise = np.random.default_rng(0).normal(size=(2, 600))
    y = pd.Series(noise[0].cumsum() + noise[1]) + 9 * sine(600, level=0).to_numpy()
    forecaster = make(name, season_length=12)
    forecaster.set_params(**{"constant" if name == "ARIMA" else "rescale_intervals": False})
    expected = forecaster.fit(y).predict_var(np.add(FH, gap))
    forecaster.update(pd.Series(np.nan, range(600, 600 + gap)), update_params=False)
    np.testing.assert_allclose(forecaster.predict_var(FH), expected, rtol=1e-6)


def test_paths_start_apart_after_a_gap():
    walk = np.random.default_rng(0).normal(size=500).cumsum()
    model = AutoETSModel(random_state=0).fit(TimeSeries.from_values(np.r_[walk, [np.nan] * 24]))
    paths = model.predict(2, num_samples=2000).all_values()[:, 0]
    assert paths[0].std() == pytest.approx(5, rel=0.15)
    assert np.diff(paths, axis=0).std() == pytest.approx(1, rel=0.15)


@FAMILY
@pytest.mark.parametrize("later", [0.3, 3])
def test_intervals_follow_the_size_of_recent_errors(name, later):
    y = pd.Series(np.random.default_rng(0).normal(size=1300) * np.repeat([1, later], [900, 400]))
    forecaster = make(name, season_length=1).fit(y[:900]).update(y[900:], update_params=False)
    np.testing.assert_allclose(np.sqrt(forecaster.predict_var([1, 2, 3])), later, rtol=0.25)


def test_a_stream_gives_the_intervals_of_the_whole_series():
    y = pd.Series(np.random.default_rng(0).standard_t(2, 1500).cumsum())
    forecaster = HoltWintersForecaster().fit(y[:300])
    whole = [Record(y.to_numpy()[:, None])]
    expected = HoltWinters().fit([whole[0].head(300)]).variance(whole, [np.array([1500])], 12)
    for start in range(300, 1500, 150):
        forecaster.update(y[start : start + 150], update_params=False)
    np.testing.assert_allclose(forecaster.predict_var(FH), expected[0])


@FAMILY
def test_components_add_up_and_hold_their_parts(name):
    steps = np.arange(132)
    season = 3 * np.sin(2 * np.pi * steps / 12)
    y = pd.Series(steps / 10 - 5 + season + np.random.default_rng(0).normal(0, 0.05, 132))
    forecaster = make(name, season_length=12).fit(y[:120])
    parts = forecaster.predict_components(FH)
    level, trend, seasonal = np.hsplit(np.asarray(parts), 3)
    np.testing.assert_allclose((level + trend + seasonal)[:, 0], forecaster.predict(FH))
    np.testing.assert_allclose(level, 6.9, atol=0.15)
    np.testing.assert_allclose(trend[:, 0], np.arange(1, 13) / 10, atol=0.2)
    np.testing.assert_allclose(seasonal[:, 0], season[120:], atol=0.1)


@FAMILY
def test_new_products_in_a_panel_get_the_fallback(name):
    parts = {
        "a": quarters(),
        "b": pd.Series([5.0] * 3),
        "c": quarters(1),
        "d": pd.Series([5.0] * 9),
    }
    forecaster = make(name, season_length=4).fit(pd.concat(parts).to_frame("y"))
    alone = make(name, season_length=4).fit(parts["c"]).predict(FH)
    np.testing.assert_allclose(forecaster.predict(FH).loc["c", "y"], alone)
    assert len(forecaster.fallback_series_) == 2


@pytest.mark.parametrize("core", [AutoETS(season_length=(4, 12)), HoltWinters(), Theta()], ids=type)
def test_a_checkpoint_stands_for_the_values_before_it(core):
    records = [Record(np.column_stack([quarters(n), quarters(n + 2)]), number=n) for n in (0, 1)]
    core.fit([record.head(50) for record in records])
    resumed = dataclasses.replace(
        records[1].rows(57, None), checkpoint=Checkpoint(4, core.state_at(records[1], 61))
    )
    expected = core.predict(records, [np.array([63, 80])] * 2, 6)
    found = core.predict([records[0], resumed], [np.array([63, 80]), np.array([6, 23])], 6)
    np.testing.assert_allclose(found, expected)


def test_a_few_earlier_zeros_do_not_blow_up_the_interval():
    y = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.08, 400).cumsum()))
    y[350:353] = 0
    model = AutoETSForecaster().fit(y[:300]).update(y[300:], update_params=False)
    width = np.ptp(model.predict_interval([1], coverage=0.8).to_numpy())
    assert width == pytest.approx(2 * 1.28 * 0.08 * y.iloc[-1], rel=0.3)
