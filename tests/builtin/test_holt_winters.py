"""HoltWinters, against statsmodels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from sktime.datasets import load_airline
from statsmodels.tsa.api import ETSModel

from helpers import run_python, sine
from tsext.core import Record, estimation_widening
from tsext.darts import HoltWintersModel
from tsext.sktime import HoltWintersForecaster
from tsext_builtin.holt_winters import HoltWinters

FH = range(1, 15)


@pytest.mark.parametrize("seasonality", ["additive", "multiplicative"])
@pytest.mark.parametrize("trend", ["none", "linear", "damped"])
def test_equals_statsmodels(trend, seasonality):
    y = load_airline()[:62].reset_index(drop=True)
    y = (y - y.mean() * (seasonality == "additive")) / y.std(ddof=0)
    ours = HoltWintersForecaster(trend=trend, seasonality=seasonality, season_length=4)
    ours.set_params(rescale_intervals=False).fit(y)
    form = {"trend": None if trend == "none" else "add", "damped_trend": trend == "damped"}
    model = ETSModel(y, seasonal=seasonality, seasonal_periods=4, **form)
    theirs = model.fit(disp=False)
    if trend == "damped":
        # From its own start, statsmodels stops at a lower peak.
        start = np.r_[1 - 2e-4, 2e-4, 1e-7, 0.97, y[0], 0.05, np.full(4, seasonality != "additive")]
        lower, theirs = theirs, model.fit(start, disp=False)
        assert theirs.mse < lower.mse
    np.testing.assert_allclose(ours.predict(FH), theirs.forecast(14), atol=5e-3)
    np.testing.assert_allclose(ours.predict(np.arange(-61, 1)), theirs.fittedvalues, atol=5e-3)
    if seasonality == "additive":
        # statsmodels takes the parameters as known. With alpha near 1, a drift errs by 1 / sqrt(n).
        slope = np.cumsum(ours.params_["phi"] ** np.arange(14)) - 1
        known = theirs.get_prediction(62, 75).var_pred_mean
        drift = theirs.mse * slope**2 / 62 * (trend != "none")
        n_parameters = {"none": 6, "linear": 8, "damped": 9}[trend]
        expected = (known + drift) * estimation_widening(62, n_parameters)
        np.testing.assert_allclose(ours.predict_var(FH).iloc[:, 0], expected, rtol=2e-2)


@pytest.mark.parametrize("seed", range(6))
def test_is_as_likely_as_statsmodels_on_a_drifting_season(seed):
    noise = np.random.default_rng(seed).normal(size=(3, 120))
    season = noise[0].reshape(-1, 6).cumsum(axis=0).ravel()
    y = pd.Series(season + noise[1].cumsum() * seed / 4 + noise[2])
    errors = HoltWintersForecaster(season_length=6).fit(y).predict_residuals(y)
    theirs = ETSModel(y, trend="add", damped_trend=True, seasonal="add", seasonal_periods=6)
    assert np.square(errors).mean() == pytest.approx(theirs.fit(disp=False).mse, rel=0.02)


@pytest.mark.parametrize("start", [5, 100, 131])
def test_keeps_the_phase_on_later_data(start):
    y = sine(180) + np.random.default_rng(0).normal(0, 0.01, 180)
    series = TimeSeries.from_series(y)
    forecast = HoltWintersModel().fit(series[:125]).predict(12, series[start : start + 15] + 3)
    np.testing.assert_allclose(forecast.values()[:, 0], y[start + 15 : start + 27] + 3, atol=0.1)


def test_each_column_finds_its_own_season():
    frame = pd.DataFrame({"a": sine(120, 7), "b": sine(120, 12)})
    frame += np.random.default_rng(0).normal(0, 0.1, frame.shape)
    assert HoltWintersForecaster().fit(frame).season_length_ == [7, 12]


@pytest.mark.parametrize(("length", "season_length"), [(24, 12), (8, 1)])
def test_intervals_allow_for_the_fitted_parameters(length, season_length):
    steps = np.arange(length + 6)
    signal = 5 * np.sin(2 * np.pi * steps / 12) if season_length > 1 else steps
    y = pd.DataFrame(signal[:, None] + np.random.default_rng(0).normal(size=(len(steps), 300)))
    forecaster = HoltWintersForecaster(season_length=season_length).fit(y[:length])
    bounds = forecaster.predict_interval(range(1, 7), coverage=0.95).to_numpy()
    is_inside = (bounds[:, ::2] <= y[length:]) & (y[length:] <= bounds[:, 1::2])
    assert 0.9 < is_inside.to_numpy().mean() < 0.995


def test_gives_the_same_forecast_without_numba():
    code = """
        import sys
        sys.modules["numba"] = None
        import numpy as np
        from tsext.core import Record
        from tsext_builtin.holt_winters import HoltWinters
        records = [Record(5 + np.sin(np.arange(40.0) ** 1.1)[:, None] + np.arange(40)[:, None] % 4)]
        core = HoltWinters(season_length=4).fit(records)
        print(*core.predict(records, [np.array([40])], 5).ravel())
    """
    records = [Record(5 + np.sin(np.arange(40.0) ** 1.1)[:, None] + np.arange(40)[:, None] % 4)]
    expected = HoltWinters(season_length=4).fit(records).predict(records, [np.array([40])], 5)
    np.testing.assert_allclose(np.array(run_python(code).split(), float), expected.ravel(), 1e-5)


def test_a_model_of_version_1_keeps_its_forecasts():
    old = {
        "channels": np.array([1]),
        "level": np.array([0.0]),
        "scale": np.array([2.0]),
        "period": 2,
        "params": {"alpha": 0.5, "beta": 0.1, "gamma": 0.2, "phi": 0.9},
        "initial": np.array([5, 0.5, 0.8, 1.2]),
        "final": np.array([9, 0.5, 0.8, 1.2]),
        "variance": 0.25,
        "first_value": 6.0,
        "span": (0, 14),
    }
    y = 2 * (6.0 + np.arange(14) / 3 - 2 * (np.arange(14) % 2))
    core = HoltWinters.from_state({"seasonality": "multiplicative"}, {"models_": [[old]]})
    records = [Record(np.column_stack([np.full(14, 3.0), y, np.full(14, 7.0)]))]
    forecast = pickle.loads(pickle.dumps(core)).predict(records, [np.array([14])], 3)[0]
    model = ETSModel(y / 2, trend="add", damped_trend=True, seasonal="mul", seasonal_periods=2)
    expected = 2 * model.smooth(np.r_[0.5, 0.1, 0.2, 0.9, old["initial"]]).forecast(3)
    np.testing.assert_allclose(forecast, np.column_stack([[3] * 3, expected, [7] * 3]))
