import numpy as np
import pytest
from scipy.stats import entropy

from tsext.sktime import TSForestClassifier, TSForestRegressor
from tsext_builtin.tsforest import trees
from tsext_builtin.tsforest.features import interval_features, running_sums
from tsext_builtin.tsforest.splits import best_splits


def twin_splits(series, intervals, targets, is_classification):
    """For each kind of feature that has the best gain of all, that gain and its widest margin."""

    def impurity(part):
        return entropy(np.bincount(part.astype(int))) if is_classification else part.var()

    found = []
    for channel, start, stop in intervals:
        part = series[:, start:stop, channel]
        features = [part.mean(1)]
        if stop - start > 1:
            features += [part.std(1, ddof=1), np.polyfit(np.arange(stop - start), part.T, 1)[0]]
        for kind, values in enumerate(features):
            for threshold in np.linspace(values.min(), values.max(), 22)[1:-1]:
                sides = targets[values <= threshold], targets[values > threshold]
                gain = impurity(targets) - sum(len(s) * impurity(s) for s in sides) / len(targets)
                found.append((kind, round(gain, 9), np.abs(values - threshold).min()))
    top = max(gain for _, gain, _ in found)
    tied = [[row[1:] for row in found if row[:2] == (kind, top)] for kind in range(3)]
    return [max(rows, default=(0, 0)) for rows in tied]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("n_cases", [5, 40, 128])
def test_best_splits_equal_the_twins(n_classes, n_cases):
    rng, cases = np.random.default_rng(0), np.arange(n_cases, dtype=np.uint32)
    series = rng.normal(size=(n_cases, 16, 2))
    targets = np.sort(cases % n_classes * 1.0 if n_classes else rng.normal(size=n_cases))
    intervals, counts = np.array([[0, 0, 16], [1, 3, 4], [1, 2, 9], [0, 7, 9]]), np.arange(129.0)
    features = interval_features(running_sums(series), intervals, cases)
    best = best_splits(features, targets, n_classes > 0, counts * np.log(counts.clip(1)))
    expected = twin_splits(series, intervals, targets, n_classes)
    np.testing.assert_allclose(best[:, :2], expected, atol=1e-4)


def test_a_node_with_many_series_still_finds_its_one_odd_one():
    X, y = np.random.default_rng(0).normal(size=(1000, 1, 8)), np.arange(1000) == 500
    X[500] += 10
    forest = TSForestClassifier(n_estimators=5, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict_proba(X)[:, 1], y)


def test_intervals_are_drawn_as_deng_defined():
    _, starts, stops = trees.draw_intervals(100, 1).T
    widths, counts = np.unique(stops - starts, return_counts=True)
    assert len(widths) == 10
    assert counts.tolist() == np.sqrt(101 - widths).astype(int).tolist()
    assert len(set(zip(starts, stops, strict=True))) == len(starts)
    assert stops.max() <= 100


@pytest.mark.parametrize("forest", [TSForestClassifier, TSForestRegressor])
def test_importance_points_at_the_signal_for_any_number_of_threads(forest):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(160, 2, 60)), np.arange(160) % 2
    X[:, 1, 10:20] += 2 * y[:, None]
    one, two = (
        forest(n_estimators=30, n_jobs=n, random_state=0).fit(X[:100], y[:100]) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.nodes_, two.nodes_)
    assert np.mean(np.abs(two.predict(X[100:]) - y[100:]) < 0.5) > 0.95
    curves = one.temporal_importance_
    step, channel = np.unravel_index(curves["mean"].argmax(), (60, 2))
    assert (10 <= step < 20, channel) == (True, 1)
    assert curves["mean"].max() > 3 * max(curves["deviation"].max(), curves["slope"].max())


def test_one_perfect_split_adds_one_gain_over_its_interval():
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 0, 1, 1])
    forest = TSForestClassifier(n_estimators=3).fit(X, y)
    assert forest.temporal_importance_["mean"].item() == pytest.approx(3 * np.log(2), 1e-4)
    assert forest.predict(np.array([[0.4], [0.6]])).tolist() == [0, 1]
