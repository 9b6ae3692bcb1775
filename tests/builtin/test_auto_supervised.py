import time

import numpy as np
import pytest

from tsext.sktime import AutoClassifier, AutoRegressor, KNeighborsRegressor, QUANTRegressor
from tsext_builtin.auto.case_blend import best_sharpness, blend_weights

LABELS = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 1, 12)) + 3 * LABELS[:, None, None]

SLOW_PLUGIN = """
import time
import numpy as np
import tsext
from tsext.core import Classifier


class SlowClassifier(Classifier):
    def _fit(self, cases, targets):
        time.sleep(len(cases) / 10)
        self.n_cases_ = len(cases)

    def _predict(self, cases):
        return np.full((len(cases), self.n_classes_), 1 / self.n_classes_)


@tsext.hookimpl
def register_estimators():
    return [SlowClassifier]
"""


@pytest.fixture
def now(monkeypatch):
    """A clock that moves only in `time.sleep`."""
    seconds = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: sum(seconds))
    monkeypatch.setattr(time, "sleep", seconds.append)
    return time.perf_counter


def test_weights_fall_with_the_error_and_are_even_on_few_cases():
    np.testing.assert_allclose(blend_weights(np.array([0, 1, 30]), 9), [0.682, 0.318, 0], atol=1e-3)
    assert blend_weights(np.array([200, 100]), 9).tolist() == [0, 1]
    assert blend_weights(np.array([1, 0]), 1).tolist() == [0, 1]


def test_calibration_undoes_a_square_root():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 2000)
    assert best_sharpness(chances**0.5, rng.multinomial(1, chances), np.ones(2000)) == 2


def test_regression_is_the_blend_of_members_fitted_on_all_data():
    y = 100 + 7 * X.mean(axis=(1, 2))
    auto = AutoRegressor(models=["KNeighbors", "QUANT"], n_trials=2, random_state=0).fit(X, y)
    weights = {member["model"]: member["weight"] for member in auto.members_}
    (seed,) = (one["params"]["random_state"] for one in auto.members_ if one["model"] == "QUANT")
    expected = weights["KNeighbors"] * KNeighborsRegressor().fit(X, y).predict(X)
    expected += weights["QUANT"] * QUANTRegressor(random_state=seed).fit(X, y).predict(X)
    np.testing.assert_allclose(auto.predict(X), expected)


@pytest.mark.parametrize(("budget", "is_tried"), [(30, False), (300, True)])
def test_a_network_is_tried_only_if_it_can_converge(now, budget, is_tried):
    params = {"d_model": 2, "n_layers": 1, "max_steps": 15, "callbacks": [lambda _: time.sleep(1)]}
    models = ["InceptionTime", "KNeighbors"]
    auto = AutoClassifier(models=models, model_params=params, time_budget=budget, n_splits=2)
    failures = {row["model"]: row["failure"] for row in auto.fit(X, LABELS).leaderboard_}
    assert ("can't converge" in failures["InceptionTime"]) != is_tried
    assert now() >= 30 if is_tried else now() == 2
    np.testing.assert_array_equal(auto.predict(X), LABELS)


def test_a_slow_model_gets_as_many_series_as_there_is_time_for(install_plugin, now):
    install_plugin("slow", SLOW_PLUGIN)
    auto = AutoClassifier(models=["Slow"], time_budget=100)
    auto.fit(np.tile(X, (100, 1, 1)), np.tile(LABELS, 100))
    assert auto.members_[0]["state"]["n_cases_"] == pytest.approx(375, abs=1)
    assert now() < 100


def test_a_stored_search_goes_on_to_other_parameters(tmp_path):
    auto = AutoClassifier(models=["KNeighbors"], n_trials=1, storage=f"sqlite:///{tmp_path}/s.db")
    (first,) = auto.fit(X, LABELS).leaderboard_
    board = auto.set_params(n_trials=3).fit(X, LABELS).leaderboard_
    assert sorted(row["choices"]["n_neighbors"] for row in board) == [1, 3, 5]
    assert first["seconds"] in [row["seconds"] for row in board]
