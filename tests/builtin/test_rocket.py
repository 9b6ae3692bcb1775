import itertools
import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import tsext.sktime
from tsext.core import Cases
from tsext_builtin.rocket import RocketClassifier, RocketRegressor, RocketTransformer, rocket
from tsext_builtin.rocket.kernels import draw_biased
from tsext_builtin.rocket.ridge import fit_ridge


def convolve(series, channels, weights, dilation):
    taps = np.zeros(8 * dilation + 1)
    taps[::dilation] = weights
    return np.correlate(np.pad(series[:, channels[channels >= 0]].sum(1), 4 * dilation), taps)


def twin_biased(series, kernels):
    for k, dilation in enumerate(kernels["dilations"]):
        output = convolve(series, kernels["channels"][k], kernels["weights"][k], dilation)
        output = output[kernels["margins"][k] : len(output) - kernels["margins"][k]]
        for bias in kernels["biases"][slice(*kernels["bounds"][k : k + 2])]:
            above = output > bias
            runs = [len(list(run)) for is_above, run in itertools.groupby(above) if is_above]
            if runs:
                yield (
                    above.mean(),
                    (output - bias)[above].mean(),
                    above.nonzero()[0].mean(),
                    max(runs),
                )
            else:
                yield 0, 0, -1, 0


def twin_competing(series, kernels):
    for weights, dilation, channels in zip(*kernels.values(), strict=True):
        outputs = np.array([convolve(series, channels, one, dilation) for one in weights])
        highest = np.bincount(outputs.argmax(0), outputs.max(0), 8).clip(0)
        yield np.sqrt([highest, np.bincount(outputs.argmin(0), minlength=8)])


@pytest.mark.parametrize(("length", "n_channels"), [(5, 1), (40, 1), (23, 11)])
def test_features_equal_the_twins(length, n_channels):
    cases = Cases.of(np.random.default_rng(0).normal(size=(18, length, n_channels)))
    both = RocketTransformer(n_features=2100, n_groups=4, random_state=0).fit(cases)
    mini = RocketTransformer(method="minirocket", n_features=420, random_state=0).fit(cases)
    series = both.standardized(cases)[17].values
    views = series, np.diff(series, axis=0)
    parts = [*map(twin_biased, views, both.biased_kernels_)]
    parts += map(twin_competing, views, both.competing_kernels_)
    expected = np.concatenate([list(part) for part in parts], axis=None)
    np.testing.assert_allclose(both.embed(cases)[17], expected, rtol=1e-6, atol=1e-6)
    shares = [row[0] for row in twin_biased(series, mini.biased_kernels_[0])]
    np.testing.assert_allclose(mini.embed(cases)[17], shares, rtol=1e-6)


def test_sktime_gets_the_features_without_a_wider_copy():
    X = np.random.default_rng(0).normal(size=(5, 1, 20))
    params = {"method": "minirocket", "n_features": 84, "random_state": 0}
    table = tsext.sktime.RocketTransformer(**params).fit_transform(X)
    expected = RocketTransformer(**params).fit(Cases.of(X.mT)).embed(Cases.of(X.mT))
    np.testing.assert_array_equal(table.to_numpy(), expected.astype(np.float32), strict=True)


def test_biases_are_evenly_spread_quantiles_of_the_output():
    series = np.random.default_rng(0).normal(size=(1, 65, 1))
    kernels = draw_biased(series, 10_000, np.random.default_rng(0))
    assert len(kernels.biases) == 9996
    assert np.unique(kernels.dilations).tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    output = convolve(series[0], kernels.channels[0], kernels.weights[0], 1)
    expected = np.quantile(output, [0.618034, 0.236068, 0.854102])
    np.testing.assert_allclose(kernels.biases[:3], expected, atol=1e-4)


@pytest.mark.parametrize("many_cases", [1000, 0], ids=["float64", "float32"])
def test_ridge_equals_scikit_learns_with_the_best_penalty(monkeypatch, many_cases):
    monkeypatch.setattr("tsext_builtin.rocket.ridge._MANY_CASES", many_cases)
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(20, 30)).astype(np.float32), rng.uniform(0.5, 2, 20)
    y, weights = X[:, :2] + rng.normal(3, 0.3, (20, 2)), weights / weights.mean()

    def fit(penalty, rows):
        return Ridge(penalty).fit(X[rows].astype(float), y[rows], weights[rows])

    def left_out(penalty):
        return np.vstack([fit(penalty, np.arange(20) != i).predict(X[[i]]) for i in range(20)])

    penalties = np.logspace(-3, 3, 13) * np.square(X).sum(1).mean()
    best = min(penalties, key=lambda penalty: weights @ np.square(left_out(penalty) - y).sum(1))
    ridge, expected = fit_ridge(X, y, weights), fit(best, slice(None))
    np.testing.assert_allclose(ridge.coef, expected.coef_.T, atol=1e-3)
    np.testing.assert_allclose(ridge.intercept, expected.intercept_, atol=1e-3)
    np.testing.assert_allclose(ridge.leave_one_out, left_out(best), atol=1e-3)


def noisy_waves(count, seed, noise):
    """Waves of two frequencies at any phase."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    phases = np.arange(24) * (0.5 + 0.3 * y[:, None]) + rng.uniform(0, 7, (count, 1))
    return Cases.of((np.sin(phases) + rng.normal(0, noise, phases.shape))[..., None]), y


def test_probabilities_are_as_sure_as_they_are_right():
    model = RocketClassifier(n_features=2000, random_state=0).fit(*noisy_waves(300, 0, 1.2))
    cases, y = noisy_waves(2000, 1, 1.2)
    probabilities = model.predict(cases)
    is_right, confidence = probabilities.argmax(1) == y, probabilities.max(1)
    assert 0.7 < is_right.mean() < 0.9
    for half in (confidence < np.median(confidence), confidence >= np.median(confidence)):
        assert confidence[half].mean() == pytest.approx(is_right[half].mean(), abs=0.06)


def test_batches_bound_the_memory_and_all_teach(monkeypatch):
    monkeypatch.setattr(rocket, "_FIT_CASES", 50)
    (train, y), (test, truth) = noisy_waves(1500, 0, 1.4), noisy_waves(1000, 1, 1.4)
    model = RocketClassifier(method="minirocket", random_state=0)
    one_batch = model.fit(train.take(np.arange(50)), y[:50]).predict(test).argmax(1)
    tracemalloc.start()
    model.fit(train, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 4 * len(train) * model.n_features_
    assert (model.predict(test).argmax(1) == truth).mean() > (one_batch == truth).mean() + 0.03


def test_regressor_reads_the_duration_of_series_of_one_shape():
    lengths = np.random.default_rng(0).integers(20, 60, 80)
    cases = Cases.of([np.linspace(1, 2, length)[:, None] for length in lengths])
    model = RocketRegressor(n_features=2000, random_state=0).fit(
        cases.take(np.arange(60)), lengths[:60]
    )
    assert np.abs(model.predict(cases) - lengths)[60:].mean() < 2
