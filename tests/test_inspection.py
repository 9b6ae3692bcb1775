"""Permutation importance, and the plots that explain a forecast."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.models import LinearRegressionModel
from matplotlib import pyplot
from sklearn.linear_model import LinearRegression
from sktime.forecasting.compose import YfromX

from tsext import plotting
from tsext.darts import LinearModel
from tsext.inspection import permutation_importance
from tsext.sktime import LinearForecaster

DAYS = pd.date_range("2024-01-01", periods=200)
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), DAYS, ["wind", "price", "offer"])
Y = (20 + 3 * X["price"] + X["offer"] + RNG.normal(0, 0.5, 200)).rename("sales")
SERIES, KNOWN = TimeSeries.from_series(Y), TimeSeries.from_dataframe(X)
SETTINGS = {"horizon": 10, "n_windows": 4, "n_repeats": 3, "random_state": 0}


def check_ranks(table):
    assert table.index.tolist() == ["price", "offer", "wind"]
    # Shuffling adds twice a term's variance to the noise's.
    np.testing.assert_allclose(table["importance"], [73**0.5 - 1, 2, 0], rtol=0.35, atol=0.1)


@pytest.mark.parametrize("model", [LinearForecaster(), YfromX(LinearRegression())])
def test_importance_in_sktime(model):
    check_ranks(permutation_importance(model, Y, X, **SETTINGS))
    assert not model.is_fitted


@pytest.mark.parametrize(
    "model", [LinearModel(), LinearRegressionModel(lags=1, lags_future_covariates=[0])]
)
def test_importance_in_darts(model):
    check_ranks(permutation_importance(model, SERIES, future_covariates=KNOWN, **SETTINGS))


def test_past_covariates_count_in_the_first_window_too():
    leading = TimeSeries.from_dataframe(X.shift(-10).fillna(0))
    settings = SETTINGS | {"n_windows": 1}
    model = LinearModel(input_chunk_length=10, output_chunk_length=10)
    table = permutation_importance(model, SERIES, past_covariates=leading, **settings)
    assert table["importance"]["price"] > 2


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no covariate to shuffle"):
        permutation_importance(LinearForecaster(), Y, horizon=5)
    with pytest.raises(ValueError, match="200 steps, too few to hold out 250"):
        permutation_importance(LinearForecaster(), Y, X, horizon=50)
    with pytest.raises(ValueError, match="Give X to an sktime forecaster"):
        permutation_importance(LinearModel(), SERIES, X, horizon=5)


def test_importance_is_drawn_with_the_first_on_top():
    table = pd.DataFrame({"importance": [0.5, 0.1], "deviation": 0.01}, ["$price$", "wind"])
    (panel,) = plotting.plot_importance(table).axes
    assert [bar.get_width() for bar in panel.patches] == [10, 50]
    assert [label.get_text() for label in panel.get_yticklabels()] == ["wind", "$price$"]
    pyplot.close()


def test_both_hosts_components_are_drawn_alike():
    ours = LinearForecaster(output_chunk_length=7).fit(Y[:193], X[:193])
    theirs = LinearModel(output_chunk_length=7).fit(SERIES[:193], future_covariates=KNOWN)
    for parts in (ours.predict_components(range(1, 8), X[193:]), theirs.predict_components(7)):
        axes = plotting.plot_forecast_components(parts).axes
        lines = {panel.get_title("left"): panel.lines[0].get_ydata() for panel in axes}
        np.testing.assert_allclose(lines["sales: forecast"], ours.predict(range(1, 8), X[193:]))
        assert np.corrcoef(lines["sales: effect_price"], X["price"][193:])[0, 1] > 0.99
        pyplot.close()


def test_static_features_are_shuffled_among_the_series_in_both_hosts():
    kinds = np.arange(12) % 2
    values = (2 * kinds[:, None] - 1 + RNG.normal(0, 1.5, (12, 80))).cumsum(axis=1)
    index = pd.MultiIndex.from_product([range(12), DAYS[:80]])
    y, known = (
        pd.DataFrame({"y": values.ravel()}, index),
        pd.DataFrame({"kind": kinds.repeat(80)}, index),
    )
    series = [
        TimeSeries.from_times_and_values(
            DAYS[:80], one, static_covariates=pd.Series({"kind": kind})
        )
        for one, kind in zip(values, kinds, strict=True)
    ]
    lengths = {"input_chunk_length": 2, "output_chunk_length": 10}
    ours = LinearForecaster(static_covariates=["kind"], **lengths)
    tables = [
        permutation_importance(ours, y, known, **SETTINGS),
        permutation_importance(LinearModel(**lengths), series, **SETTINGS),
    ]
    pd.testing.assert_frame_equal(*tables)
    assert tables[0]["importance"]["kind"] > 0.3
