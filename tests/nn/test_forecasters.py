"""What the base gives every forecasting network: sound defaults on awkward data, and weights."""

import numpy as np
import pandas as pd
import pytest
import torch

import tsext
from tsext.core import Record, WindowForecaster
from tsext.nn import NeuralWindowForecaster
from tsext.nn.losses import forecast_loss
from tsext.nn.recurrent import GRU, LSTM, RNN
from tsext_builtin.boosting import Boosting
from tsext_builtin.deepar import DeepAR
from tsext_builtin.hybridrnn import HybridRNNForecaster
from tsext_builtin.linear import Linear

NETWORKS = {
    one.source.name(): one.source
    for one in tsext.all_estimators("forecast")
    if issubclass(one.source, NeuralWindowForecaster)
}
MODELS = {name: NETWORKS[name] for name in ("DeepAR", "GlobalRNN", "HybridRNN", "NBEATS")}


def tiny(core, **params):
    wanted = {**core.test_params[-1], "random_state": 0, **params}
    return core(**{name: wanted[name] for name in wanted.keys() & core.parameter_names()})


def forecast(model, records, horizon):
    model.fit([record.head(len(record) - horizon) for record in records])
    return model.predict(records, [np.array([len(one) - horizon]) for one in records], horizon)


@pytest.mark.parametrize("core", [Linear, *MODELS.values()])
def test_a_flat_window_does_not_silence_a_known_event(core):
    days, rng = pd.date_range("2020-01-01", "2023-12-07"), np.random.default_rng(0)
    flag, means = (days.month == 12)[:, None] * 1.0, np.array([20, 50, 50, 500])
    records = [Record(rng.poisson(mean * flag) * 1.0, future=flag) for mean in means]
    model = tiny(core, input_chunk_length=28, output_chunk_length=7, season_length=1, alpha=None)
    np.testing.assert_allclose(forecast(model, records, 7).mean(axis=(1, 2)), means, rtol=0.3)


@pytest.mark.parametrize("size", [1e-3, 1e3])
@pytest.mark.parametrize("core", [Linear, Boosting, MODELS["NBEATS"]])
def test_a_model_of_one_series_forecasts_a_series_of_another_size(core, size):
    values = 50 + 10 * np.sin(np.arange(207) * 2 * np.pi / 7)[:, None]
    noisy = values[:200] + np.random.default_rng(0).normal(size=(200, 1))
    model = tiny(core, input_chunk_length=14, output_chunk_length=7).fit([Record(noisy)])
    own, other = (model.predict([Record(k * noisy)], [np.array([200])], 7) / k for k in (1, size))
    np.testing.assert_allclose(other, own, atol=0.5)


@pytest.mark.parametrize("core", MODELS.values())
def test_the_forecast_of_slow_movers_can_be_summed(core):
    rng = np.random.default_rng(0)
    records = [Record(rng.poisson(0.3, (120, 1)) * 1.0) for _ in range(30)]
    settings = {"input_chunk_length": 16, "output_chunk_length": 4, "max_steps": 60}
    model = tiny(
        core, **settings, season_length=1, likelihood=core().likelihood, learning_rate=0.02
    )
    assert forecast(model, records, 4).mean() == pytest.approx(0.3, rel=0.3)


def test_deepar_counts_only_intermittent_counts():
    counts = np.random.default_rng(0).poisson(0.5, (60, 1)) * 1.0
    chosen = [tiny(DeepAR).fit([Record(y)]).likelihood_ for y in (counts, counts / 3, counts + 1)]
    assert chosen == ["negative_binomial", "gaussian", "student_t"]


class Doubling(WindowForecaster):
    def _fit_windows(self, train, validation):
        pass

    def _forecast(self, values, past, future):
        return 3 * values[:, -1:] - 2 * values[:, -2:-1]


def test_what_is_fed_back_cannot_run_away():
    record = Record(np.tile([0.0, 1.0], 10)[:, None])
    model = Doubling(input_chunk_length=10, output_chunk_length=1).fit([record])
    steps = model.predict([record], [np.array([20])], 300)[0, :, 0]
    np.testing.assert_allclose(steps[:2], [3, 1 + 4 * (1 + 2 / 10)])
    assert np.abs(steps).max() <= 1 + 4 * (1 + 300 / 10)


def test_deepar_stays_bounded_with_explosive_weights():
    record = Record(np.random.default_rng(0).normal(size=(80, 1)))
    model = tiny(DeepAR, input_chunk_length=16).fit([record])
    model.weights_["head.bias"][: -model.likelihood_family.n_parameters] = 2
    assert np.abs(model.sample([record], [np.array([80])], 100, 20)).max() < 1e3


def test_an_untrained_network_is_as_good_as_linear():
    steps = np.arange(300)[:, None]
    record = Record(np.sin(steps) + 0.05 * np.random.default_rng(0).normal(size=(300, 1)))
    errors = [
        np.abs(
            forecast(
                tiny(HybridRNNForecaster, input_chunk_length=12, linear_start=start), [record], 2
            )
            - record.values[-2:]
        ).max()
        for start in (True, False)
    ]
    assert errors[0] < 0.15 < errors[1]


def test_weights_and_intermittence_in_the_loss():
    batch = {
        "gain": torch.tensor(2.0),
        "target": torch.tensor([[[0.0, 0.0], [5.0, torch.nan]]]),
        "weight": torch.tensor([[[1.0, 3.0], [0.5, 9.0]]]),
        "is_intermittent": torch.tensor([[[False, True]]]),
    }
    total, count = forecast_loss(torch.ones(1, 2, 2), batch, "mae")
    assert (total, count) == (1 * 2 + 0.5 * 3 + 3 * 2**2, 4.5)


@pytest.mark.parametrize("name", sorted(NETWORKS))
def test_equal_weights_change_nothing_and_others_do(name):
    values = 5 + np.random.default_rng(0).random((40, 2))
    plain, equal, uneven = (
        forecast(
            tiny(NETWORKS[name], max_steps=3, validation_size=0),
            [Record(values, weights=weights)],
            2,
        )
        for weights in (None, np.full((40, 2), 7.0), values > 5.5)
    )
    np.testing.assert_allclose(equal, plain, rtol=1e-5)
    assert not np.allclose(uneven, plain, rtol=1e-7, atol=0)


@pytest.mark.parametrize("name", sorted(NETWORKS))
def test_static_features_reach_every_network(name):
    values = 5 + np.random.default_rng(0).random((40, 1))
    records = [
        Record(values + k * np.arange(40)[:, None], static={"kind": "ab"[k]}) for k in (0, 1)
    ]
    model = tiny(NETWORKS[name], max_steps=3, validation_size=0).fit(records)
    twins = [Record(values, static=record.static) for record in records]
    first, second = model.predict(twins, [np.array([40])] * 2, 1)
    assert first != second


@pytest.mark.parametrize("likelihood", [None, "student_t"])
@pytest.mark.parametrize("name", sorted(NETWORKS))
def test_every_network_trains_under_bfloat16(name, likelihood, monkeypatch):
    monkeypatch.setattr("tsext.nn._training.has_bfloat16", lambda device: True)
    core, rng = NETWORKS[name], np.random.default_rng(0)
    past = rng.random((40, 1)) if "past_covariates" in core.capabilities else None
    record = Record(5 + rng.random((40, 2)), past=past, future=rng.random((40, 1)))
    for params in core.test_params:
        settings = {**params, "max_steps": 2, "random_state": 0, "output_chunk_length": 2}
        settings |= {"likelihood": likelihood} if likelihood else {}
        mixed, full = (
            forecast(core(**settings, mixed_precision=one), [record], 2) for one in (True, False)
        )
        np.testing.assert_allclose(mixed, full, atol=0.1)


@pytest.mark.parametrize("cell", [RNN, GRU, LSTM])
def test_recurrent_layers_stay_in_float32_under_autocast(cell):
    layer, x = cell(3, 4, batch_first=True), torch.randn(2, 5, 3).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        mixed = layer(x)[0]
    assert torch.equal(mixed, layer(x.float())[0])
