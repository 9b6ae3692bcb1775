"""Each protocol's figures against values worked out by hand, through both hosts."""

import dataclasses
import os
import tracemalloc

import darts.ad
import darts.models
import numpy as np
import pandas as pd
import pytest
from darts.dataprocessing.transformers import MissingValuesFiller
from darts.utils.likelihood_models.torch import GaussianLikelihood
from sktime.detection.dummy import ZeroChangePoints
from sktime.forecasting.arima import StatsModelsARIMA
from sktime.forecasting.exp_smoothing import ExponentialSmoothing
from sktime.forecasting.naive import NaiveForecaster
from sktime.transformations.difference import Differencer

import tsext.darts
import tsext.sktime
from tsext import bench, datasets
from tsext.bench import _anomalies, _backtest

RAMP_VARIANCE = (70**2 - 1) / 12
REPEAT_LAST = {
    "our darts": tsext.darts.SeasonalNaiveModel(season_length=1),
    "our sktime": tsext.sktime.SeasonalNaiveForecaster(season_length=1),
    "darts": darts.models.NaiveSeasonal(),
    "sktime": NaiveForecaster(),
    "bridge": tsext.darts.SktimeModel(NaiveForecaster()),
    "ensemble": darts.models.NaiveEnsembleModel([darts.models.NaiveSeasonal()] * 2),
}


def long_series(folder, values):
    times = pd.date_range("2020-01-01", periods=len(values), freq="D", name="date")
    pd.DataFrame(values, times, ["z", "a"]).to_csv(folder / "long.csv")
    return dataclasses.replace(datasets.load(folder / "long.csv"), window=8)


@pytest.fixture
def ramps(tmp_path):
    return long_series(tmp_path, np.arange(100.0)[:, None] * [1, -3])


@pytest.fixture
def walks(tmp_path):
    return long_series(tmp_path, np.random.default_rng(0).normal(size=(100, 2)).cumsum(axis=0))


@pytest.mark.parametrize("name", REPEAT_LAST)
@pytest.mark.parametrize("horizon", [1, 4])
def test_every_window_is_scored_whatever_the_batch(walks, name, horizon, monkeypatch):
    # Eight origins a batch leave a last one of 4, or of 1.
    monkeypatch.setattr(_backtest, "_VALUES_IN_A_BATCH", 8 * horizon * 2)
    y = ((walks.rows - walks.rows[:70].mean()) / walks.rows[:70].std(ddof=0)).to_numpy()
    errors = np.array([y[t : t + horizon] - y[t - 1] for t in range(80, 101 - horizon)])
    scores = bench.long_horizon(REPEAT_LAST[name], walks, horizon)
    assert scores["windows"] == 21 - horizon
    assert [scores["MSE"], scores["MAE"]] == pytest.approx([np.mean(errors**2), abs(errors).mean()])


def test_univariate_darts_model_gets_each_channel(ramps):
    scores = bench.long_horizon(darts.models.Theta(theta=1), ramps, 18)
    assert scores["MSE"] == pytest.approx(np.mean(np.arange(1, 19) ** 2) / RAMP_VARIANCE, rel=1e-3)


def test_networks_stop_on_the_validation_rows_alike_in_both_hosts(walks):
    params = {"input_chunk_length": 8, "output_chunk_length": 4, "max_steps": 3, "random_state": 0}
    unseen = dataclasses.replace(walks, test=walks.test * np.nan)
    models = tsext.darts.HybridRNNModel(**params), tsext.sktime.HybridRNNForecaster(**params)
    first, second = (bench.long_horizon(one, unseen, 4, validation=True) for one in models)
    assert first["windows"] == 7
    assert first["MSE"] == pytest.approx(second["MSE"], rel=1e-5)
    assert not models[1].is_fitted


@pytest.mark.parametrize(
    ("forecaster", "mse"),
    [
        (ExponentialSmoothing(smoothing_level=1.0), np.mean(np.arange(1, 19) ** 2) / RAMP_VARIANCE),
        (Differencer() * NaiveForecaster(), 0),
    ],
    ids=["smoothing", "differences"],
)
def test_sktime_forecaster_that_ignores_updates_is_fitted_at_each_origin(ramps, forecaster, mse):
    assert bench.long_horizon(forecaster, ramps, 18)["MSE"] == pytest.approx(mse, abs=1e-9)


def test_sktime_forecaster_that_reads_updates_is_fitted_once(ramps, monkeypatch):
    copies = []
    monkeypatch.setattr(_backtest, "fresh", lambda one: copies.append(one) or one.clone())
    scores = bench.long_horizon(StatsModelsARIMA(order=(0, 1, 0)), ramps, 18)
    assert scores["MSE"] == pytest.approx(np.mean(np.arange(1, 19) ** 2) / RAMP_VARIANCE)
    assert len(copies) == 1


def test_darts_network_with_a_likelihood_is_scored_on_its_median(walks, tmp_path):
    # Weights that never move are the same with validation and without.
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    model = darts.models.DLinearModel(
        8,
        4,
        likelihood=GaussianLikelihood(),
        n_epochs=1,
        optimizer_kwargs={"lr": 0.0},
        random_state=0,
        pl_trainer_kwargs=quiet,
    )
    y = darts.TimeSeries.from_dataframe(walks.standardized())
    fitted = model.untrained_model().fit(y[:70])
    heads = [y[:origin] for origin in range(80, 97)]
    means = [
        one.values()[:, ::2] for one in fitted.predict(4, heads, predict_likelihood_parameters=True)
    ]
    errors = np.array(means) - [y.values()[origin : origin + 4] for origin in range(80, 97)]
    assert bench.long_horizon(model, walks, 4)["MSE"] == pytest.approx(np.mean(errors**2), abs=0.04)
    assert bench.long_horizon(model, walks, 12)["windows"] == 9

    values = y.values()[:, 0]
    (path := tmp_path / "a.tsf").write_text(
        f"@attribute name string\n@horizon 4\n@data\nA:{','.join(map(str, values))}\n"
    )
    fitted = model.untrained_model().fit(darts.TimeSeries.from_values(values[:96]))
    mean = fitted.predict(4, predict_likelihood_parameters=True).values()[:, 0]
    scale = abs(np.diff(values[:96])).mean()
    error = bench.competition(model, datasets.load(path))["MASE"] * scale
    assert error == pytest.approx(abs(mean - values[96:]).mean(), abs=0.1)


@pytest.mark.parametrize(
    ("horizon", "params"),
    [
        (4, {}),
        (4, {"validation_size": 0}),
        (4, {"likelihood": "gaussian"}),
        (12, {}),
        (12, {"input_chunk_length": 8}),
        (12, {"input_chunk_length": 8, "validation_size": 0}),
    ],
    ids=str,
)
def test_hosts_agree_with_any_window_and_too_few_validation_rows(walks, horizon, params):
    params = params | {"output_chunk_length": horizon, "max_steps": 2, "random_state": 0}
    models = tsext.darts.HybridRNNModel(**params), tsext.sktime.HybridRNNForecaster(**params)
    first, second = (bench.long_horizon(one, walks, horizon)["MSE"] for one in models)
    assert first == pytest.approx(second, rel=1e-5)


def test_backtest_holds_one_batch_at_a_time(tmp_path, monkeypatch):
    data = long_series(tmp_path, np.arange(6000.0)[:, None] * [1, 2])
    monkeypatch.setattr(_backtest, "_VALUES_IN_A_BATCH", 50_000)
    tracemalloc.start()
    windows = bench.long_horizon(REPEAT_LAST["our darts"], data, 600)["windows"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * windows * 600 * 2 * 8


def test_horizon_beyond_the_scored_rows_is_refused(ramps):
    with pytest.raises(ValueError, match="from 1 to 10"):
        bench.long_horizon(NaiveForecaster(), ramps, 11, validation=True)


@pytest.mark.parametrize("name", ["our darts", "our sktime"])
def test_single_step_scores_every_test_row(ramps, name):
    scores = bench.single_step(REPEAT_LAST[name], ramps, 3)
    expected = np.sqrt((3**2 + 9**2) / 2 / ramps.test.to_numpy().var())
    assert [scores["RSE"], scores["CORR"], scores["windows"]] == pytest.approx([expected, 1, 20])


@pytest.mark.parametrize("name", REPEAT_LAST)
def test_competition(tmp_path, name):
    (path := tmp_path / "a.tsf").write_text(
        "@attribute series_name string\n@horizon 2\n@data\nB:1,2,3,4,5,6\nA:8,6,4,2,2\n"
    )
    scores = bench.competition(REPEAT_LAST[name], datasets.load(path))
    smape = 200 * np.mean([1 / 9, 2 / 10, 2 / 6, 2 / 6])
    assert [scores["sMAPE"], scores["MASE"], scores["OWA"]] == pytest.approx([smape, 1.25, 1])


@pytest.mark.parametrize("name", ["our sktime", "our darts"])
def test_competition_leaves_a_flat_series_out_of_mase(tmp_path, name):
    # All series are shorter than the weekly season, so the scale is the change over one step.
    (path := tmp_path / "a.tsf").write_text(
        "@attribute series_name string\n@frequency weekly\n@horizon 2\n@data\n"
        "A:1,2,3,4,5,6\nB:0,0,0,0,3,0\nC:8,6,4,?,2\n"
    )
    scores = bench.competition(REPEAT_LAST[name], datasets.load(path))
    assert scores["sMAPE"] == pytest.approx(200 * np.mean([(1 / 9 + 2 / 10) / 2, 1 / 2, 2 / 6]))
    assert [scores[one] for one in ("MASE", "OWA", "series", "all series")] == [1.25, 1, 2, 3]


@pytest.mark.parametrize("name", ["our sktime", "our darts"])
def test_gaps_are_not_scored(tmp_path, name):
    values = np.arange(100.0)[:, None] * [1, -3]
    values[90] = np.nan
    data, errors = long_series(tmp_path, values), np.array([1] * 18 + [2])
    # The step after the gap is forecast from two steps before it.
    scores = bench.long_horizon(REPEAT_LAST[name], data, 1)
    assert scores["MSE"] == pytest.approx(np.mean(errors**2) / RAMP_VARIANCE)
    assert np.isfinite(bench.single_step(REPEAT_LAST[name], data, 1)["RSE"])
    assert np.isfinite(bench.imputation(tsext.sktime.Imputer(), data)["MSE 50%"])


@pytest.mark.parametrize("host", [tsext.sktime, tsext.darts])
def test_cases(host):
    X = datasets.as_panel([np.full(5 + number % 2, float(number)) for number in range(8)])
    y = pd.Series(["low"] * 4 + ["high"] * 4)
    data = datasets.CaseSet(
        name="a",
        X_train=X,
        y_train=y,
        X_test=X,
        y_test=y.replace("low", "high"),
        is_regression=False,
    )
    assert bench.cases(host.KNeighborsClassifier(), data)["accuracy"] == 0.5
    assert bench.cases(host.KNeighborsClassifier(), data, validation=True)["accuracy"] == 1
    y = pd.Series(np.arange(8.0))
    data = dataclasses.replace(data, y_train=y, y_test=y + np.tile([0, 2], 4), is_regression=True)
    scores = bench.cases(host.KNeighborsRegressor(n_neighbors=1), data)
    assert [scores["RMSE"], scores["MAE"]] == pytest.approx([np.sqrt(2), 1])


def test_imputation_scores_the_hidden_cells_alone(tmp_path):
    data = long_series(tmp_path, np.tile([[0.0, 5], [2, 9]], (100, 1)))
    for host in (tsext.sktime, tsext.darts):
        scores = bench.imputation(host.Imputer(method="mean"), data)
        assert [scores[f"MSE {name}"] for name in ("12.5%", "50%", "gaps")] == pytest.approx(
            [1] * 3
        )
    assert bench.imputation(MissingValuesFiller(), data)["MSE gaps"] == pytest.approx(4)


@pytest.fixture
def spike():
    values, labels = np.sin(np.arange(600) * np.pi / 10), np.zeros(600)
    values[500:510], labels[500:510] = 9, 1
    return datasets.Anomalies.of("spike", values, labels, 400)


@pytest.mark.parametrize(
    "detector",
    [
        tsext.sktime.MahalanobisDetector(window=1),
        tsext.darts.MahalanobisScorer(window=1),
        darts.ad.KMeansScorer(k=2, random_state=0),
    ],
)
def test_anomalies(spike, detector):
    scores = bench.anomalies(detector, [spike, spike])
    assert [scores["AUC-PR"], scores["series"]] == pytest.approx([1, 2])
    false_alarms = scores["false alarms"] * 380
    assert scores["F1"] == pytest.approx(40 / (40 + false_alarms))


def test_flagging_every_step_is_all_false_alarms(spike):
    class Alarmist(bench.RandomDetector):
        def transform_scores(self, X):
            return np.ones(len(X))

    assert bench.anomalies(Alarmist(), [spike, spike])["false alarms"] == 1


def test_measures_of_alerts():
    class Fixed(bench.RandomDetector):
        def transform_scores(self, X):
            return np.isin(np.arange(len(X)), [10, 20, 300, 301, 1400]).astype(float)

        def transform_channel_scores(self, X):
            return 0 * X + [1, 0]

    labels = np.isin(np.arange(1560), [*range(400, 410), *range(600, 610)])
    culprits = pd.Series([(0,)] * 500 + [(1,)] * 1060)
    data = datasets.Anomalies.of("a", np.ones((1560, 2)), labels, 100, channels=culprits)
    scores = bench.anomalies(Fixed(), data)
    # One incident is caught at its start and one is missed; two alerts are false, in one day.
    assert scores["NAB"] == pytest.approx(50 * (1 - 1 - 2 * 0.11 + 2) / 2)
    assert [scores[name] for name in ("caught", "false alerts a day", "blamed first")] == [
        0.5,
        2,
        0.5,
    ]


def test_constant_channel_is_only_shifted_for_a_detector():
    data = datasets.Anomalies.of("flat", [0.1] * 70 + [0.2], [0] * 70 + [1], 70)
    assert _anomalies._standardized(data).test.to_numpy().tolist() == [[0.1]]


def test_validation_of_a_detector_reads_no_test_value(spike):
    unseen = dataclasses.replace(spike, test=None, labels=None)
    ours, random = (
        bench.anomalies(one, unseen, validation=True)["AUC-PR"]
        for one in (tsext.sktime.MahalanobisDetector(), bench.RandomDetector())
    )
    assert ours > 2 * random


def test_change_points_are_averaged_over_annotators():
    values = pd.DataFrame(np.repeat([0.0, 9.0], 50) + np.random.default_rng(0).normal(size=100))
    data = datasets.ChangePoints(name="a", values=values, annotations={"1": [50], "2": []})
    for detector in (
        tsext.sktime.RupturesSegmenter(),
        tsext.darts.RupturesSegmenter(),
        ZeroChangePoints(),
    ):
        scores = bench.change_points(detector, data)
        assert [scores["covering"], scores["F1"]] == pytest.approx([0.75, (1 + 2 / 3) / 2])


@pytest.mark.parametrize(("name", "horizon", "mse"), [("ETTh1", 96, 1.295), ("ETTh2", 96, 0.432)])
def test_repeat_last_on_real_data(name, horizon, mse, monkeypatch):
    monkeypatch.setenv("TSEXT_OFFLINE", "1")
    if "TSEXT_DATA" not in os.environ:
        pytest.skip("TSEXT_DATA names no folder of real data")
    scores = bench.long_horizon(REPEAT_LAST["our darts"], datasets.load(name), horizon)
    assert [scores["MSE"], scores["windows"]] == pytest.approx([mse, 2785], abs=1e-3)
