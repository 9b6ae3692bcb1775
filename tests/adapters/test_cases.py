import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import tsext.darts
import tsext.sktime
from hosts import both_hosts
from tsext.datasets import CaseSet

SERIES = [np.full(5 + number, float(number)) for number in range(6)]


@both_hosts
def test_several_targets_get_a_weighted_model_each(host):
    targets = np.c_[np.arange(6.0), -10 * np.arange(6.0)]
    model = getattr(tsext, host).KNeighborsRegressor(n_neighbors=1)
    model = pickle.loads(pickle.dumps(model.fit(SERIES, targets, sample_weight=[0, 1, 1, 1, 1, 1])))
    np.testing.assert_array_equal(model.predict(SERIES), targets[[1, 1, 2, 3, 4, 5]])
    np.testing.assert_array_equal(model.fit(SERIES, targets[:, 1]).predict(SERIES), targets[:, 1])


@both_hosts
def test_arrays_the_wrong_way_round_are_refused(host):
    arrays = [np.ones((n, 2) if host == "sktime" else (2, n)) for n in (5, 6)]
    with pytest.raises(ValueError, match="but series 1 is not"):
        getattr(tsext, host).KNeighborsClassifier().fit(arrays, [0, 1])


def test_a_data_set_of_unequal_lengths_can_be_cross_validated():
    X = pd.concat({number: pd.DataFrame(one % 2) for number, one in enumerate(SERIES)})
    y = pd.Series(["even", "odd"] * 3)
    data = CaseSet(name="", X_train=X, y_train=y, X_test=X, y_test=y, is_regression=False)
    for host, form in ((tsext.sktime, data.to_numpy()), (tsext.darts, data.to_darts())):
        scores = cross_val_score(host.KNeighborsClassifier(), form.X_train, form.y_train, cv=3)
        assert scores.tolist() == [1, 1, 1]


def spiked(host):
    """Series of unequal lengths, of which every second has a spike that a median removes."""
    arrays = [np.where(np.arange(12 + n) == 5, 9.0 * (n % 2), 0) for n in range(8)]
    return arrays if host == "sktime" else [*map(TimeSeries.from_values, arrays)], np.arange(8) % 2


@both_hosts
def test_a_transformer_is_tuned_in_scikit_learns_pipeline(host):
    module = getattr(tsext, host)
    pipeline = make_pipeline(module.MedianSmoother(), module.KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"mediansmoother__window": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(*spiked(host)).cv_results_["mean_test_score"].tolist() == [1, 0.5]


@both_hosts
@pytest.mark.parametrize(
    ("name", "params"),
    [("TS2VecTransformer", {"max_steps": 1}), ("RocketTransformer", {"method": "hydra"})],
)
def test_an_embedding_feeds_scikit_learns_estimators(host, name, params):
    embedding = getattr(getattr(tsext, host), name)(**params, random_state=0)
    pipeline = make_pipeline(embedding, KNeighborsClassifier(1))
    assert cross_val_score(pipeline, *spiked(host), cv=2, error_score="raise").tolist() == [1, 1]
