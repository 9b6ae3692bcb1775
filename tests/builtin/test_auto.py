import pickle
import sqlite3
import time

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

import tsext
from helpers import DRIFT_PLUGIN, sine
from tsext.darts import AutoModel
from tsext.sktime import AutoClassifier, AutoForecaster, InceptionTimeClassifier, LinearForecaster
from tsext_builtin.auto.ensemble import greedy_weights

NOISY = sine(300) + np.random.default_rng(0).normal(0, 0.3, 300)
FH = range(1, 7)
QUICK = {"models": ["Linear", "SeasonalNaive"], "random_state": 0}

FAULTY_PLUGIN = """
import time
import numpy as np
import tsext
from tsext.core import Forecaster


class Zero(Forecaster):
    def _predict(self, records, origins, horizon):
        return np.zeros((sum(map(len, origins)), horizon, 1))


class Broken(Zero):
    def _fit(self, records, validation):
        raise RuntimeError("out of order")


class Slow(Zero):
    def _fit(self, records, validation):
        time.sleep(len(records[0]) / 10)


class Fickle(Zero):
    def _fit(self, records, validation):
        assert len(records[0]) < 300, "too long"


@tsext.hookimpl
def register_estimators():
    return [Broken, Fickle, Slow]
"""


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only in `time.sleep`."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    return time


def test_greedy_ensemble_cancels_errors():
    errors = np.array([[1.0, 1.0], [-2.0, -2.0], [9.0, 9.0]])
    np.testing.assert_allclose(greedy_weights(errors, 10, 2), [2 / 3, 1 / 3, 0])
    np.testing.assert_allclose(greedy_weights(errors, 1, 2), [1, 0, 0])


def test_loss_is_that_of_a_backtest_on_the_last_fifth():
    auto = AutoForecaster(models=["SeasonalNaive"], n_trials=1, season_length=12).fit(NOISY, fh=FH)
    values, rows = NOISY.to_numpy(), np.arange(240, 295)[:, None] + np.arange(6)
    expected = np.abs(values[rows] - values[rows - 12]).mean() / values.std()
    assert auto.leaderboard_[0]["loss"] == pytest.approx(expected, rel=1e-3)


def test_forecast_is_the_blend_of_members_fitted_on_all_data():
    y = NOISY - 10
    auto = AutoForecaster(models=["Linear"], n_trials=12, random_state=0).fit(y, fh=FH)
    members = [row for row in auto.leaderboard_ if row["weight"]]
    expected = sum(
        row["weight"] * LinearForecaster(**row["choices"]).fit(y).predict(FH) for row in members
    )
    assert len({repr(row["choices"]) for row in auto.leaderboard_}) == 12
    np.testing.assert_allclose(auto.predict(), expected)


def test_finds_the_log_and_an_outside_plugin(install_plugin):
    install_plugin("drift", DRIFT_PLUGIN)
    growth = pd.Series(np.exp(0.2 * np.arange(66)))
    auto = AutoForecaster(models=["Drift", "SeasonalNaive"], n_trials=9).fit(growth[:60], fh=FH)
    assert (auto.leaderboard_[0]["model"], auto.leaderboard_[0]["choices"]["log"]) == (
        "Drift",
        True,
    )
    np.testing.assert_allclose(auto.predict(), growth[60:], rtol=1e-3)


def test_all_suitable_models_take_part_by_default():
    core = AutoForecaster._core_class()
    core.n_series_ = 2
    everything = {one.name for one in tsext.all_estimators("forecast") if one.package == "tsext"}
    left_out = {"Auto", "NAS", "ARIMA", "AutoARIMA", "HoltWinters", "Prophet", "VAR"}
    assert everything - core._models().keys() == left_out | {"AutoETS", "Theta"}


def test_survives_failing_and_slow_models(install_plugin, clock):
    install_plugin("faulty", FAULTY_PLUGIN)
    names = ["Broken", "Fickle", "Slow", "SeasonalNaive"]
    auto = AutoForecaster(models=names, time_budget=10, season_length=1).fit(NOISY - 10, fh=FH)
    assert clock.perf_counter() < 10
    assert {row["model"]: row["failure"].partition(":")[0] for row in auto.leaderboard_} == {
        "Broken": "RuntimeError",
        "Fickle": "AssertionError",
        "Slow": "TimeoutError",
        "SeasonalNaive": "",
    }
    np.testing.assert_allclose(auto.predict(), NOISY.iloc[-1] - 10)
    with pytest.raises(ValueError, match="Broken: RuntimeError: out of order"):
        AutoForecaster(models=["Broken"], n_trials=3).fit(NOISY)


def test_resumes_only_the_same_search(tmp_path):
    def trials(y, n_trials, storage=f"sqlite:///{tmp_path}/search.db"):
        auto = AutoModel(**QUICK, n_trials=n_trials, storage=storage)
        auto.fit(TimeSeries.from_series(y))
        return {row["seconds"] for row in auto.leaderboard_}, auto.predict(6).values()

    first, resumed = trials(NOISY, 3), trials(NOISY, 8)
    assert first[0] < resumed[0]
    assert len(resumed[0]) == 8
    np.testing.assert_array_equal(resumed[1], trials(NOISY, 8, None)[1])
    assert trials(NOISY + 1, 3)[0].isdisjoint(resumed[0])


@pytest.mark.parametrize(
    ("file", "message"),
    [("junk.db", "not a database"), ("no/folder.db", "unable to open"), ("cut.db", "KeyError")],
)
def test_unusable_storage_is_named(tmp_path, file, message):
    auto = AutoForecaster(**QUICK, n_trials=1, storage=f"sqlite:///{tmp_path}/{file}")
    (tmp_path / "junk.db").write_text("not SQLite" * 100)
    if file == "cut.db":
        auto.fit(NOISY, fh=FH)
        with sqlite3.connect(tmp_path / file) as database:
            database.execute("DELETE FROM trial_user_attributes")
    with pytest.raises(OSError, match=f"its storage .*{file} .*{message}"):
        auto.fit(NOISY, fh=FH)


def test_saved_ensemble_names_a_missing_member(install_plugin):
    auto = AutoForecaster(**QUICK, n_trials=2).fit(NOISY, fh=FH)
    auto.members_[0]["model"] = "Gone"
    with pytest.raises(tsext.PluginError, match="holds a Gone"):
        pickle.loads(pickle.dumps(auto)).predict()


@pytest.mark.parametrize(
    ("params", "message"),
    [({"models": ["Lin"]}, "'Lin' in models"), ({"model_params": {"alfa": 1}}, "'alfa' in model_")],
)
def test_unknown_names_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        AutoForecaster(**params).fit(NOISY)


def test_classifier_copes_with_a_class_of_one():
    labels = np.array([0] + [1, 2] * 12)
    X = np.random.default_rng(0).normal(size=(25, 1, 12)) + 20 * np.eye(12)[4 * labels][:, None]
    auto = AutoClassifier(models=["KNeighbors", "TSForest"], n_trials=4, random_state=0)
    assert not any(row["failure"] for row in auto.fit(X, labels).leaderboard_)
    np.testing.assert_array_equal(auto.predict(X), labels)


def test_time_budget_shortens_the_schedule_and_the_ensemble(clock):
    X, labels = np.random.default_rng(0).normal(size=(8, 1, 12)), np.arange(8) % 2
    sizes = {"d_model": 2, "n_layers": 1, "max_steps": 15, "callbacks": [lambda _: clock.sleep(1)]}
    hurried = InceptionTimeClassifier(**sizes, time_budget=5).fit(X, labels)
    assert [row["step"] for row in hurried.history_] == [1, 2, 3, 4, 5, 6]
    assert hurried.history_[-1]["learning_rate"] < hurried.history_[0]["learning_rate"] / 4
    fewer = InceptionTimeClassifier(**sizes, time_budget=40).fit(X, labels)
    assert {row["member"] for row in fewer.history_} == {0, 1}
    np.testing.assert_allclose(fewer.predict_proba(X).sum(axis=1), 1)


def test_one_short_series_shortens_the_window_of_a_model_that_needs_it():
    panel = pd.concat({0: NOISY[:150], 1: NOISY[:150], 2: NOISY[:40]}).to_frame()
    auto = AutoForecaster(models=["Linear"], n_trials=1).fit(panel, fh=range(1, 13))
    assert auto.leaderboard_[0]["choices"]["input_chunk_length"] == 16


def test_resumed_search_retries_what_ran_out_of_time(install_plugin, clock, tmp_path):
    install_plugin("faulty", FAULTY_PLUGIN)
    auto = AutoForecaster(models=["Slow"], n_trials=1, storage=f"sqlite:///{tmp_path}/search.db")
    with pytest.raises(ValueError, match="Slow: TimeoutError"):
        auto.set_params(time_budget=1).fit(NOISY)
    assert auto.set_params(time_budget=1000).fit(NOISY).leaderboard_[0]["weight"] == 1
