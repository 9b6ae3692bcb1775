import numpy as np
import pytest
import torch
from darts import TimeSeries

from helpers import sine
from tsext.darts import NASModel
from tsext.sktime import NASClassifier, NASRegressor
from tsext_builtin.nas.architecture import parse, sample
from tsext_builtin.nas.network import CellNetwork, _Cell, _Readout

LABELS = np.arange(24) % 2
X = np.random.default_rng(0).normal(size=(24, 1, 6)) + 4 * LABELS[:, None, None]


def test_sampled_architectures_print_parse_and_train_every_weight():
    for seed in range(12):
        architecture = sample(np.random.default_rng(seed))
        assert parse(str(architecture)) == architecture
        assert [[len(node) for node in block] for block in architecture.blocks] == [[2] * 4] * 2
        network = CellNetwork(architecture, 3, 5)
        network(torch.randn(2, 7, 3)).sum().backward()
        assert all(weight.grad.any() for weight in network.parameters())


def test_cell_adds_branches_and_joins_nodes():
    text = "block\nx1 = identity(x0) + identity(x0)\nx2 = identity(x1) + identity(x0)"
    x = torch.randn(2, 3, 64)
    torch.testing.assert_close(_Cell(parse(text).blocks[0])(x), torch.cat([x, 2 * x, 3 * x], 2))


@pytest.mark.parametrize(
    ("length", "expected"), [(48, np.arange(0.5, 48, 2)), (12, np.arange(12).repeat(2))]
)
def test_segments_are_means_of_even_stretches(length, expected):
    readout = _Readout("segments", 1)
    readout.narrow = torch.nn.Identity()
    np.testing.assert_allclose(readout(torch.arange(1.0 * length)[None, :, None])[0], expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x1 = gru(x0, 16)",
        "block\nx1 = gru(x1, 16)",
        "block\nx1 = conv(x0, 16)",
        "block\nx1 = f(x0)",
        "block\nx1 = identity(x0)\nreadout median",
    ],
)
def test_bad_architecture_is_refused(text):
    with pytest.raises(ValueError, match="in architecture"):
        NASRegressor(architecture=text).fit(X, LABELS)


def test_search_prunes_and_its_result_can_be_passed_back():
    settings = {"max_steps": 15, "search_steps": 6, "random_state": 0}
    searched = NASClassifier(n_trials=7, **settings).fit(X, LABELS)
    rounds = [(row["state"], row["steps"]) for row in searched.leaderboard_]
    assert rounds == [("complete", 15)] * 3 + [("pruned", 6)] * 4
    assert sorted(row["trial"] for row in searched.leaderboard_) == list(range(7))
    best = min(row["loss"] for row in searched.leaderboard_ if row["state"] == "complete")
    assert searched.leaderboard_[0]["loss"] == best
    assert searched.leaderboard_[0]["architecture"] == searched.architecture_
    np.testing.assert_array_equal(searched.predict(X), LABELS)
    given = NASClassifier(architecture=searched.architecture_, **settings).fit(X, LABELS)
    np.testing.assert_array_equal(given.predict_proba(X), searched.predict_proba(X))


def test_forecaster_learns_a_wave():
    series = TimeSeries.from_series(sine(126, period=6))
    lengths = {"input_chunk_length": 6, "output_chunk_length": 6}
    model = NASModel(**lengths, n_trials=2, search_steps=2, max_steps=80, random_state=0)
    np.testing.assert_allclose(
        model.fit(series[:120]).predict(6).values(), series[120:].values(), atol=0.2
    )


def test_final_fit_holds_no_case_out():
    model = NASClassifier(n_trials=1, search_steps=1, max_steps=1).fit(X, LABELS)
    assert "validation_loss" not in model.history_[0]
