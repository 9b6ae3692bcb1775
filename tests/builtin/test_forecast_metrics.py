import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as oracle
from sktime.datasets import load_airline

import tsext.darts
import tsext.sktime

INF = float("inf")


def score(host, name, actual, predicted, train=(0, 1), **params):
    """Score lists in either host, with percentages as fractions."""
    train = pd.DataFrame(train, dtype=float)
    index = pd.RangeIndex(len(train), len(train) + len(actual))
    actual, predicted = (pd.DataFrame(values, index, dtype=float) for values in (actual, predicted))
    if host == "sktime":
        return getattr(tsext.sktime, name)(**params)(actual, predicted, y_train=train)
    frames = [actual, predicted, *[train] * (name == "MASE")]
    value = getattr(tsext.darts, name.lower())(*map(TimeSeries.from_dataframe, frames), **params)
    return value / 100 if name.endswith("APE") else value


@pytest.mark.parametrize("host", ["sktime", "darts"])
@pytest.mark.parametrize(
    ("name", "actual", "predicted", "options", "expected"),
    [
        ("MAE", [1, 2], [2, 5], {}, 2),
        ("MSE", [1, 2], [2, 5], {}, 5),
        ("RMSE", [1, 2], [2, 9], {}, 5),
        ("MAPE", [100, 200], [110, 180], {}, 0.1),
        ("MAPE", [0, 2], [1, 2], {}, INF),
        ("MAPE", [0, 2], [0, 3], {}, 0.25),
        ("SMAPE", [0, 2, 3], [0, 2, 3], {}, 0),
        ("SMAPE", [0, 1], [5, 3], {}, 1.5),
        ("MASE", [5, 6], [6, 9], {"train": [1, 3, 2, 7]}, 0.75),
        ("MASE", [5, 6], [6, 9], {"train": [1, 3, 2, 7], "season_length": 2}, 0.8),
        ("MASE", [5, 6], [6, 9], {"train": [1, np.nan, 2, 6]}, 0.5),
        ("MASE", [7, 7], [7, 8], {"train": [7, 7, 7]}, INF),
        ("MASE", [7, 7], [7, 7], {"train": [7, 7, 7]}, 0),
        ("MAE", [1, np.nan], [2, 5], {}, 1),
        ("MAE", [1, 2], [1, np.nan], {}, INF),
    ],
)
def test_worked_cases(host, name, actual, predicted, options, expected):
    assert score(host, name, actual, predicted, **options) == pytest.approx(expected)


@pytest.mark.parametrize("host", ["sktime", "darts"])
@settings(max_examples=10, derandomize=True, deadline=None)
@given(arrays(float, (2, 6, 3), elements=st.floats(0.1, 1e6)))
def test_against_scikit_learn(host, values):
    for name, function in {
        "MAE": oracle.mean_absolute_error,
        "MSE": oracle.mean_squared_error,
        "RMSE": oracle.root_mean_squared_error,
        "MAPE": oracle.mean_absolute_percentage_error,
    }.items():
        assert score(host, name, *values) == pytest.approx(function(*values))


def test_darts_reports_percent():
    actual, predicted = (TimeSeries.from_values(np.array(v)) for v in ([100, 200], [110, 180]))
    assert tsext.darts.mape(actual, predicted) == pytest.approx(10)


def test_darts_scores_quantiles_of_samples():
    actual = TimeSeries.from_values(np.zeros(2))
    samples = TimeSeries.from_values(np.tile(np.arange(11.0), (2, 1, 1)))
    assert tsext.darts.mae(actual, samples) == 5
    assert tsext.darts.mae(actual, samples, q=[0.1, 0.9]).tolist() == [1, 9]


def test_sktime_weights():
    actual, predicted = np.random.default_rng(0).normal(size=(2, 5, 2))
    weights = {"sample_weight": np.arange(5.0)}
    expected = oracle.mean_squared_error(actual, predicted, multioutput=[1, 3], **weights)
    assert tsext.sktime.MSE(multioutput=[1, 3])(actual, predicted, **weights) == pytest.approx(
        expected
    )


def test_mase_scales_each_series_of_a_panel_by_its_own_history():
    y = pd.concat({"a": pd.Series([0.0, 1, 2, 3]), "b": pd.Series([0.0, 10, 20, 30])}).to_frame()
    train, actual = y.groupby(level=0).head(3), y.groupby(level=0).tail(1)
    assert tsext.sktime.MASE()(actual, actual + 1, y_train=train) == pytest.approx(0.55)


@pytest.mark.parametrize("host", ["sktime", "darts"])
def test_mase_refuses_a_short_history(host):
    with pytest.raises(ValueError, match="two training values 4 steps apart"):
        score(host, "MASE", [1], [2], train=[1, 2, 3], season_length=4)


def test_darts_refuses_series_that_do_not_overlap():
    series = TimeSeries.from_values(np.arange(10.0))
    with pytest.raises(ValueError, match="Pass series that overlap"):
        tsext.darts.mae(series[:4], series[6:])


def panel(rows, start=0):
    index = pd.MultiIndex.from_product([range(len(rows)), start + np.arange(len(rows[0]))])
    return pd.DataFrame({"y": np.ravel(rows).astype(float)}, index)


def in_darts(rows, start=0):
    return [TimeSeries.from_values(np.array(row, float)).shift(start) for row in rows]


def test_owa_is_a_ratio_of_means():
    train, actual, forecast = [[1, 2], [10, 30]], [[4], [50]], [[3], [20]]
    smapes, mases = (2 / 7 + 6 / 7, 2 / 3 + 1 / 2), (1 + 1.5, 2 + 1)
    expected = (smapes[0] / smapes[1] + mases[0] / mases[1]) / 2
    found = tsext.sktime.OWA()(panel(actual, 2), panel(forecast, 2), y_train=panel(train))
    assert found == pytest.approx(expected)
    lists = in_darts(actual, 2), in_darts(forecast, 2), in_darts(train)
    assert tsext.darts.owa(*lists, series_reduction=np.mean) == pytest.approx(expected)
    assert tsext.darts.owa(*lists) == pytest.approx([(3 / 7 + 1 / 2) / 2, (12 / 7 + 1.5) / 2])


def test_naive2_has_an_owa_of_one_on_a_sparse_horizon():
    y = load_airline()
    forecast = tsext.sktime.Naive2Forecaster(season_length=12).fit(y[:120]).predict([3, 7])
    owa = tsext.sktime.OWA(season_length=12)
    assert owa(y[forecast.index], forecast, y_train=y[:120]) == pytest.approx(1)


def test_rse_and_corr_follow_lstnets_definitions():
    rng = np.random.default_rng(0)
    actual = np.column_stack([rng.normal([0, 5], size=(30, 2)), np.ones(30)])
    forecast = actual + rng.normal(size=actual.shape)
    rse = np.sqrt(np.square(actual - forecast).sum() / np.square(actual - actual.mean()).sum())
    corr = np.mean([np.corrcoef(actual[:, k], forecast[:, k])[0, 1] for k in (0, 1)])
    for name, expected in (("RSE", rse), ("CORR", corr)):
        frames = pd.DataFrame(actual), pd.DataFrame(forecast)
        assert getattr(tsext.sktime, name)()(*frames) == pytest.approx(expected)
        function = getattr(tsext.darts, name.lower())
        assert function(*map(TimeSeries.from_dataframe, frames)) == pytest.approx(expected)


def test_crps_of_samples_and_of_a_normal_distribution():
    from skpro.distributions import Normal

    samples, actual = np.array([[[1.0, 2, 6]]]), np.array([[3.0]])
    expected = (2 + 1 + 3) / 3 - (1 + 5 + 4) / 9
    assert tsext.darts.crps(*map(TimeSeries.from_values, (actual, samples))) == pytest.approx(
        expected
    )
    standard = (np.sqrt(2) - 1) / np.sqrt(np.pi)
    found = tsext.sktime.CRPS()(pd.DataFrame(actual), Normal(actual, 2.0))
    assert found == pytest.approx(2 * standard, rel=1e-3)


def test_crps_scores_a_backtest_in_sktime():
    from sktime.forecasting.model_evaluation import evaluate
    from sktime.performance_metrics.forecasting.probabilistic import CRPS
    from sktime.split import ExpandingWindowSplitter

    splitter, forecaster = ExpandingWindowSplitter([1, 2], 140, 2), tsext.sktime.ARIMAForecaster()
    ours, theirs = (
        evaluate(forecaster, splitter, load_airline(), scoring=metric, error_score="raise")
        for metric in (tsext.sktime.CRPS(), CRPS())
    )
    np.testing.assert_allclose(ours["test_CRPS"], theirs["test_CRPS"], rtol=2e-3)


@pytest.mark.parametrize("weights", [[3, -1, 1], [1, np.nan, 1], [1, 1]])
def test_unusable_weights_are_refused(weights):
    y = pd.Series([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="a weight of 0 or more for each of 3 steps"):
        tsext.sktime.MAE()(y, y + 1, sample_weight=weights)
