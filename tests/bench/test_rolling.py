"""The protocol for long tables, against values worked out by hand."""

import darts.models
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sktime.forecasting.naive import NaiveForecaster
from typer.testing import CliRunner

import tsext.darts
import tsext.sktime
from tsext import bench, datasets
from tsext.cli import app


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def table(series, **covariates):
        parts = [
            pd.DataFrame({"id": name, "time": pd.date_range("2024", periods=len(y)), "y": y})
            for name, y in series.items()
        ]
        pd.concat(parts).assign(**covariates).to_csv("long.csv", index=False)
        return datasets.load("long.csv")

    return table


@pytest.mark.parametrize(
    "forecaster",
    [
        tsext.sktime.SeasonalNaiveForecaster(season_length=1),
        tsext.darts.SeasonalNaiveModel(season_length=1),
        NaiveForecaster(),
        darts.models.NaiveSeasonal(),
    ],
    ids=["our sktime", "our darts", "sktime", "darts"],
)
def test_each_window_follows_a_new_fit(table, forecaster):
    data = table(
        {
            "a": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
            "b": [0, 2, 4, 6, 6, 6, 14, 22, np.nan],
            "flat": [1, 1, 1, 1, 2, 3, 4, 5],
            "new": [1, 2, 3],
        }
    )
    scores = bench.rolling(forecaster, data, 2, windows=2, season_length=1)
    # In Darts, the median of a model with intervals comes from samples.
    assert scores["MASE"] == pytest.approx(np.mean([1.5, (0 + 0 + 8 + 16) / 4 / 2]), rel=0.05)
    assert (scores["series"], scores["all series"]) == (2, 4)


def test_quantile_loss_and_coverage(table):
    data = table({"a": [0, 2, 0, 2, 0, 1, 9]})
    forecaster, levels = NaiveForecaster(), np.arange(1, 10) / 10
    scores = bench.rolling(forecaster, data, 2, windows=1, season_length=1)
    # A random walk with steps of 2, which is also the scale.
    quantiles = 2 * np.sqrt([[1], [2]]) * stats.norm.ppf(levels)
    losses = [
        level * (y - q) if y > q else (1 - level) * (q - y)
        for y, row in zip([1, 9], quantiles, strict=True)
        for level, q in zip(levels, row, strict=True)
    ]
    assert [scores["MASE"], scores["SQL"], scores["in 80%"]] == pytest.approx(
        [2.5, 2 * np.mean(losses) / 2, 0.5]
    )


def test_validation_reads_no_test_value(table):
    data = table({"a": [0, 1, 2, 3, 5, 7, 1e6, -1e6]})
    assert bench.rolling(NaiveForecaster(), data, 2, windows=1, validation=True)["MASE"] == 3


@pytest.mark.parametrize(
    "forecaster",
    [
        tsext.sktime.ARIMAForecaster(order=(0, 0, 0)),
        darts.models.LinearRegressionModel(lags=1, lags_future_covariates=[0]),
    ],
    ids=["sktime", "darts"],
)
def test_covariates_are_known_in_advance_unless_they_are_named_as_past(table, forecaster):
    rng = np.random.default_rng(0)
    is_on = rng.random(60) < 0.5
    data = table(
        {"a": 10 * is_on + rng.normal(0, 0.01, 60)}, offer=np.where(is_on, "yes", "no"), shop="A"
    )
    scores = bench.rolling(forecaster, data, 5)
    assert (scores["MASE"] < 0.01, scores["windows"], scores["season"]) == (True, 3, 7)
    with pytest.raises(ValueError, match="no covariate 'ofer'"):
        bench.rolling(forecaster, data, 5, past_covariates=["ofer"])
    if isinstance(forecaster, darts.models.LinearRegressionModel):
        forecaster = darts.models.LinearRegressionModel(1, 1, output_chunk_length=5)
    assert bench.rolling(forecaster, data, 5, past_covariates=["offer"])["MASE"] > 0.5


def test_too_many_windows_are_refused(table):
    with pytest.raises(ValueError, match="has 5 steps, too few to hold out 6"):
        bench.rolling(NaiveForecaster(), table({"a": range(5)}), 2, windows=3)


def test_command_scores_beside_the_seasonal_baseline(table):
    table({"a": np.arange(60), "b": 3 * np.arange(40)})
    for options in ("", "--windows 1 --season 2"):
        line = f"bench darts.models.NaiveDrift -d long.csv -H 2 {options}"
        assert CliRunner().invoke(app, line.split()).exit_code == 0
    results = pd.read_csv("tsext-bench/results.csv")
    assert results["MASE"].tolist() == pytest.approx([1, 0, 1, 0])
    assert results[["season", "windows"]].to_numpy().tolist() == [[7, 3]] * 2 + [[2, 1]] * 2
    assert results["call"][0].startswith("SeasonalNaive(season_length=7")
