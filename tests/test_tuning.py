import numpy as np
import optuna
import pytest
from darts import TimeSeries
from darts.metrics import mae
from sklearn.model_selection import ParameterGrid, RandomizedSearchCV
from sktime.forecasting import model_selection
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import SingleWindowSplitter

import tsext
from helpers import TINY, sine
from tsext.darts import LinearModel, TimesNetModel
from tsext.sktime import (
    ARIMAForecaster,
    Differencer,
    KNeighborsClassifier,
    LinearForecaster,
    TimesNetForecaster,
)
from tsext.tuning import OptunaPruning, optuna_space, search_space, suggest

NOISY = sine(150) + np.random.default_rng(0).normal(0, 0.3, 150)
FH = [1, 2, 3, 4]


def best_error_by_hand():
    forecasts = [
        LinearForecaster(**params).fit(NOISY[:-4], fh=FH).predict()
        for params in ParameterGrid(search_space(LinearForecaster))
    ]
    return min((forecast - NOISY[-4:]).abs().mean() for forecast in forecasts)


@pytest.mark.parametrize("estimator", tsext.all_estimators(), ids=lambda one: one.source.__name__)
def test_every_declared_value_is_valid(estimator):
    for parameter in estimator.source.parameters():
        assert all(map(parameter.accepts, parameter.candidates)), parameter.name


def test_composites_are_searched_under_nested_names():
    space = search_space(Differencer() * LinearForecaster())
    assert space["Differencer__order"] == [1, 0]
    assert space["LinearForecaster__alpha"] == [None, 1e-3, 1e-2, 1e-1]
    with pytest.raises(TypeError, match="holds none"):
        search_space(SingleWindowSplitter(1))


@pytest.mark.parametrize("kind", ["Grid", "Randomized", "Optuna"])
def test_sktime_searches_find_the_best(kind):
    space = search_space(LinearForecaster)
    options = {
        "Grid": {"param_grid": space, "backend": None},
        "Randomized": {"param_distributions": space, "n_iter": 12, "backend": None},
        "Optuna": {
            "param_grid": optuna_space(LinearForecaster),
            "n_evals": 40,
            "sampler": optuna.samplers.RandomSampler(0),
        },
    }[kind]
    search = getattr(model_selection, f"Forecasting{kind}SearchCV")(
        LinearForecaster(), cv=SingleWindowSplitter(FH), scoring=MeanAbsoluteError(), **options
    )
    assert search.fit(NOISY, fh=FH).best_score_ == pytest.approx(best_error_by_hand())


def test_darts_gridsearch_finds_the_best():
    series, grid = TimeSeries.from_series(NOISY), search_space(LinearModel)
    grid["output_chunk_length"] = [4]
    *_, score = LinearModel.gridsearch(grid, series[:-4], val_series=series[-4:], metric=mae)
    assert score == pytest.approx(best_error_by_hand())


def test_scikit_learn_search():
    labels = np.arange(30) % 2
    X = (
        np.random.default_rng(0).normal(size=(30, 1, 12))
        + 30 * labels[:, None, None] * np.eye(12)[3]
    )
    space = search_space(KNeighborsClassifier)
    search = RandomizedSearchCV(KNeighborsClassifier(), space, n_iter=4, cv=2, random_state=0)
    assert search.fit(X, labels).best_score_ == 1


def test_suggested_tuples_survive_a_storage(tmp_path):
    study = optuna.create_study(storage=f"sqlite:///{tmp_path}/study.db")
    study.enqueue_trial({"order": "(2, 1, 2)"})
    assert suggest(study.ask(), ARIMAForecaster)["order"] == (2, 1, 2)


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
@pytest.mark.parametrize("host", ["sktime", "darts"])
def test_pruning_stops_only_the_poor_trial(host, direction):
    rates, y = [1e-2, 1e-7, 1e-2], sine(200)

    def objective(trial):
        params = TINY | {
            "max_steps": 15,
            "learning_rate": rates[trial.number],
            "linear_start": False,
        }
        params["callbacks"] = [OptunaPruning(trial)]
        if host == "sktime":
            TimesNetForecaster(**params).clone().fit(y)
        else:
            TimesNetModel(**params).untrained_model().fit(TimeSeries.from_series(y))
        return 0

    pruner = optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=3)
    study = optuna.create_study(direction=direction, pruner=pruner)
    study.optimize(objective, n_trials=3)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED", "COMPLETE"]
    assert [len(trial.intermediate_values) for trial in study.trials] == [15, 4, 15]
