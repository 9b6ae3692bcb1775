import functools
import pickle
import sqlite3
import time

import holidays
import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from scipy.signal import lfilter
from sklearn.metrics import mean_pinball_loss

import tsext
from chronos_models import cache_model
from helpers import DRIFT_PLUGIN, sine
from tsext import registry
from tsext.core import Record
from tsext.darts import AutoETSModel, AutoModel
from tsext.nn._training import _Trainer
from tsext.plotting import plot_leaderboard
from tsext.sktime import (
    AutoClassifier,
    AutoForecaster,
    InceptionTimeClassifier,
    LinearForecaster,
    ThetaForecaster,
)
from tsext_builtin.auto import search
from tsext_builtin.auto.backtest import Backtest
from tsext_builtin.auto.countries import find_country
from tsext_builtin.auto.ensemble import bagged_weights, greedy_weights
from tsext_builtin.auto.portfolio import Portfolio
from tsext_builtin.seasonal_naive import SeasonalNaive

NOISY = sine(300) + np.random.default_rng(0).normal(0, 0.3, 300)
DAYS = sine(320).index.to_numpy()
FH = range(1, 7)
QUICK = {"models": ["Linear", "SeasonalNaive"], "random_state": 0}

FAULTY_PLUGIN = """
import time
import numpy as np
import tsext
from tsext.core import Forecaster
from tsext.nn import NeuralCore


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


class Ponderous(NeuralCore, Zero):
    def _predict(self, records, origins, horizon):
        time.sleep(sum(map(len, origins)) / 2)
        return super()._predict(records, origins, horizon)


class Pretrained(Ponderous):
    capabilities = frozenset({"zero_shot"})


@tsext.hookimpl
def register_estimators():
    return [Broken, Fickle, Ponderous, Pretrained, Slow]
"""


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only in `time.sleep`."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    return time


def squared(errors):
    return np.square(errors).mean(axis=(1, 2))


def test_greedy_ensemble_cancels_errors():
    errors = np.array([[1.0, 1.0], [-2.0, -2.0], [9.0, 9.0]])[..., None]
    np.testing.assert_allclose(greedy_weights(errors, 10, squared), [2 / 3, 1 / 3, 0])
    np.testing.assert_allclose(greedy_weights(errors, 1, squared), [1, 0, 0])


def test_ensemble_does_not_follow_one_lucky_stretch():
    unlucky, lucky, poor = np.ones(120), np.full(120, 1.1), np.full(120, 9.0)
    unlucky[:10] = 3
    errors = np.array([unlucky, lucky, poor])[..., None]
    assert greedy_weights(errors, 10, squared)[0] <= 0.1
    weights = bagged_weights(errors, 10, squared)
    assert weights[:2].min() >= 0.2
    assert (weights[2], weights.sum()) == (0, pytest.approx(1))


@pytest.mark.parametrize("loss", ["quantile", "mae", "mse"])
def test_loss_is_that_of_a_backtest_on_the_last_fifth(loss):
    auto = AutoForecaster(models=["SeasonalNaive"], n_trials=1, season_length=12, loss=loss)
    values, rows = NOISY.to_numpy(), np.arange(240, 295)[:, None] + np.arange(6)
    scale = np.abs(values[12:] - values[:-12]).mean()
    errors = (values[rows] - values[rows - 12]) / scale
    expected = {"mae": np.abs(errors).mean(), "mse": np.square(errors).mean()}
    levels, record = np.array([0.1, 0.3, 0.5, 0.7, 0.9]), Record(values[:, None])
    naive = SeasonalNaive(season_length=12).fit([record.head(240)])
    quantiles = naive.quantiles([record], [rows[:, 0]], 6, levels)[:, :, 0]
    pinball = [
        mean_pinball_loss(values[rows], quantiles[..., place], alpha=level)
        for place, level in enumerate(levels)
    ]
    expected["quantile"] = 2 * np.mean(pinball) / scale
    assert auto.fit(NOISY, fh=FH).leaderboard_[0]["loss"] == pytest.approx(expected[loss], rel=1e-3)


def test_forecast_is_the_blend_of_members_fitted_on_all_data():
    y = NOISY - 10
    auto = AutoForecaster(models=["Linear"], n_trials=12, random_state=0).fit(y, fh=FH)
    assert len({repr(row["choices"]) for row in auto.leaderboard_}) == 12
    members = [
        (row["weight"], LinearForecaster(**row["choices"]).fit(y, fh=FH))
        for row in auto.leaderboard_
        if row["weight"]
    ]
    np.testing.assert_allclose(auto.predict(), sum(w * member.predict() for w, member in members))
    request = (
        [Record(y.to_numpy()[:, None], times=DAYS)],
        [np.array([300])],
        6,
        np.array([0.1, 0.5, 0.9]),
    )
    expected = sum(weight * member._core.quantiles(*request) for weight, member in members)
    median, ends = expected[0, :, 0, 1:2], expected[0, :, 0, ::2]
    narrowed = median + auto.narrowing_ * (ends - median)
    np.testing.assert_allclose(auto.predict_interval(coverage=0.8), narrowed)
    assert 0.9 < auto.narrowing_ < 1


def test_statistical_members_find_their_own_series_in_any_order(monkeypatch):
    monkeypatch.setattr(search, "bagged_weights", lambda errors, *_: np.full(len(errors), 0.5))
    rng = np.random.default_rng(0)
    arrays = [50 + np.tile(rng.normal(0, 5, 4), 20) + rng.normal(0, 0.3, 80) for _ in range(4)]
    *panel, new = map(TimeSeries.from_values, arrays)
    settings = {"n_trials": 2, "season_length": 4, "output_chunk_length": 4, "random_state": 0}
    auto = AutoModel(models=["AutoETS", "SeasonalNaive"], **settings).fit(panel)
    third, other, first = auto.predict(4, [panel[2], new, panel[0]])
    for forecast, series in ((third, panel[2]), (first, panel[0])):
        smoothed = AutoETSModel(season_length=4).fit(series).predict(4).values()
        np.testing.assert_allclose(forecast.values(), (smoothed + series.values()[-4:]) / 2)
    np.testing.assert_allclose(other.values(), new.values()[-4:])
    corrected = TimeSeries.from_values(arrays[2].round(2) + (np.arange(80) == 5))
    np.testing.assert_allclose(auto.predict(4, corrected).values(), third.values(), atol=0.02)


def test_chronos_takes_part_or_the_leaderboard_says_why(hub, monkeypatch):
    def row_of_chronos():
        auto = AutoForecaster(n_trials=2, random_state=0).fit(NOISY, fh=FH)
        return next(row for row in auto.leaderboard_ if row["model"] == "Chronos")

    assert "hf download amazon/chronos-2" in row_of_chronos()["failure"]
    cache_model(hub)
    assert row_of_chronos()["loss"] > 0
    monkeypatch.setenv("TSEXT_BLOCK", "chronos")
    monkeypatch.setattr(registry, "installed", functools.cache(registry.installed.__wrapped__))
    assert "TSEXT_BLOCK" in row_of_chronos()["failure"]


@pytest.mark.parametrize(("code", "step"), [("FR", "D"), ("JP", "6h"), (None, "D")])
def test_finds_the_country_whose_holidays_are_kept(code, step):
    times = pd.date_range("2021-01-01", "2022-12-31", freq=step)
    closed = list(holidays.country_holidays(code or "FR", years=[2021, 2022]))
    is_off = (times.dayofweek == 6) | (times.normalize().isin(pd.to_datetime(closed)) & bool(code))
    values = 100 - 40 * is_off + np.random.default_rng(0).normal(0, 3, len(times))
    assert find_country([Record(values[:, None], times=times.to_numpy())]) == code


def test_portfolio_follows_the_data():
    def models(values, n_series=1):
        backtest = Backtest([Record(values[:, None])] * n_series, None, 6, 12, 0.2, 1, "quantile")
        return set(Portfolio(backtest, [12], None).first_models())

    short = models(np.arange(1.0, 49))
    assert short == {"SeasonalNaive", "Chronos", "Linear", "Theta", "AutoETS", "AutoARIMA"}
    assert models(np.arange(48.0) % 2, 50) - short == {"Intermittent", "Boosting", "NBEATS"}
    assert models(np.arange(1.0, 5000)) ^ short == {"Boosting", "NBEATS", "PatchTST", "AutoARIMA"}


def test_shows_progress_and_draws_its_leaderboard(capsys):
    auto = AutoForecaster(**QUICK, n_trials=4, verbose=True).fit(NOISY, fh=FH)
    assert "trying Linear; best SeasonalNaive" in capsys.readouterr().err
    losses, weights, _ = plot_leaderboard(auto).axes
    drawn = sorted(line.get_xdata()[0] for line in losses.lines)
    assert drawn == [row["loss"] for row in auto.leaderboard_]
    assert sum(bar.get_width() for bar in weights.patches) == pytest.approx(1)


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
    everything = {one.name for one in tsext.all_estimators("forecast") if one.package == "tsext"}
    left_out = {"Auto", "NAS", "Prophet"}
    assert everything - core._models().keys() == left_out


def test_a_network_is_cut_short_to_keep_the_budget(clock, monkeypatch):
    step = _Trainer._train_step
    monkeypatch.setattr(_Trainer, "_train_step", lambda *args: clock.sleep(1) or step(*args))
    small = {"d_model": 4, "n_paths": 5}
    auto = AutoForecaster(models=["DeepAR"], model_params=small, n_trials=1, time_budget=20)
    auto.fit(NOISY[:60], fh=2)
    assert 5 < clock.perf_counter() <= 22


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


def test_slow_forecasts_stay_within_the_budget(install_plugin, clock):
    install_plugin("faulty", FAULTY_PLUGIN)
    auto = AutoForecaster(models=["Ponderous", "SeasonalNaive"], time_budget=20, loss="mae")
    auto.fit(NOISY - 10, fh=FH)
    assert clock.perf_counter() < 20
    assert auto.leaderboard_[-1]["failure"].startswith("TimeoutError: Its forecasts")


def test_slow_pretrained_model_shortens_the_validation(install_plugin, clock):
    install_plugin("faulty", FAULTY_PLUGIN)
    auto = AutoForecaster(models=["Pretrained"], time_budget=41, loss="mae").fit(NOISY, fh=FH)
    # 15% of the 41 seconds is enough for 12 of the 55 forecasts.
    assert auto.leaderboard_[0]["seconds"] == 6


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


def test_new_product_in_a_panel_gets_an_interval():
    panel = pd.concat({0: NOISY[:150], 1: NOISY[150:], 2: NOISY[:3]}).to_frame()
    auto = AutoForecaster(models=["Linear", "Theta"], n_trials=2).fit(panel, fh=FH)
    lower, upper = auto.predict_interval(coverage=0.9).loc[2].to_numpy().T
    assert not any(row["failure"] for row in auto.leaderboard_)
    assert ((lower < NOISY[3:9]) & (upper > NOISY[3:9])).mean() > 0.5


def test_resumed_search_retries_what_ran_out_of_time(install_plugin, clock, tmp_path):
    install_plugin("faulty", FAULTY_PLUGIN)
    auto = AutoForecaster(models=["Slow"], n_trials=1, storage=f"sqlite:///{tmp_path}/search.db")
    with pytest.raises(ValueError, match="Slow: TimeoutError"):
        auto.set_params(time_budget=1).fit(NOISY)
    assert auto.set_params(time_budget=1000).fit(NOISY).leaderboard_[0]["weight"] == 1


def test_a_network_starts_with_the_window_that_suits_linear_best():
    # Two echoes, which only a window of over 53 steps holds, and which are no season.
    echoes = np.r_[1, np.zeros(53)]
    echoes[[47, 53]] = 0.5, -0.45
    y = pd.Series(lfilter([1], echoes, np.random.default_rng(0).normal(size=2000)))
    settings = {"model_params": {"max_steps": 1, "d_model": 4}, "season_length": 1}
    auto = AutoForecaster(models=["Linear", "NBEATS"], n_trials=5, random_state=0, **settings)
    rows = auto.fit(y, fh=[1, 2]).leaderboard_
    windows = {
        name: [row["choices"]["input_chunk_length"] for row in rows if row["model"] == name]
        for name in ("Linear", "NBEATS")
    }
    assert len(windows["Linear"]) == 4
    assert windows["NBEATS"] == windows["Linear"][:1] == [56]


@pytest.mark.parametrize("length", [200, 900])
def test_a_lone_members_intervals_are_its_own_also_after_an_update(length):
    y = pd.Series(100 + np.random.default_rng(0).normal(size=length + 90).cumsum())
    auto = AutoForecaster(models=["Theta"], n_trials=1, season_length=1).fit(y[:length], fh=FH)
    alone = ThetaForecaster(season_length=1).fit(y[:length], fh=FH)
    for _ in range(2):
        pd.testing.assert_frame_equal(auto.predict_interval(), alone.predict_interval())
        for model in (auto, alone):
            model.update(y[length:], update_params=False)


def test_narrowed_intervals_still_hold_a_demand_of_zero(monkeypatch):
    monkeypatch.setattr(search.Search, "error_ratio", lambda *_: 0.8)
    y = pd.Series(np.random.default_rng(0).poisson(1.0, 300).astype(float))
    auto = AutoForecaster(models=["Intermittent"], n_trials=1, random_state=0)
    lowest, median = auto.fit(y, fh=[1]).predict_quantiles(alpha=[0.1, 0.5]).iloc[0]
    assert lowest == 0 < median
