import numpy as np
import pytest
from scipy.stats import entropy

from tsext.sktime import TSForestClassifier, TSForestRegressor
from tsext_builtin.tsforest import trees


def twin_splits(series, intervals, targets, is_classification):
    """For each kind of feature, the (gain, margin) of every threshold, and the greatest."""

    def impurity(part):
        return entropy(np.bincount(part.astype(int))) if is_classification else part.var()

    best = [(0, 0)] * 3
    for channel, start, stop in intervals:
        part = series[:, start:stop, channel]
        features = [part.mean(1)]
        if stop - start > 1:
            features += [part.std(1, ddof=1), np.polyfit(np.arange(stop - start), part.T, 1)[0]]
        for kind, values in enumerate(features):
            for threshold in np.linspace(values.min(), values.max(), 22)[1:-1]:
                sides = targets[values <= threshold], targets[values > threshold]
                gain = impurity(targets) - sum(len(s) * impurity(s) for s in sides) / len(targets)
                best[kind] = max(best[kind], (round(gain, 9), np.abs(values - threshold).min()))
    return best


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("n_cases", [5, 40])
def test_best_splits_equal_the_twins(n_classes, n_cases):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(n_cases, 16, 2))
    targets = np.arange(n_cases) % n_classes * 1.0 if n_classes else rng.normal(size=n_cases)
    intervals, counts = (
        np.array([[0, 0, 16], [1, 3, 4], [1, 2, 9], [0, 7, 9]]),
        np.arange(n_cases + 1.0),
    )
    xlogx, cases = counts * np.log(np.maximum(counts, 1)), np.arange(n_cases, dtype=np.uint32)
    best = trees.best_splits(
        trees.running_sums(series), intervals, cases, targets, n_classes, xlogx
    )
    np.testing.assert_allclose(
        best[:, :2], twin_splits(series, intervals, targets, n_classes), atol=1e-8
    )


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
    assert forest.temporal_importance_["mean"].item() == pytest.approx(3 * np.log(2))
    assert forest.predict(np.array([[0.4], [0.6]])).tolist() == [0, 1]
