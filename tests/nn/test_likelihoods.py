import numpy as np
import pandas as pd
import pytest
import torch
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import tsext.darts
import tsext.sktime
from helpers import sine
from tsext.nn.likelihoods import LIKELIHOODS

NETWORKS = [
    "Autoformer",
    "TimesNet",
    "TS2Vec",
    "NBEATS",
    "LSTNet",
    "HybridRNN",
    "DeepAR",
    "GlobalRNN",
]
ORACLES = {
    "gaussian": lambda mean, deviation: stats.norm(mean, deviation),
    "student_t": lambda location, scale, freedom: stats.t(freedom, location, scale),
    "negative_binomial": lambda mean, shape: stats.nbinom(shape, shape / (shape + mean)),
}
LEVELS = np.array([0.001, 0.1, 0.25, 0.5, 0.9, 0.999])


def natural(name, seed=0, size=0.5):
    raw = np.random.default_rng(seed).normal(0, size, (1, LIKELIHOODS[name].n_parameters))
    return LIKELIHOODS[name].natural(torch.tensor(raw), 6.0, torch.tensor([3.0])).numpy()


@pytest.mark.parametrize("name", ORACLES)
def test_family_equals_scipy(name):
    family, parameters = LIKELIHOODS[name], natural(name)
    oracle, targets = ORACLES[name](*parameters[0]), np.array([0.0, 3, 20])
    density = oracle.logpmf(targets) if name == "negative_binomial" else oracle.logpdf(targets)
    losses = family.losses(torch.tensor(parameters), torch.tensor(targets)).numpy()
    np.testing.assert_allclose(np.diff(losses), -np.diff(density), rtol=1e-5)
    np.testing.assert_allclose(family.quantiles(parameters, LEVELS)[0], oracle.ppf(LEVELS))
    assert family.variance(parameters) == pytest.approx(oracle.var())
    draws = family.draw(parameters, (20_000,), np.random.default_rng(0))
    points = oracle.ppf(LEVELS)
    np.testing.assert_allclose((draws[:, None] <= points).mean(0), oracle.cdf(points), atol=0.01)


def test_quantile_family_starts_as_the_normal_distribution():
    family, parameters = LIKELIHOODS["quantile"], natural("quantile", size=0)
    np.testing.assert_allclose(
        family.quantiles(parameters, LEVELS)[0], stats.norm(6, 3).ppf(LEVELS)
    )
    assert family.variance(parameters) == pytest.approx(9, rel=1e-3)
    errors = 8 - parameters[0, 1:]
    pinball = np.maximum(family.LEVELS * errors, (family.LEVELS - 1) * errors).mean()
    assert family.losses(torch.tensor(parameters), torch.tensor([8.0])) == pytest.approx(
        2 * pinball
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(LIKELIHOODS)), st.integers(0, 999), st.sampled_from([1, 10, 1000]))
def test_quantiles_never_cross(name, seed, size):
    quantiles = LIKELIHOODS[name].quantiles(
        natural(name, seed, size), np.linspace(0.001, 0.999, 99)
    )
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_takes_every_likelihood(name, likelihood):
    y = pd.DataFrame(np.random.default_rng(0).poisson([3, 40], (50, 2)), columns=["a", "b"])
    make = getattr(tsext.sktime, f"{name}Forecaster")
    params = make.get_test_params()[-1] | {"likelihood": likelihood, "random_state": 0}
    forecaster = make(**params).fit(y, fh=range(1, 6))
    low, middle, high = (
        forecaster.predict_quantiles(alpha=a).to_numpy() for a in (0.02, 0.5, 0.98)
    )
    assert ((low <= middle) & (middle < high)).all()
    assert (high[:, 1] > 30).all()
    assert (low[:, 0] < 6).all()
    if likelihood == "negative_binomial":
        assert not (np.r_[low, high] % 1).any()


@pytest.mark.parametrize("likelihood", ["gaussian", "student_t", "quantile"])
def test_intervals_follow_noise_that_changes_with_the_phase(likelihood):
    deviation = np.resize([0.1, 0.1, 0.1, 0.5], 1500)
    y = 3 * sine(1500, 4) + deviation * np.random.default_rng(0).normal(size=1500)
    model = tsext.darts.NBEATSModel(
        input_chunk_length=16, output_chunk_length=4, d_model=16, n_blocks=1, n_estimators=1,
        batch_size=64, max_steps=300, learning_rate=0.01, likelihood=likelihood, random_state=0,
    )  # fmt: skip
    series = TimeSeries.from_series(y)
    forecasts = model.fit(series[:1100]).historical_forecasts(
        series, start=1100, retrain=False, num_samples=200
    )
    low, high = np.quantile(forecasts.all_values()[:, 0], [0.1, 0.9], axis=1)
    assert 0.72 < np.mean((low < y[1100:]) & (y[1100:] < high)) < 0.88
    widths = (high - low).reshape(-1, 4).mean(axis=0)
    assert widths[3] > 2.5 * widths[:3].max()


def test_deepar_samples_counts():
    rng = np.random.default_rng(0)
    series = [TimeSeries.from_values(rng.poisson(0.5, 200).astype(float)) for _ in range(20)]
    model = tsext.darts.DeepARModel(
        likelihood="negative_binomial", input_chunk_length=24, output_chunk_length=6, d_model=8,
        max_steps=150, random_state=0,
    ).fit(series)  # fmt: skip
    samples = np.stack([one.all_values() for one in model.predict(10, series, num_samples=500)])
    assert samples.min() == 0
    assert not (samples % 1).any()
    assert samples.mean() == pytest.approx(0.5, abs=0.07)
    assert samples.var() == pytest.approx(0.5, abs=0.15)
    assert np.mean([one.values() for one in model.predict(10, series)]) == pytest.approx(
        0.5, abs=0.07
    )
    assert abs(np.corrcoef(samples[0, 0, 0], samples[1, 0, 0])[0, 1]) < 0.15
    with pytest.raises(ValueError, match=r"needs counts.*\.5 at"):
        model.fit(series[0] + 0.5)


@pytest.mark.parametrize("name", ["ARIMA", "DeepAR"])
def test_predict_proba_agrees_with_the_quantiles_on_a_panel(name):
    make, noise = getattr(tsext.sktime, f"{name}Forecaster"), np.random.default_rng(0).normal
    y = pd.concat({key: sine(40).to_frame() + noise(size=(40, 1)) for key in "ba"})
    params = make.get_test_params()[0] | {"random_state": 0}
    forecaster = make(**params).fit(y, fh=[1, 3])
    expected = forecaster.predict_quantiles(alpha=[0.3, 0.8])
    found = forecaster.predict_proba().quantile([0.3, 0.8])
    pd.testing.assert_frame_equal(found, expected, atol=0.05, rtol=0, check_names=False)
    paths = forecaster.predict_proba(marginal=False)
    if "n_paths" in make.get_param_names():
        # A point forecast from few paths is as noisy as their mean.
        forecaster = make(**params | {"n_paths": 2000}).fit(y, fh=[1, 3])
    np.testing.assert_allclose(paths.mean(), forecaster.predict(), atol=0.5)
