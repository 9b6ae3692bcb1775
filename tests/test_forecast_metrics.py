import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as oracle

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
