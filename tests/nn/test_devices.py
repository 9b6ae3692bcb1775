"""What differs between devices, as far as a CPU can show it."""

import pickle
from unittest import mock

import numpy as np
import pytest
import torch

from helpers import TINY, sine
from networks import sample_for, variants
from tsext.nn import _ranks, _torch
from tsext.nn.layers import Dropout
from tsext.sktime import AutoformerForecaster

CPU = torch.device("cpu")


@pytest.mark.parametrize(("driver", "settings"), variants())
def test_every_variant_trains_under_bfloat16(driver, settings, monkeypatch):
    """Mixed precision is the default on CUDA."""
    is_asked = mock.Mock(return_value=True)
    monkeypatch.setattr("tsext.nn._training.has_bfloat16", is_asked)
    data, settings = sample_for(driver, settings), settings | {"max_steps": 2}
    mixed, full = (driver.run(data, **settings, mixed_precision=one) for one in (True, False))
    assert is_asked.called
    np.testing.assert_allclose(mixed, full, atol=0.05 * np.nanmax(abs(np.asarray(full))))


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def test_auto_takes_a_macs_cpu(mac):
    assert _torch.choose_device("auto") == _torch.prediction_device("auto") == CPU


@pytest.mark.parametrize("device", ["cuda:99", "mps:99", "xpu:99"])
def test_a_model_of_an_absent_device_predicts_beside_another_accelerator(device, request):
    model = AutoformerForecaster(**TINY).fit(sine(50), fh=[1, 2])
    expected, model.device = model.predict(), device
    model._core.device = device
    request.getfixturevalue("mac")
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded._core.device == device
    np.testing.assert_array_equal(loaded.predict(), expected)


@pytest.mark.parametrize(("n_gpus", "backend"), [(0, "gloo"), (2, "cpu:gloo,cuda:nccl")])
def test_ranks_always_get_a_backend_for_the_cpu(n_gpus, backend, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(_ranks, "atexit", mock.Mock())
    monkeypatch.setattr(_ranks, "distributed", distributed := mock.Mock())
    cuda = mock.Mock(is_available=lambda: n_gpus > 0, device_count=lambda: n_gpus)
    with mock.patch.object(torch, "cuda", cuda):
        _ranks._join()
    distributed.init_process_group.assert_called_once_with(backend)
    assert cuda.set_device.call_args_list == [mock.call(1)] * bool(n_gpus)


def test_a_macs_gpu_is_seeded_and_then_restored(monkeypatch):
    gpu, module = torch.device("mps"), mock.Mock(**{"get_rng_state.return_value": "before"})
    monkeypatch.setattr(torch, "mps", module)
    monkeypatch.setattr(torch, "get_device_module", lambda device: module)
    monkeypatch.setattr(torch, "Generator", lambda device, make=torch.Generator: make())
    with _torch.seeded(7, gpu):
        state, device = module.set_rng_state.call_args.args
    assert device == gpu
    assert torch.equal(state, torch.Generator(CPU).manual_seed(7).get_state())
    assert module.set_rng_state.call_args.args == ("before", gpu)


def test_dropout_off_the_cpu_is_torchs_own():
    with mock.patch("torch.nn.functional.dropout") as dropout:
        Dropout(0.25)(x := torch.ones(9, device="meta"))
    dropout.assert_called_once_with(x, 0.25)


@pytest.mark.parametrize("mode", [0, 2], ids=["off", "strict"])
def test_training_takes_deterministic_kernels_and_restores_the_settings(mode, request):
    request.addfinalizer(lambda: torch.set_deterministic_debug_mode(0))
    torch.set_deterministic_debug_mode(mode)
    seen = set()
    callbacks = [lambda row: seen.add(torch.get_deterministic_debug_mode())]
    AutoformerForecaster(**TINY, callbacks=callbacks).fit(sine(50))
    assert seen == {mode or 1}
    assert torch.get_deterministic_debug_mode() == mode
    assert torch.utils.deterministic.fill_uninitialized_memory
