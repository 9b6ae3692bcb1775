"""Data and processes that several test files use."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd

# tox sets this for the runs that are too long for `make test`.
IS_EXHAUSTIVE = "TSEXT_WHOLE_SUITE" in os.environ

TINY = {
    "input_chunk_length": 12,
    "output_chunk_length": 4,
    "d_model": 8,
    "d_ff": 8,
    "max_steps": 3,
    "random_state": 0,
}

DRIFT_PLUGIN = '''
import numpy as np
import tsext
from tsext.core import Forecaster, param


class Drift(Forecaster):
    """Continue the line through two past values."""

    lag: int = param(3, "Steps between the two values.", at_least=1)

    test_params = ({}, {"lag": 2})

    @property
    def context_length(self):
        return self.lag + 1

    def _predict(self, records, origins, horizon):
        steps = np.arange(1, horizon + 1)[:, None]
        forecasts = []
        for record, rows in zip(records, origins):
            last, earlier = record.values[rows - 1, None], record.values[rows - 1 - self.lag, None]
            forecasts.append(last + steps * (last - earlier) / self.lag)
        return np.concatenate(forecasts)


@tsext.hookimpl
def register_estimators():
    return [Drift]
'''


def sine(length, period=12, level=10.0, freq="D"):
    values = level + np.sin(2 * np.pi * np.arange(length) / period)
    return pd.Series(values, pd.date_range("2020-01-01", periods=length, freq=freq), name="y")


def run_python(code, *, cwd=None, **env):
    """Run code in a fresh interpreter and return what it prints."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | env,
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def assert_twins_agree(network, twin, inputs):
    """A network's outputs and gradients equal those of a twin that takes one sample at a time."""
    import torch

    one_by_one = torch.stack([twin(network, *sample) for sample in zip(*inputs, strict=True)])
    results = [
        [output, *torch.autograd.grad(output.square().mean(), network.parameters())]
        for output in (network(*inputs), one_by_one)
    ]
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)
