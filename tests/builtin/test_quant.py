import numpy as np
import pytest
from scipy.stats import entropy

from tsext.core import Cases
from tsext_builtin.quant import QUANTClassifier, QUANTRegressor, trees
from tsext_builtin.quant.quantiles import interval_quantiles, intervals


def test_intervals_halve_and_shift():
    found = {width: starts.tolist() for width, starts in intervals(8, 6).items()}
    assert found == {8: [0], 4: [0, 4, 2], 2: [0, 2, 4, 6, 1, 3, 5], 1: list(range(8))}


@pytest.mark.parametrize("length", [3, 16, 37])
def test_features_equal_the_twins(length):
    x = np.random.default_rng(0).normal(size=length)
    smoothed = np.convolve(np.pad(np.diff(x), 2, "edge"), np.ones(5) / 5, "valid")
    expected = []
    for values in (x, smoothed, np.diff(x, 2), np.abs(np.fft.rfft(x))):
        for width, starts in intervals(len(values), 3).items():
            for part in (values[start : start + width] for start in starts):
                levels = np.linspace(0, 1, 1 + (width - 1) // 4) if width > 4 else [0.5]
                expected += [*np.quantile(part, levels) - np.arange(len(levels)) % 2 * part.mean()]
    np.testing.assert_allclose(interval_quantiles(x[None, None], 3, 4)[0], expected, atol=1e-12)


@pytest.mark.parametrize("is_classification", [True, False])
def test_gains_equal_the_twins(is_classification):
    rng = np.random.default_rng(0)
    block, scratch = rng.normal(size=(30, 16)), rng.normal(0, 0.3, (3, 16))
    scratch[0, 0] = np.inf
    cases, targets = np.arange(0, 30, 2, dtype=np.uint32), np.arange(30.0) // 10

    def impurity(part):
        return len(part) * (
            entropy(np.bincount(part.astype(int))) if is_classification else part.var()
        )

    own = targets[cases]
    sides = (block[cases] <= scratch[0]).T[1:]
    expected = [-1] + [impurity(own) - impurity(own[s]) - impurity(own[~s]) for s in sides]
    stops, counts = np.array([5, 10, 15] * is_classification, int), np.arange(16.0)
    gains = trees.split_gains(
        block, cases, targets, stops, counts * np.log(counts.clip(1)), scratch
    )
    np.testing.assert_allclose(gains, expected, atol=1e-9)


@pytest.mark.parametrize("forest", [QUANTClassifier, QUANTRegressor])
def test_finds_a_change_of_spread_in_one_channel(forest):
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    X = rng.normal(size=(160, 64, 2))
    X[:, 16:32, 1] *= 1 + 3 * y[:, None]
    model = forest(n_estimators=30, random_state=0).fit(Cases.of(X[:100]), y[:100])
    result = model.predict(Cases.of(X)).reshape(160, -1)[:, -1]
    np.testing.assert_allclose(result[:100], y[:100], atol=1e-12)
    assert np.mean(np.abs(result - y)[100:] < 0.5) > 0.95


def test_equal_series_share_the_votes_by_class():
    cases = Cases.of(np.ones((4, 10, 1)))
    model = QUANTClassifier(n_estimators=1000, random_state=0).fit(cases, np.array([0, 1, 1, 1]))
    np.testing.assert_allclose(model.predict(cases)[0], [0.25, 0.75], atol=0.04)
