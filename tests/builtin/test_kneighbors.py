import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn import neighbors
from sklearn.model_selection import LeaveOneOut, cross_val_score

from tsext.sktime import DTWDistance, KNeighborsClassifier, KNeighborsRegressor

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 2, 12)), RNG.integers(3, size=60)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_euclidean_equals_scikit_learn(weights):
    params, flat = {"n_neighbors": 4, "weights": weights}, X.reshape(60, -1)
    ours = KNeighborsClassifier(metric="euclidean", **params).fit(X[:40], Y[:40])
    theirs = neighbors.KNeighborsClassifier(algorithm="kd_tree", **params).fit(flat[:40], Y[:40])
    np.testing.assert_allclose(ours.predict_proba(X[35:]), theirs.predict_proba(flat[35:]))
    np.testing.assert_allclose(ours.kneighbors(X[35:], 2), theirs.kneighbors(flat[35:], 2))


def test_regressor_on_dtw_equals_scikit_learn_on_its_matrix():
    matrix, params = DTWDistance(window=0.25)(X), {"n_neighbors": 3, "weights": "distance"}
    theirs = neighbors.KNeighborsRegressor(metric="precomputed", **params).fit(
        matrix[:40, :40], Y[:40]
    )
    ours = KNeighborsRegressor(metric="DTW", window=0.25, **params).fit(X[:40], Y[:40])
    np.testing.assert_allclose(ours.predict(X[40:]), theirs.predict(matrix[40:, :40]))


def test_automatic_window_is_the_narrowest_of_the_best():
    steps, shifts = np.arange(30), RNG.integers(8, 20, (24, 1))
    labels = np.arange(24) % 2
    bumps = np.exp(-((steps - shifts) ** 2) / 2) * (1 + 0.3 * labels[:, None])
    windows = [0, 0.04, 0.07, 0.1, 0.14, 0.17, 0.2, 0.25, 0.3, 0.4, 0.5, 1]
    scores = [
        cross_val_score(KNeighborsClassifier(window=window), bumps, labels, cv=LeaveOneOut()).mean()
        for window in windows
    ]
    chosen = KNeighborsClassifier(window="auto").fit(bumps, labels).window_
    assert 0 < chosen == windows[np.argmax(scores)]


def test_an_outside_distance_is_found_by_name(install_plugin):
    source = """
        import numpy as np, tsext
        from tsext.core import Distance

        class Peak(Distance):
            power: int = 1

            def _pairwise(self, first, second):
                a, b = ([one.values.max() for one in cases] for cases in (first, second))
                return np.abs(np.subtract.outer(a, b)) ** self.power

        @tsext.hookimpl
        def register_estimators():
            return [Peak]
    """
    install_plugin("peak-distance", source)
    model = KNeighborsClassifier(metric="peak", metric_params={"power": 2})
    model.fit(np.array([[0, 9, 0], [1, 1, 1]]), np.array(["high", "low"]))
    assert np.concatenate(model.kneighbors(np.array([[7, 0, 0]]), 2)).tolist() == [[4, 36], [0, 1]]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"metric": "dwt"}, "must be one of .*'dtw'"),
        ({"metric": "softdtw", "window": 0.1}, r"but not \['window'\]"),
        ({"metric": "euclidean", "window": 0.1}, "neither window"),
        ({"n_neighbors": 61}, "has 60 training series"),
        ({"window": 5}, "at most 1"),
    ],
)
def test_bad_settings_are_refused_in_fit(params, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**params).fit(X, Y)


def test_many_training_series_need_no_square_array():
    many = RNG.normal(size=(100_000, 1, 20))
    KNeighborsClassifier().fit(X, Y).predict(X)
    tracemalloc.start()
    predicted = KNeighborsClassifier().fit(many, np.arange(100_000) % 7).predict(many[:10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert predicted.tolist() == [number % 7 for number in range(10)]
    assert peak < 8 * many.nbytes


def test_nested_channels_of_different_rates_are_aligned_by_index():
    ramp = pd.Series(np.arange(11.0))
    full, halved = (pd.DataFrame({"a": [ramp], "b": [b]}) for b in (ramp, ramp[::2]))
    model = KNeighborsRegressor(n_neighbors=1).fit(full, np.zeros(1))
    assert model.kneighbors(halved)[0].item() == 0


def test_one_class_has_no_neighbours_to_show():
    with pytest.raises(ValueError, match="fitted on one class"):
        KNeighborsClassifier().fit(X, 0 * Y).kneighbors(X)


def test_gak_ranks_neighbours_whose_distances_all_round_to_one():
    labels = np.arange(20) % 2
    cases = np.random.default_rng(0).normal(0, 20, (20, 1, 100)) + 500 * labels[:, None, None]
    model = KNeighborsClassifier(metric="gak").fit(cases[:10], labels[:10])
    assert (model.kneighbors(cases[10:])[0] > 1 - 1e-9).all()
    np.testing.assert_array_equal(model.predict(cases[10:]), labels[10:])
