import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from pmdarima.arima import KPSSTest
from scipy import stats
from sktime.datasets import load_airline
from statsmodels.tsa.arima_process import arma_generate_sample
from statsmodels.tsa.statespace.sarimax import SARIMAX

from tsext.darts import ARIMAModel, AutoARIMAModel
from tsext.sktime import ARIMAForecaster, AutoARIMAForecaster
from tsext_builtin.arima import AutoARIMA, auto_arima, kalman
from tsext_builtin.arima.likelihood import coefficients, deviance, has_roots_beyond
from tsext_builtin.arima.statespace import Filter

AIRLINE = {"order": (0, 1, 1), "seasonal_order": (0, 1, 1), "season_length": 12}


def arma(ar, ma, length, seed=0):
    noise = np.random.default_rng(seed).standard_normal
    return pd.Series(arma_generate_sample([1, *-np.array(ar)], [1, *ma], length, distrvs=noise))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(0, 2)] * 2), st.integers(0, 99))
def test_compiled_likelihood_equals_statsmodels(orders, seed):
    rng, (p, q, big_p, big_q) = np.random.default_rng(seed), orders
    values, free = rng.normal(size=150), rng.uniform(-1.5, 1.5, sum(orders))
    parts = np.split(free, np.cumsum(orders[:3]))
    params = np.concatenate(
        [s * coefficients(x) for s, x in zip((1, -1, 1, -1), parts, strict=True)]
    )
    model = SARIMAX(values, None, (p, 0, q), (big_p, 0, big_q, 5), concentrate_scale=True)
    model.ssm.tolerance = 0
    ours = -75 * deviance(free, np.array([*orders, 5]), values[None])
    assert ours == pytest.approx(model.loglike(params), rel=1e-7)


@pytest.mark.parametrize("gaps", [[], [5, 30, 31, 77, 143]])
def test_airline_model_equals_statsmodels(gaps):
    y = np.log(load_airline())
    y.iloc[gaps] = np.nan
    ours = ARIMAForecaster(**AIRLINE).fit(y)
    theirs = SARIMAX(y, None, (0, 1, 1), (0, 1, 1, 12)).fit(disp=False)
    params = [*ours.params_["ma"], *ours.params_["seasonal_ma"], ours.params_["sigma2"]]
    np.testing.assert_allclose(params, theirs.params, rtol=5e-3)
    fh, expected = range(1, 25), theirs.get_forecast(24)
    np.testing.assert_allclose(ours.predict(fh), expected.predicted_mean, atol=1e-3)
    # statsmodels takes the two coefficients as known.
    n = 131 - len(gaps)
    widening = (n + 2) / (n - 2) * (stats.t(n - 2).ppf(0.95) / stats.norm.ppf(0.95)) ** 2
    variances = ours.predict_var(fh).squeeze()
    np.testing.assert_allclose(variances, widening * expected.var_pred_mean, rtol=5e-3)
    np.testing.assert_allclose(ours.residuals_[20:], theirs.resid[20:], atol=1e-3)
    np.testing.assert_allclose(ours.predict_residuals(y)[13:], ours.residuals_[13:], atol=1e-9)
    if not gaps:
        assert [ours.aic_, ours.bic_] == pytest.approx([theirs.aic, theirs.bic], abs=0.02)


@pytest.mark.parametrize("d", [0, 1])
def test_regression_constant_and_summary_are_in_the_datas_units(d):
    X = pd.DataFrame({"price": np.random.default_rng(1).normal(50, 9, 205), "unused": 3.0})
    noise = arma([0.6], [], 200)
    y = 700 + 4 * X["price"][:200] + 10 * ((noise + 0.3).cumsum() if d else noise)
    ours = ARIMAForecaster(order=(1, d, 0), constant=True).fit(y, X[:200])
    table = np.column_stack([np.arange(205) ** d, X["price"]])
    found = ours.params_
    params = np.r_[found["constant"], found["covariates"], found["ar"], found["sigma2"]]
    model = SARIMAX(y, table[:200], (1, d, 0), use_exact_diffuse=True)
    theirs = model.fit(params, method="nm", maxiter=2000, disp=False)
    np.testing.assert_allclose(params, theirs.params, rtol=2e-3)
    np.testing.assert_allclose(
        ours.predict(range(1, 6), X), theirs.forecast(5, exog=table[200:]), 1e-4
    )
    assert f"{found['covariates'][0]:.4f}" in str(ours.summary())


def test_no_constant_pulls_towards_zero():
    y = 5 + arma([0.5], [], 100)
    forecaster = ARIMAForecaster(order=(1, 0, 0), constant=False).fit(y)
    assert forecaster.predict([1]).item() == pytest.approx(forecaster.params_["ar"][0] * y[99])


def test_new_value_moves_the_forecast_by_phi():
    y, forecasts = arma([0.7], [], 100), []
    for value in (0.0, 100.0):
        forecaster = ARIMAForecaster(order=(1, 0, 0)).fit(y)
        phi, longer = forecaster.params_["ar"][0], pd.concat([y, pd.Series([value], [100])])
        forecasts.append(forecaster.update(longer[-6:], update_params=False).predict([1]).item())
        assert forecaster.params_["ar"][0] == phi
        model = ARIMAModel(order=(1, 0, 0)).fit(TimeSeries.from_values(y.to_numpy()))
        in_darts = model.predict(1, TimeSeries.from_values(longer.to_numpy()))
        assert in_darts.first_value() == pytest.approx(forecasts[-1])
    assert forecasts[1] - forecasts[0] == pytest.approx(100 * phi)


@pytest.mark.parametrize(("d", "big_d"), [(0, 0), (1, 1), (2, 2)])
def test_the_filter_equals_statsmodels_across_gaps(d, big_d):
    values = np.random.default_rng(0).normal(size=300).cumsum()
    values[[0, 3, 40, 41, 42, 299]] = np.nan
    arma = [0.5, -0.2, 0.4, 0.3, -0.6]
    model = {"order": (2, d, 1), "seasonal_order": (1, big_d, 1), "period": 4, "arma": arma}
    expected = SARIMAX(values, None, (2, d, 1), (1, big_d, 1, 4)).filter([*arma, 1.0])
    ours, origins = Filter(model, values, 1, None), np.arange(20, 300)
    np.testing.assert_allclose(ours.means(origins)[:, 0], expected.forecasts[0, 20:], atol=1e-6)
    variances = expected.forecasts_error_cov[0, 0, 20:]
    np.testing.assert_allclose(ours.variances(origins)[:, 0], variances, rtol=1e-6)


def test_rounding_does_not_build_up_in_a_long_filter():
    model = {"order": (1, 2, 1), "seasonal_order": (0, 2, 0), "period": 4, "arma": [0.5, -0.8]}
    variance = Filter(model, np.zeros(50_000), 1, None).variances(np.array([50_000]))
    assert variance.item() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_kpss_equals_pmdarimas_and_roots_equal_numpys(seed):
    values = arma([0.8], [], 300, seed).to_numpy()
    level = np.interp(auto_arima._kpss(values), [0.347, 0.463, 0.574, 0.739], [10, 5, 2.5, 1])
    assert level / 100 == pytest.approx(KPSSTest().should_diff(values)[0])
    free = values[: seed + 1] / 2
    nearest = 1 / np.abs(np.roots([1, *-coefficients(free)])).max()
    assert has_roots_beyond(free, 0.999 * nearest)
    assert not has_roots_beyond(free, 1.001 * nearest)


def test_regression_with_gaps_equals_statsmodels():
    X = pd.DataFrame({"price": np.random.default_rng(1).normal(0, 1, 120)})
    y = (2 * X["price"] + arma([0.6], [], 120)).mask(np.arange(120) % 7 == 3)
    found = ARIMAForecaster(order=(1, 0, 0)).fit(y, X).params_
    theirs = SARIMAX(y, X.assign(one=1), (1, 0, 0)).fit(disp=False)
    params = np.r_[found["covariates"], found["constant"], found["ar"], found["sigma2"]]
    np.testing.assert_allclose(params, theirs.params, atol=1e-3)


@pytest.mark.parametrize(
    ("start", "stop", "spike", "n_searches"),
    [(1000, 1100, 0, 1), (1000, 1101, 0, 2), (1000, 1020, 50, 2), (900, 920, 0, 3)],
)
def test_update_keeps_a_long_series_orders_until_it_has_changed(
    monkeypatch, start, stop, spike, n_searches
):
    y, searches, search = arma([0.5, -0.6], [], stop), [], AutoARIMA._search
    y.iloc[-1] += spike
    monkeypatch.setattr(AutoARIMA, "_search", lambda *given: searches.append(1) or search(*given))
    forecaster = AutoARIMAForecaster(season_length=1, criterion="bic").fit(y[:start])
    forecaster = pickle.loads(pickle.dumps(forecaster))
    forecaster.update(y[start : start + 10]).update(y[start + 10 :])
    assert len(searches) == n_searches
    fresh = ARIMAForecaster(order=forecaster.order_).fit(y)
    np.testing.assert_allclose(forecaster.predict([1, 5]), fresh.predict([1, 5]), atol=1e-3)


def test_update_follows_noise_to_a_new_level():
    y = pd.Series(np.random.default_rng(0).normal(10, 1, 1260) + 10 * (np.arange(1260) >= 1200))
    forecaster = AutoARIMAForecaster().fit(y[:1200])
    assert forecaster.order_ == (0, 0, 0)
    np.testing.assert_allclose(forecaster.update(y[1200:]).predict([1, 10]), 20, atol=1)


def test_backtest_filters_once_and_in_blocks(monkeypatch):
    series = TimeSeries.from_values(arma([0.7], [0.4], 400).cumsum().to_numpy())
    model, calls, run = ARIMAModel().fit(series[:100]), [], kalman.predicted_states
    monkeypatch.setattr(kalman, "predicted_states", lambda *given: calls.append(1) or run(*given))
    whole = model.historical_forecasts(series, start=100, forecast_horizon=3, retrain=False)
    assert (len(whole), len(calls)) == (298, 1)
    monkeypatch.setattr("tsext_builtin.arima.statespace._CELLS_PER_BLOCK", 250)
    blocks = model.historical_forecasts(series, start=100, forecast_horizon=3, retrain=False)
    assert len(calls) > 30
    np.testing.assert_allclose(blocks.values(), whole.values(), atol=1e-7)


@pytest.mark.parametrize("method", ["stepwise", "full"])
def test_search_finds_the_true_orders(method):
    y = arma([0.5, -0.6], [], 500).cumsum()
    forecaster = AutoARIMAForecaster(method=method, criterion="bic", d=1, max_order=4).fit(y)
    assert forecaster.order_ == (2, 1, 0)
    expected = SARIMAX(y, order=(2, 1, 0)).fit(disp=False)
    assert forecaster.bic_ == pytest.approx(expected.bic, abs=0.02)


def test_search_finds_the_airline_model():
    forecaster = AutoARIMAForecaster(season_length=12, d=1, D=1).fit(np.log(load_airline()))
    assert (forecaster.order_, forecaster.seasonal_order_) == ((0, 1, 1), (0, 1, 1))


@pytest.mark.parametrize(
    "values", [np.full(40, 7.0), 3.0 * np.arange(40), np.resize([1.0, 5, 2, 9], 40)], ids=str
)
def test_search_continues_an_exact_pattern(values):
    model = AutoARIMAModel(season_length=4).fit(TimeSeries.from_values(values[:32]))
    np.testing.assert_allclose(model.predict(8).values()[:, 0], values[32:], atol=1e-4)


def test_units_change_nothing_in_the_search():
    y = load_airline()
    fits = [
        AutoARIMAForecaster(season_length=12).fit(y * k + c)
        for k, c in ((1, 0), (1e-6, 0), (1e6, 1e9))
    ]
    assert len({(fit.order_, fit.seasonal_order_) for fit in fits}) == 1
    np.testing.assert_allclose(fits[1].predict([9]) * 1e6, fits[0].predict([9]), rtol=1e-4)
    np.testing.assert_allclose((fits[2].predict([9]) - 1e9) / 1e6, fits[0].predict([9]), rtol=1e-4)


@pytest.mark.parametrize(
    ("forecaster", "words"),
    [
        (AutoARIMAForecaster(max_iter=1), "no model that converged.*max_iter"),
        (ARIMAForecaster(max_iter=1), "did not converge.*max_iter"),
        (AutoARIMAForecaster(criterion="r2"), "'criterion'.*'aicc'"),
        (ARIMAForecaster(seasonal_order=(0, 1, 1, 12)), "season_length"),
        (ARIMAForecaster(seasonal_order=(0, 1, 1), season_length=1), "season_length above"),
        (ARIMAForecaster(**AIRLINE | {"season_length": 365}), "limit is 400"),
    ],
)
def test_errors_name_the_cause(forecaster, words):
    with pytest.raises(ValueError, match=words):
        forecaster.fit(load_airline())


def test_converges_on_the_ridge_where_ar_and_ma_cancel():
    walk = np.random.default_rng(0).normal(size=(748, 120))[-1].cumsum()
    ours = ARIMAForecaster().fit(pd.Series(walk))
    assert ours.aic_ <= SARIMAX(walk, order=(1, 1, 1)).fit(disp=False).aic + 1e-3


@pytest.mark.parametrize("length", [5, 6, 10])
def test_search_continues_a_short_line(length):
    forecast = AutoARIMAForecaster().fit(pd.Series(np.arange(1.0, length + 1))).predict([1, 2])
    np.testing.assert_allclose(forecast, [length + 1, length + 2])


def test_season_is_found_unless_the_orders_leave_it_out():
    y = load_airline()
    for make in (ARIMAForecaster, AutoARIMAForecaster):
        forecaster = make().fit(y[:-12])
        assert forecaster.season_length_ == 12
        assert np.abs(forecaster.predict(range(1, 13)) - y[-12:]).mean() < 20
    assert ARIMAForecaster(order=(1, 1, 1)).fit(y).seasonal_order_ == (0, 0, 0)
    with pytest.raises(ValueError, match=r"season_length above 1\. The data shows 1"):
        ARIMAForecaster(seasonal_order=(0, 1, 1)).fit(np.random.default_rng(0).normal(size=99))


def test_interval_allows_for_the_error_of_the_drift():
    y = pd.Series(np.random.default_rng(0).normal(1, 1, 11).cumsum())
    forecaster, steps = ARIMAForecaster(order=(0, 1, 0), constant=True).fit(y), np.arange(1, 21)
    variances = forecaster.predict_var(steps).squeeze().to_numpy()
    # The drift is the mean of ten changes.
    np.testing.assert_allclose(variances / variances[0], (steps + steps**2 / 10) / 1.1)


def test_default_orders_leave_out_a_season_that_does_not_help():
    noise = np.random.default_rng(0).normal(size=96)
    walk, wave = noise.cumsum(), noise + 5 * np.sin(2 * np.pi * np.arange(96) / 12)
    forecaster = ARIMAForecaster(season_length=12).fit(pd.DataFrame({"walk": walk, "wave": wave}))
    assert forecaster.seasonal_order_ == [(0, 0, 0), (0, 1, 1)]
