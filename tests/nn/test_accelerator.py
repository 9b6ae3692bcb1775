"""Every network on the device that TSEXT_TEST_DEVICE names, as `make test-gpu` runs it.

Without that variable the CPU stands in, for fewer variants, so that these checks stay in order.
"""

import os
import pickle

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

from helpers import run_python
from networks import KINDS, sample_for, variants

WANTED = os.environ.get("TSEXT_TEST_DEVICE")
VARIANTS = variants(KINDS if WANTED else ())
each_variant = pytest.mark.parametrize(("driver", "settings"), VARIANTS)

APPLY_WITHOUT_DEVICE = """
    import pathlib, pickle, torch
    from tsext.nn import _torch

    def cpu_only(name):
        if name != "cpu":
            raise ValueError(name)
        return torch.device(name)

    # No variable hides a Mac's GPU.
    if torch.backends.mps.is_available():
        _torch.choose_device = cpu_only
    path = pathlib.Path("saved")
    saved = pickle.loads(path.read_bytes())
    path.write_bytes(pickle.dumps([driver.apply(model, data) for driver, model, data in saved]))
"""


@pytest.fixture(scope="module")
def device():
    if WANTED != "accelerator":
        return WANTED or "cpu"
    if not torch.accelerator.is_available():
        pytest.exit("torch finds no accelerator. To let the CPU stand in, add DEVICE=cpu.", 1)
    return torch.accelerator.current_accelerator().type


class DrawsOfTheCpu(TorchFunctionMode):
    """Give every device the CPU's masks and noise, so that their training can be compared."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func in (torch.rand, torch.randn):
            return func(*args, **kwargs | {"device": "cpu"}).to(kwargs.get("device") or "cpu")
        if func in (torch.rand_like, torch.randn_like):
            return func(args[0].cpu(), **kwargs).to(args[0].device)
        return func(*args, **kwargs)


def assert_near(result, expected, name=""):
    # CUDA's convolutions keep ten bits of their inputs by default.
    expected = np.asarray(expected, dtype=float)
    np.testing.assert_allclose(result, expected, atol=0.01 * np.nanmax(abs(expected)), err_msg=name)


@each_variant
def test_training_agrees_with_the_cpu(driver, settings, device):
    data = sample_for(driver, settings)
    settings = settings | {"dropout": 0.0, "mixed_precision": False, "precision": "float32"}
    with DrawsOfTheCpu():
        assert_near(*(driver.run(data, **settings, device=one) for one in (device, "cpu")))


@each_variant
def test_a_seed_gives_the_same_result_and_leaves_the_generator(driver, settings, device):
    data, results = sample_for(driver, settings), []
    generator = torch if device == "cpu" else torch.get_device_module(device)
    for _ in range(2):
        torch.rand(1, device=device)
        before = generator.get_rng_state()
        results.append(driver.run(data, **settings, device=device))
        assert torch.equal(generator.get_rng_state(), before)
    np.testing.assert_array_equal(*results)


def test_saved_models_give_their_results_without_the_device(device, tmp_path):
    saved, expected = [], {}
    for variant in VARIANTS:
        driver, settings = variant.values
        data = sample_for(driver, settings)
        model = driver.fit(driver.make(**settings, device=device, precision="float32"), data)
        saved.append((driver, model, data))
        expected[variant.id] = driver.apply(model, data)
    (tmp_path / "saved").write_bytes(pickle.dumps(saved))
    run_python(APPLY_WITHOUT_DEVICE, cwd=tmp_path, CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")
    results = pickle.loads((tmp_path / "saved").read_bytes())
    for name, result in zip(expected, results, strict=True):
        assert_near(result, expected[name], name)
