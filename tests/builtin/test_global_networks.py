"""NBEATS, DeepAR, GlobalRNN, LSTNet and HybridRNN as forecasters."""

import numpy as np
import pandas as pd
import pytest
import torch
from darts import TimeSeries

import tsext.darts
import tsext.sktime
from helpers import sine
from tsext.core import Record
from tsext.darts import DeepARModel, GlobalRNNModel, NBEATSModel
from tsext_builtin.deepar.network import Paths
from tsext_builtin.globalrnn.cocob import COCOB
from tsext_builtin.globalrnn.lstm import run_lstm
from tsext_builtin.globalrnn.network import Layer
from tsext_builtin.globalrnn.recipe import Recipe

QUICK = {"d_model": 16, "batch_size": 32, "learning_rate": 0.02, "random_state": 0}
SMALL = {
    "NBEATS": QUICK | {"n_blocks": 1, "n_layers": 2, "n_estimators": 1},
    "DeepAR": QUICK | {"n_layers": 1, "n_paths": 50},
    "GlobalRNN": QUICK | {"n_estimators": 1, "sequence_length": 2, "optimizer": "adam"},
    "LSTNet": QUICK | {"kernel_size": 2},
    "HybridRNN": QUICK,
}


def noisy(y, size=0.05, seed=0):
    return y + np.random.default_rng(seed).normal(0, size, len(y))


@pytest.mark.parametrize("name", [*SMALL, "ARIMA", "AutoARIMA", "VAR", "Prophet"])
def test_flipping_a_flag_moves_the_forecast_by_its_effect(name):
    days = pd.date_range("2020-01-01", periods=403)
    X = pd.DataFrame({"flag": np.random.default_rng(1).integers(2, size=403)}, days)
    y = noisy(20.0 + 5 * X["flag"][:400])
    window = {"input_chunk_length": 12, "max_steps": 400, "calendar": False}
    params = SMALL[name] | window if name in SMALL else {}
    forecaster = getattr(tsext.sktime, f"{name}Forecaster")(**params).fit(y, X[:400], fh=[1, 2, 3])
    on, off = (forecaster.predict(X=X[400:].assign(flag=flag)) for flag in (1, 0))
    np.testing.assert_allclose(on - off, 5, atol=0.75)


@pytest.mark.parametrize("name", SMALL)
def test_ragged_panel_with_series_shorter_than_the_window(name):
    lengths, scales = [90, 70, 120, 80, 14, 17, 2, 1], 10.0 ** np.arange(-3, 5)
    waves = [noisy(sine(n + 4, 4), seed=n) * k for n, k in zip(lengths, scales, strict=True)]
    series = [TimeSeries.from_series(wave[:-4]) for wave in waves]
    window = {
        "input_chunk_length": 20,
        "output_chunk_length": 4,
        "max_steps": 250,
        "validation_size": 0,
    }
    model = getattr(tsext.darts, f"{name}Model")(**SMALL[name] | window, calendar=False).fit(series)
    forecasts = [one.values()[:, 0] for one in model.predict(4, series)]
    errors = [
        np.abs(f - w[-4:]).max() / k for f, w, k in zip(forecasts, waves, scales, strict=True)
    ]
    assert max(errors[:6]) < 0.45
    assert max(errors[6:]) < 3
    panel = pd.concat({number: one.to_dataframe() for number, one in enumerate(series)})
    twin = getattr(tsext.sktime, f"{name}Forecaster")(**SMALL[name] | window, calendar=False)
    np.testing.assert_allclose(twin.fit(panel).predict(range(1, 5))["y"], np.ravel(forecasts))


def test_model_that_saw_no_padding_refuses_a_short_series():
    series = TimeSeries.from_series(sine(80))
    model = NBEATSModel(**SMALL["NBEATS"], input_chunk_length=20, max_steps=1).fit(series)
    with pytest.raises(ValueError, match=r"at least 20 steps.*has 19"):
        model.predict(1, series[:19])


@pytest.mark.parametrize("likelihood", [None, "gaussian"])
def test_interpretable_nbeats_separates_trend_and_season(likelihood):
    y = noisy(sine(336) + np.arange(336) / 20, 0.02)
    params = SMALL["NBEATS"] | {
        "architecture": "interpretable",
        "n_estimators": 2,
        "calendar": False,
    }
    params |= {
        "input_chunk_length": 48,
        "output_chunk_length": 12,
        "max_steps": 150,
        "likelihood": likelihood,
    }
    model = NBEATSModel(**params).fit(TimeSeries.from_series(y[:312]))
    parts = {name: part.values()[:, 0] for name, part in model.predict_components(24).items()}
    np.testing.assert_allclose(sum(parts.values()), model.predict(24).values()[:, 0], rtol=1e-6)
    np.testing.assert_allclose(sum(parts.values()), y[312:], atol=0.25)
    np.testing.assert_allclose(np.diff(parts["trend"][:12], 3), 0, atol=1e-4)
    np.testing.assert_allclose(parts["season"], sine(24) - 10, atol=0.35)
    table = tsext.sktime.NBEATSForecaster(**params).fit(y[:312]).predict_components([2, 20])
    np.testing.assert_allclose(table["y", "trend"], parts["trend"][[1, 19]])


def test_deepar_steps_a_path_as_torchs_lstm_reads_it():
    rng = np.random.default_rng(0)
    values, future = rng.normal(size=(1, 36, 2)), np.empty((1, 37, 0))
    model = DeepARModel(input_chunk_length=32, n_layers=2, max_steps=20, random_state=0)
    network = model.fit(TimeSeries.from_values(rng.normal(size=(60, 2))))._core.trained_network
    walk = Paths(network, values[:, :32], future, n_paths=3)
    for step in range(32, 36):
        walk.advance(values[:, step, None].repeat(3, axis=1))
    with torch.no_grad():
        expected = network(torch.tensor(values).float(), None, torch.tensor(future).float())
    np.testing.assert_allclose(walk.raw, expected.expand(-1, 3, -1, -1), atol=1e-5)


def test_deepar_paths_are_fed_their_own_draws():
    walks = np.random.default_rng(0).normal(size=(30, 150)).cumsum(axis=1)
    series = [TimeSeries.from_values(walk) for walk in walks]
    params = {"input_chunk_length": 48, "output_chunk_length": 8, "max_steps": 100}
    model = DeepARModel(**SMALL["DeepAR"] | params, likelihood="gaussian").fit(series)
    paths = np.stack([one.all_values()[:, 0] for one in model.predict(16, series, num_samples=200)])
    np.testing.assert_allclose(paths.var(axis=2).mean(axis=0)[[0, 3, 15]], [1, 4, 16], rtol=0.35)


@pytest.mark.parametrize("kinds", [(1.0, 2.0), ("shop", "depot")])
def test_deepar_reads_static_covariates(kinds):
    def make(kind, seed):
        # The window is too short to show which way a series drifts.
        values = np.random.default_rng(seed).normal((-0.5, 0.5)[kind], 1, 60).cumsum()
        return TimeSeries.from_values(values, static_covariates=pd.Series({"kind": kinds[kind]}))

    series = [make(seed % 2, seed) for seed in range(30)]
    params = {"input_chunk_length": 4, "output_chunk_length": 2, "max_steps": 150}
    model = DeepARModel(**SMALL["DeepAR"] | params).fit(series)
    twins = [
        [one.with_static_covariates(pd.Series({"kind": kind})) for one in series] for kind in kinds
    ]
    falling, rising = (np.mean([f.values() for f in model.predict(1, one)]) for one in twins)
    assert 0.5 < rising - falling < 1.5
    with pytest.raises(ValueError, match="'kind' is absent"):
        model.predict(1, series[0].with_static_covariates(pd.Series({"other": 1.0})))


@pytest.mark.parametrize(
    "params",
    [
        {"architecture": "stacked", "cell": "peephole", "optimizer": "cocob"},
        {"architecture": "decoder", "cell": "lstm", "optimizer": "adam"},
        {"architecture": "dense", "cell": "gru", "optimizer": "adagrad", "learning_rate": 0.1},
        {"cell": "rnn", "normalization": "mean", "n_layers": 2},
    ],
    ids=str,
)
def test_globalrnn_learns_a_season_that_stl_has_not_removed(params):
    waves = [noisy(sine(83 + k, 6), 0.02, k) * (k + 1) for k in range(6)]
    series = [TimeSeries.from_series(wave[:-3]) for wave in waves]
    window = {"input_chunk_length": 8, "output_chunk_length": 3, "max_steps": 150, "stl": False}
    forecasts = (
        GlobalRNNModel(**SMALL["GlobalRNN"] | window | params).fit(series).predict(3, series)
    )
    for forecast, wave in zip(forecasts, waves, strict=True):
        np.testing.assert_allclose(forecast.values()[:, 0], wave[-3:], rtol=0.025)


def test_recipe_reverses_in_phase_and_rounds_and_clips_only_where_the_data_does():
    season = np.resize([0.0, 4, 9, 2, 7], 47)
    values = np.column_stack([season, season + 0.5, season - 3.25])
    recipe = Recipe(Record(values[:43]), 40, 5)
    np.testing.assert_allclose(recipe.adjusted, recipe.adjusted[[0] * 43], atol=0.02)
    restored = recipe.reverse(recipe.adjusted[:4])
    np.testing.assert_array_equal(restored[:, 0], season[43:])
    np.testing.assert_allclose(restored, values[43:], atol=0.15)
    lowest = recipe.reverse(np.full((1, 3), -20.0))[0]
    assert lowest[0] == 0
    assert lowest[2] < -3


def test_cocob_takes_the_papers_steps():
    weight = torch.tensor([5.0], requires_grad=True)
    optimizer, steps = COCOB([weight], 0.0), []
    for gradient in (2.0, 1.0, -4.0):
        weight.grad = torch.tensor([gradient])
        optimizer.step()
        steps.append(weight.item() - 5)
    # The largest gradient, their sum and the reward are (2, 2, 0), (2, 3, 0.01) and (4, -1, 0).
    assert steps == pytest.approx([-0.01, -3 * 2.01 / 400, 0.0025], abs=1e-6)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm", "peephole"])
def test_cell_follows_its_equations(cell):
    torch.manual_seed(0)
    layer, x = Layer(cell, 2, 3, 4), torch.randn(2, 5, 1, 3)
    peep = (
        torch.nn.init.normal_(layer.peepholes)[:, 1, 0] if cell == "peephole" else torch.zeros(3, 4)
    )
    w, u = layer.inputs.weight[1].split(4, dim=1), layer.recurrent[1].split(4, dim=1)
    h = c = torch.zeros(4)
    for value in x[1, :, 0]:
        a = [value @ wk + h @ uk for wk, uk in zip(w, u, strict=True)]
        if cell == "rnn":
            h = a[0].tanh()
        elif cell == "gru":
            new = (value @ w[2] + (a[0].sigmoid() * h) @ u[2]).tanh()
            h = a[1].sigmoid() * h + (1 - a[1].sigmoid()) * new
        else:
            c = (a[1] + peep[1] * c + 1).sigmoid() * c + (a[0] + peep[0] * c).sigmoid() * a[
                2
            ].tanh()
            h = (a[3] + peep[2] * c).sigmoid() * c.tanh()
    torch.testing.assert_close(layer(x, None, None)[0][1, -1, 0], h)


def test_lstm_has_the_gradients_of_finite_differences():
    def run(x, weight, peepholes, *state):
        outputs, state = run_lstm(x, weight, peepholes, state)
        return outputs, *state

    rng = np.random.default_rng(0)
    shapes = (2, 3, 2, 1), (2, 3, 8), (3, 2, 1, 2), (2, 2, 2), (2, 2, 2)
    inputs = [torch.tensor(rng.normal(size=shape), requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(run, inputs)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm", "peephole"])
def test_a_cell_starts_after_the_padding(cell):
    torch.manual_seed(0)
    layer, x = Layer(cell, 2, 3, 4), torch.randn(2, 5, 1, 3)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    mask = torch.tensor([0.0, 0, 1, 1, 1])[:, None, None]
    torch.testing.assert_close(layer(x, None, mask)[0][:, 2:], layer(x[:, 2:], None, None)[0])


def test_deepar_sampling_errors_cancel_across_series():
    rng = np.random.default_rng(0)
    series = [TimeSeries.from_values(rng.normal(size=60)) for _ in range(200)]
    model = DeepARModel(input_chunk_length=24, max_steps=1, n_paths=20, likelihood="gaussian")
    forecasts = np.stack([one.values()[:, 0] for one in model.fit(series).predict(8, series)])
    steps = np.diff(forecasts)
    # With shared draws, all series would move the same way at each step.
    assert np.abs(np.sign(steps).mean(axis=0)).max() < 0.5


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("NBEATSModel", {"likelihood": "gaussian", "learning_rate": 0.02}),
        ("GlobalRNNModel", {"sequence_length": 2, "optimizer": "adam", "stl": False}),
    ],
)
def test_each_of_many_channels_learns_its_own_effect_from_a_few_at_a_time(name, params):
    rng = np.random.default_rng(0)
    flag, effects = rng.integers(2, size=(301, 1)) * 1.0, np.linspace(-5, 5, 19)
    y = TimeSeries.from_values(50 + flag[:300] * effects + rng.normal(0, 0.1, (300, 19)))
    settings = {"input_chunk_length": 4, "output_chunk_length": 1, "n_estimators": 1}
    settings |= {"d_model": 8, "batch_size": 32, "max_steps": 200, "random_state": 0}
    model = getattr(tsext.darts, name)(**settings, **params)
    model.fit(y, future_covariates=TimeSeries.from_values(flag))
    off, on = (
        model.predict(1, future_covariates=TimeSeries.from_values(np.r_[flag[:300], [[value]]]))
        for value in (0.0, 1.0)
    )
    np.testing.assert_allclose((on - off).values()[0], effects, atol=0.7)


def test_one_validation_window_sees_every_one_of_many_channels():
    steps, y = np.arange(132), pd.DataFrame(np.zeros((132, 16)))
    y[3] = np.sin(steps * 2 * np.pi / 12) + np.sin(steps * 2 * np.pi / 5)
    forecaster = tsext.sktime.NBEATSForecaster(d_model=32, n_estimators=1, random_state=0)
    forecast = forecaster.fit(y[:120], fh=range(1, 13)).predict()
    np.testing.assert_allclose(forecast, y[120:], atol=0.05)
