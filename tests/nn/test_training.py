"""The training loop, through the public classes."""

import concurrent.futures
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from helpers import TINY, run_python, sine
from tsext.nn._adamw import AdamW
from tsext.nn._training import clip_gradients
from tsext.nn.layers import Dropout, dense
from tsext.nn.losses import masked_loss
from tsext.sktime import AutoformerForecaster, TimesNetForecaster

NETWORKS = [AutoformerForecaster, TimesNetForecaster]


def noisy(length, seed=0):
    return sine(length) + np.random.default_rng(seed).normal(size=length)


def history(y, **params):
    return pd.DataFrame(AutoformerForecaster(**TINY | params).fit(y).history_)


def test_epochs_and_steps():
    # 115 points give 100 windows, or 4 batches.
    options = {"validation_size": 0, "n_epochs": 3}
    assert history(noisy(115), **options, max_steps=None)["step"].tolist() == [4, 8, 12]
    assert history(noisy(115), **options, max_steps=6)["step"].tolist() == [4, 6]


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [1, 1, 1, 1]),
        ("halving", [1, 1, 0.5, 0.25]),
        ("cosine", [1, 0.8536, 0.5, 0.1464]),
    ],
)
def test_schedules(schedule, rates):
    table = history(
        noisy(40),
        schedule=schedule,
        n_epochs=4,
        max_steps=None,
        learning_rate=0.01,
        validation_size=0,
    )
    np.testing.assert_allclose(100 * table["learning_rate"], rates, atol=1e-4)


def test_early_stopping_restores_the_best_weights():
    y = noisy(120)
    params = {"max_steps": 150, "learning_rate": 0.03, "validation_size": 20, "patience": 2}
    model = AutoformerForecaster(**TINY | params, loss="mse").fit(y)
    losses = [row["validation_loss"] for row in model.history_]
    assert np.argmin(losses) == len(losses) - 3
    errors = [
        model.update(y[:end], update_params=False).predict([1, 2, 3, 4]) - y[end : end + 4]
        for end in range(100, 117)
    ]
    assert np.mean(np.square(errors)) / y[:100].var(ddof=0) == pytest.approx(min(losses), rel=1e-4)


def test_validation_tail_is_not_trained_on():
    y, altered = noisy(100), noisy(100)
    altered.iloc[80:] += 1000
    first, second = (history(one, validation_size=20) for one in (y, altered))
    assert first["train_loss"].tolist() == second["train_loss"].tolist()
    assert first["validation_loss"].tolist() != second["validation_loss"].tolist()


def test_short_series_trains_on_everything_and_a_bad_tail_is_refused():
    assert "validation_loss" not in history(noisy(18))
    with pytest.raises(ValueError, match="validation_size=3, but it must be at least"):
        history(noisy(100), validation_size=3)


def test_callback_sees_each_row_and_can_stop():
    seen = []
    table = history(noisy(100), max_steps=10, callbacks=[lambda row: row["step"] == 2, seen.append])
    assert seen == table.to_dict("records")
    assert len(seen) == 2


@pytest.mark.parametrize("network", NETWORKS)
def test_divergence_says_what_to_change(network):
    model = network(**TINY | {"learning_rate": 1e6, "max_steps": 30})
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        model.fit(noisy(100))
    assert not model.is_fitted


def test_clipping_bounds_the_step():
    # Adam ignores a gradient's scale until it falls below its epsilon.
    params = TINY | {"max_gradient_norm": 1e-20, "max_steps": 1}
    start = AutoformerForecaster(**TINY | {"learning_rate": 1e-20}).fit(noisy(50)).weights_
    for name, weight in AutoformerForecaster(**params).fit(noisy(50)).weights_.items():
        np.testing.assert_allclose(weight, start[name], atol=1e-9)


def test_seeds_differ_and_threads_do_not_interfere():
    def forecast(seed):
        return TimesNetForecaster(**TINY | {"random_state": seed}).fit(noisy(60)).predict(1).item()

    expected = [forecast(seed) for seed in (0, 1)]
    assert expected[0] != expected[1]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert list(pool.map(forecast, [0, 1])) == pytest.approx(expected, rel=1e-6)


def test_progress_bar_on_request(capsys):
    AutoformerForecaster(**TINY, verbose=True).fit(noisy(50))
    assert "Autoformer:" in capsys.readouterr().err


def test_absent_device_is_named():
    with pytest.raises(ValueError, match="device='cuda:99' is not available"):
        AutoformerForecaster(**TINY, device="cuda:99").fit(noisy(50))


def test_missing_targets_add_no_loss_and_no_gradient():
    output = torch.tensor([1.0, 5.0, 2.0], requires_grad=True)
    total, count = masked_loss(output, torch.tensor([3.0, torch.nan, 1.0]), "mse")
    total.backward()
    assert (total.item(), count.item(), output.grad.tolist()) == (5, 2, [-4, 0, 2])


def test_dropout_keeps_the_mean():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        dropped = Dropout(0.25)(torch.ones(100_001, 8))
    np.testing.assert_allclose((dropped == 0).float().mean(0), 0.25, atol=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("network", NETWORKS)
def test_defaults_learn_the_effect_of_a_known_flag(network):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.integers(2, size=408), "other": rng.normal(size=408)})
    y = 5 * X["flag"] + rng.normal(0, 0.1, 408)
    model = network(input_chunk_length=24, random_state=0).fit(y[:400], X[:400], fh=range(1, 9))
    change = model.predict(X=X[400:].assign(flag=1 - X["flag"])) - model.predict(X=X[400:])
    np.testing.assert_allclose(change * (1 - 2 * X["flag"][400:]), 5, atol=1)


def test_calendar_inputs_are_the_cycles_that_repeat():
    for freq, length, cycles in [("h", 100, ["D"]), ("h", 400, ["D", "W"]), ("MS", 60, ["Y"])]:
        assert AutoformerForecaster(**TINY).fit(sine(length, freq=freq)).cycles_ == cycles


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak memory as Linux gives it")
def test_a_million_points_with_a_long_window_stay_small():
    code = """
        import resource, numpy as np, pandas as pd
        from tsext.sktime import TimesNetForecaster

        index = pd.date_range("2020", periods=10**6, freq="min")
        y = pd.Series(np.random.default_rng(0).normal(size=10**6), index)
        TimesNetForecaster(input_chunk_length=8, max_steps=1).fit(y[:100], fh=[1])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        TimesNetForecaster(input_chunk_length=512, max_steps=1).fit(y, fh=range(1, 25))
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)
    """
    assert float(run_python(code)) < 300


def test_outage_at_the_end_is_no_perfect_validation():
    y = noisy(200)
    pd.testing.assert_frame_equal(history(y.where(y.index < y.index[170])), history(y[:170]))


def test_what_starts_in_the_tail_is_trained_on():
    y = noisy(200)
    late = y.where(y.index >= y.index[190], 0)
    assert "validation_loss" not in history(late)
    assert "validation_loss" not in AutoformerForecaster(**TINY).fit(y, late.to_frame()).history_[0]


def test_adamw_takes_torchs_steps_and_skips_parameters_without_a_gradient():
    ours, theirs = ([torch.nn.Parameter(torch.arange(3.0) + k) for k in range(2)] for _ in range(2))
    optimizers = AdamW(ours, 0.1, 0.3), torch.optim.AdamW(theirs, 0.1, weight_decay=0.3)
    for step in range(4):
        for (first, second), optimizer in zip((ours, theirs), optimizers, strict=True):
            first.grad, second.grad = first.detach().sin(), torch.ones(3) if step % 2 else None
            optimizer.param_groups[0]["lr"] /= 2
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("limit", "expected"), [(1.0, [0.6, 0.8]), (6.0, [3.0, 4.0])])
def test_gradients_are_clipped_to_their_joint_norm(limit, expected):
    parameters = [torch.nn.Parameter(torch.zeros(())) for _ in range(3)]
    (3 * parameters[0] + 4 * parameters[1]).backward()
    clip_gradients(parameters, limit)
    assert [one.grad.item() for one in parameters[:2]] == pytest.approx(expected)


def test_a_first_fit_does_not_load_torchs_compiler():
    code = """
        import sys, numpy
        from tsext.core import Record
        from tsext_builtin.vae import VAE
        VAE(window=4, d_model=4, max_steps=10).fit([Record(numpy.arange(200.0)[:, None] % 7)])
        print("torch._dynamo" in sys.modules)
    """
    assert run_python(code) == "False"


def test_dense_by_convolution_is_linear(monkeypatch):
    monkeypatch.setattr("tsext.nn.layers._CONVOLUTION_PAYS", 1)
    rng = torch.Generator().manual_seed(0)
    shapes = (2, 130, 5), (3, 5), (3,)
    inputs = [torch.randn(one, generator=rng).requires_grad_() for one in shapes]
    outputs = dense(*inputs), torch.nn.functional.linear(*inputs)
    results = [(one, *torch.autograd.grad(one.sin().mean(), inputs)) for one in outputs]
    torch.testing.assert_close(*results)
