"""VAR, Prophet and Naive2, and what all local models share."""

import logging

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from scipy import stats
from scipy.signal import lfilter
from sktime.datasets import load_airline
from statsmodels.tsa.api import VAR, AutoReg, seasonal_decompose

import tsext.darts
import tsext.sktime
from helpers import sine
from tsext.core import Record
from tsext.darts import Naive2Model, ProphetModel
from tsext.sktime import Naive2Forecaster, ProphetForecaster, VARForecaster

FH = range(1, 15)
FILTERS = ["ARIMA", "AutoARIMA", "VAR", "HoltWinters", "AutoETS", "Theta"]


def coupled(length=300, seed=0):
    values = np.random.default_rng(seed).normal(size=(length, 2)) @ [[1, 0.8], [0, 0.6]]
    for t in range(2, length):
        values[t] += values[t - 1] @ [[0.5, 0.3], [0, 0.2]] - 0.4 * values[t - 2]
    return pd.DataFrame(values * [1, 100] + [5, -30], columns=["a", "b"])


def test_var_equals_statsmodels():
    y, X = coupled(), pd.DataFrame({"x": np.random.default_rng(1).normal(4, 2, 314)})
    ours = VARForecaster(criterion="bic", covariate_effect="carried").fit(y, X[:300])
    theirs = VAR(y.to_numpy(), X[:300].to_numpy()).fit(8, ic="bic")
    assert ours.order_ == theirs.k_ar == 2
    mean = theirs.forecast(y.to_numpy(), 14, X[300:].to_numpy())
    np.testing.assert_allclose(ours.predict(FH, X), mean)
    # statsmodels takes the 6 coefficients of each equation, from 298 steps, as known.
    sums = theirs.ma_rep(13).cumsum(axis=0)
    covariances = theirs.mse(14) + sums @ theirs.sigma_u @ sums.mT / 298
    widening = (298 + 6) / 298 * (stats.t(298 - 6).ppf(0.95) / stats.norm.ppf(0.95)) ** 2
    np.testing.assert_allclose(ours.predict_var(FH, X), widening * covariances.diagonal(0, 1, 2))
    np.testing.assert_allclose(ours.predict(np.arange(-297, 1), X), theirs.fittedvalues)


@pytest.mark.parametrize("criterion", ["aic", "bic", "hqic"])
def test_var_chooses_the_order_that_statsmodels_does(criterion):
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=(200, 3))
        values = noise[1:] + 0.8 * noise[:-1]
        expected = 1 + np.argmin(VAR(values).select_order(7).ics[criterion][1:])
        assert VARForecaster(criterion=criterion, max_order=7).fit(values).order_ == expected


def test_var_continues_columns_that_follow_exactly_from_their_past():
    y = pd.DataFrame({"a": sine(114), "b": sine(114, period=7)})
    np.testing.assert_allclose(VARForecaster().fit(y[:100]).predict(FH), y[100:], rtol=1e-6)


def test_var_of_one_column_is_an_autoregression():
    y = coupled()["a"]
    expected = AutoReg(y, 3, trend="ct").fit().forecast(14)
    np.testing.assert_allclose(VARForecaster(order=3, trend=True).fit(y).predict(FH), expected)


def test_var_reaches_back_over_a_season():
    rng = np.random.default_rng(0)
    signal = np.tile(rng.normal(size=48), 21)
    y = pd.Series(signal[:960] + rng.normal(0, 0.1, 960))
    np.testing.assert_allclose(VARForecaster().fit(y).predict(FH), signal[:14], atol=0.3)


def test_var_takes_late_spikes_for_no_explosion_but_follows_real_growth():
    spikes = pd.Series(np.r_[0, 1, np.zeros(20), 1, np.zeros(12), 1, 2, 9])
    assert VARForecaster().fit(spikes).predict(FH).max() < 30
    growth = pd.Series(1.1 ** np.arange(74))
    np.testing.assert_allclose(VARForecaster().fit(growth[:60]).predict(FH), growth[60:], rtol=1e-5)


@pytest.mark.parametrize("is_carried", [False, True])
def test_var_finds_whether_a_covariates_effect_lasts(is_carried):
    noise, x = np.random.default_rng(0).normal(0, [[0.05], [1]], (2, 314))
    effect = lfilter([1], [1, -0.8 * is_carried], 2 * x)
    y, X = pd.Series(effect + lfilter([1], [1, -0.8], noise)), pd.DataFrame({"x": x})
    forecast = VARForecaster().fit(y[:300], X[:300]).predict(FH, X[300:])
    np.testing.assert_allclose(forecast, effect[300:], atol=0.2)


def test_var_samples_keep_the_correlation_of_columns():
    model = tsext.darts.VARModel(random_state=0).fit(TimeSeries.from_dataframe(coupled()))
    samples = model.predict(1, num_samples=2000).all_values()[0]
    assert np.corrcoef(samples)[0, 1] == pytest.approx(0.8, abs=0.06)


def test_singular_var_names_the_columns():
    y = coupled().assign(c=np.random.default_rng(0).random(300), total=lambda y: y.a + y.b)
    with pytest.raises(ValueError, match=r"singular.*\['a', 'b', 'total'\]"):
        VARForecaster().fit(y)


def test_prophet_equals_its_package_and_learns_holidays():
    from prophet import Prophet

    days = pd.date_range("2021-01-01", periods=760)
    is_holiday = (days.month == 12) & (days.day == 25)
    noise = np.random.default_rng(0).normal(0, 0.3, 760)
    y = pd.Series(20 + np.arange(760) / 50 + (days.weekday > 4) + 8 * is_holiday + noise, days)
    ours = ProphetForecaster(country_holidays="DE").fit(y[:700])
    logging.getLogger("cmdstanpy").disabled = True
    theirs = Prophet().add_country_holidays("DE").fit(pd.DataFrame({"ds": days, "y": y})[:700])
    logging.getLogger("cmdstanpy").disabled = False
    expected = theirs.predict(pd.DataFrame({"ds": days[700:]}))
    np.testing.assert_allclose(ours.predict(range(1, 61)), expected["yhat"], atol=0.05)
    np.testing.assert_allclose(ours.predict(range(1, 61)), y[700:], atol=1.2)
    width = np.diff(ours.predict_interval(range(1, 61), coverage=0.8)).mean()
    assert width == pytest.approx((expected["yhat_upper"] - expected["yhat_lower"]).mean(), rel=0.1)
    assert np.abs(ours.predict_residuals(y[:700])).mean(skipna=False) < 0.3


def test_prophet_takes_extra_seasons_in_steps_without_dates():
    values = sine(130, period=12.5).to_numpy()
    model = ProphetModel(season_length=12.5).fit(TimeSeries.from_values(values[:110]))
    np.testing.assert_allclose(model.predict(20).values()[:, 0], values[110:], atol=0.02)
    with pytest.raises(ValueError, match="dates for holidays"):
        ProphetModel(country_holidays="US").fit(TimeSeries.from_values(values))
    with pytest.raises(ValueError, match="country_holidays='Atlantis'"):
        ProphetForecaster(country_holidays="Atlantis").fit(sine(30))


@pytest.mark.parametrize("period", [12, 7])
def test_naive2_follows_the_classical_decomposition(period):
    y = sine(100, period) * np.linspace(1, 1.2, 100)
    season = seasonal_decompose(y, "multiplicative", period=period).seasonal.to_numpy()
    expected = y.iloc[-1] / season[-1] * np.resize(season[-period:], 14)
    np.testing.assert_allclose(Naive2Forecaster(season_length=period).fit(y).predict(FH), expected)


def test_naive2_without_a_season_and_around_zero():
    noise = TimeSeries.from_values(np.random.default_rng(1).random(100))
    assert set(Naive2Model(season_length=12).fit(noise).predict(5).values().flat) == {
        noise.last_value()
    }
    wave = sine(114, level=0)
    forecast = Naive2Forecaster(season_length=12).fit(wave[:100]).predict(FH)
    np.testing.assert_allclose(forecast, wave[100:], atol=1e-9)


@pytest.mark.parametrize("name", FILTERS)
def test_panel_gets_a_model_for_each_series(name, monkeypatch):
    monkeypatch.setattr("tsext.core._local._WORTH_PROCESSES", 0 if name == "VAR" else 99)
    make = getattr(tsext.sktime, f"{name}Forecaster")
    parts = {key: coupled(60 + 9 * n, n)[["a"]] * 10**n for n, key in enumerate("zyxw")}
    forecaster = make(n_jobs=2).fit(pd.concat(parts))
    together = forecaster.predict(FH)
    for key, part in parts.items():
        np.testing.assert_allclose(together.loc[key], make().fit(part).predict(FH))
    more = forecaster.update(pd.concat({"new": parts["z"]}), update_params=False).predict(FH)
    np.testing.assert_allclose(more.loc["w"], together.loc["w"])
    np.testing.assert_allclose(more.loc["new"], 5, atol=1.5)
    series = [*map(TimeSeries.from_dataframe, parts.values())]
    listed = getattr(tsext.darts, f"{name}Model")().fit(series).predict(14, series)
    for key, forecast in zip(parts, listed, strict=True):
        np.testing.assert_allclose(forecast.values(), together.loc[key])


@pytest.mark.parametrize("name", FILTERS)
def test_darts_conformal_and_anomaly_models_accept_them(name):
    from darts.ad import ForecastingAnomalyModel, NormScorer
    from darts.models import ConformalNaiveModel

    values = coupled()[["a"]].to_numpy().copy()
    model = getattr(tsext.darts, f"{name}Model")().fit(TimeSeries.from_values(values[:150]))
    series = TimeSeries.from_values(values)
    conformal = ConformalNaiveModel(model, [0.1, 0.5, 0.9])
    low, middle, high = conformal.predict(1, series, predict_likelihood_parameters=True).values()[0]
    assert middle == pytest.approx(model.predict(1, series).first_value(), abs=0.25)
    assert 2 < high - low < 4.5
    values[250] += 15
    scores = ForecastingAnomalyModel(model, NormScorer()).score(TimeSeries.from_values(values))
    assert scores.to_series().idxmax() in (250, 251)


@pytest.mark.parametrize("name", ["ARIMA", "HoltWinters", "VAR"])
def test_default_darts_backtest_starts_where_a_fit_is_possible(name):
    series = TimeSeries.from_values(np.random.default_rng(0).normal(size=14))
    model = getattr(tsext.darts, f"{name}Model")()
    last = model.historical_forecasts(series).values()[-1:]
    np.testing.assert_allclose(last, model.fit(series[:-1]).predict(1).values())


def test_var_with_a_column_that_starts_late():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "late"])
    frame.iloc[:-3, 1] = 0
    assert tsext.sktime.VARForecaster().fit(frame).order_ <= 2
    with pytest.raises(ValueError, match="'late' of the series varies only at one end"):
        tsext.sktime.VARForecaster(order=3).fit(frame)


def test_auto_arima_continues_a_parabola():
    y = pd.Series(np.arange(63.0) ** 2)
    forecaster = tsext.sktime.AutoARIMAForecaster(season_length=12).fit(y[:60])
    np.testing.assert_allclose(forecaster.predict([1, 2, 3]), y[60:], rtol=0.01)


@pytest.mark.parametrize(("name", "first"), [("VARModel", 13), ("AutoARIMAModel", 7)])
def test_default_backtest_starts_where_the_columns_and_covariates_can_be_fitted(name, first):
    noise = np.random.default_rng(0).normal(size=(16, 7))
    series, known = map(TimeSeries.from_values, np.hsplit(noise, [4]))
    forecasts = getattr(tsext.darts, name)().historical_forecasts(series, future_covariates=known)
    assert list(forecasts.time_index) == list(range(first, 16))


def test_default_backtest_counts_encoded_covariates_and_the_widest_series():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(14, 4)), pd.date_range("2021", periods=14)
    )
    series = [
        TimeSeries.from_dataframe(frame.iloc[:, :width].rename(columns=str)) for width in (2, 4)
    ]
    model = tsext.darts.VARModel(add_encoders={"cyclic": {"future": ["dayofweek"]}})
    assert [len(one) for one in model.historical_forecasts(series)] == [2, 2]


@pytest.mark.parametrize("name", ["ARIMA", "AutoARIMA", "VAR"])
def test_intervals_from_eight_steps_of_a_line_cover(name):
    rows = np.arange(50, 62) + np.random.default_rng(0).normal(0, 0.5, (40, 12))
    records = [Record(row[:8, None], number=number) for number, row in enumerate(rows)]
    core = getattr(tsext.sktime, f"{name}Forecaster")._core_class(n_jobs=1).fit(records)
    low, high = core.quantiles(records, [np.array([8])] * 40, 4, np.array([0.025, 0.975])).T[:, 0]
    assert np.mean((low < rows.T[8:]) & (rows.T[8:] < high)) > 0.88


def test_baselines_find_the_season():
    y = load_airline()
    for make in (tsext.sktime.SeasonalNaiveForecaster, Naive2Forecaster):
        found, given = (make(season_length=one).fit(y).predict(FH) for one in (None, 12))
        pd.testing.assert_series_equal(found, given)


@pytest.mark.parametrize("name", ["ARIMA", "VAR", "Theta"])
def test_a_column_that_was_constant_walks_once_it_moves(name):
    y = coupled(400).assign(a=np.r_[np.full(380, 50.0), np.resize([52.0, 50], 20)])
    forecaster = getattr(tsext.sktime, f"{name}Forecaster")().fit(y[:60])
    assert not forecaster.predict_var([1, 3])["a"].any()
    forecaster.update(y[60:], update_params=False)
    np.testing.assert_allclose(forecaster.predict_var([1, 3])["a"], [4, 12])
    upper = forecaster.predict_quantiles([1, 4], alpha=[stats.norm.cdf(1)])["a"]
    np.testing.assert_allclose(upper.squeeze(), [52, 54])
    series = TimeSeries.from_dataframe(y)
    model = getattr(tsext.darts, f"{name}Model")(random_state=0).fit(series[:60])
    paths = model.predict(3, series, num_samples=2000)["a"].all_values()[:, 0]
    np.testing.assert_allclose(np.diff(paths, axis=0, prepend=50).std(axis=1), 2, rtol=0.05)


def test_var_looks_for_a_season_only_if_its_lags_could_span_one():
    noise = np.random.default_rng(0).normal(size=(300, 30))
    y = pd.DataFrame(noise + 5 * np.sin(2 * np.pi * np.arange(300) / 20)[:, None])
    assert VARForecaster().fit(y).seasons_ == []
    assert VARForecaster().fit(y * (y.columns < 2)).seasons_[0] == 20
