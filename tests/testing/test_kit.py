"""The conformance kit fails on cores that break a promise."""

import importlib
import re
import textwrap
from pathlib import Path

import pytest

from helpers import DRIFT_PLUGIN
from tsext import core
from tsext.tasks import BUILT_IN_TASKS
from tsext.testing import Check, checks_for

FAULTY = """

import logging, pathlib, sys, warnings

class Faulty(Drift):
{body}

@tsext.hookimpl
def register_estimators():
    return [Faulty]
"""


def forecasting(expression):
    return f"""
        def _predict(self, records, origins, horizon):
            right = super()._predict(records, origins, horizon)
            return {expression}
    """


def fitting(statement):
    return f"""
        def _fit(self, records, validation):
            {statement}
    """


SCALED_BY_WINDOW = """
        capabilities = frozenset({"probabilistic"})

        def _sample(self, records, origins, horizon, n_samples, rngs):
            noise = np.ptp(records[0].values[-8:]) * rngs[0].standard_normal(n_samples)
            return self._predict(records, origins, horizon)[..., None] + noise
    """


FAULTS = [
    ("sktime_contract", "test_params = ({},)", "two test parameter sets"),
    ("same_numbers", forecasting("right + np.random.default_rng().normal()"), "hosts disagree"),
    ("repeatable[darts]", forecasting("right + np.random.default_rng().normal()"), "differ"),
    ("repeatable[sktime]", forecasting("right + np.random.get_state()[2]"), "differ"),
    ("batch_independence", forecasting("right + 1e-3 * right.mean(0)"), "Batch-mates"),
    ("backtest[darts]", forecasting("right + records[0].values.mean()"), "past alone"),
    ("backtest[sktime]", forecasting("right + records[0].values.mean()"), "past alone"),
    ("tidy[sktime]", fitting("np.random.rand()"), "numpy's random state"),
    ("tidy[sktime]", fitting("print('epoch 1')"), "printed"),
    ("tidy[darts]", fitting("pathlib.Path('log').touch()"), "wrote files"),
    ("tidy[darts]", fitting("warnings.filterwarnings('ignore', str(id(self)))"), "filters"),
    ("constant_series[sktime]", forecasting("0.99 * right"), "constant"),
    ("units[darts]", forecasting("right.astype('float32')"), "changes the forecast"),
    ("missing_values[darts]", "capabilities = frozenset({'missing_values'})", "not finite"),
    ("short_series[sktime]", "context_length = 1", "out of bounds"),
    ("covariates[darts]", "capabilities = frozenset({'future_covariates'})", "no effect"),
    ("past_covariates", "capabilities = frozenset({'past_covariates'})", "no effect"),
    ("sparse_horizon", forecasting("right + horizon"), "asked for alone"),
    ("runaway_paths", forecasting("right * 1.1 ** np.arange(horizon)[:, None]"), "runs away"),
    ("flat_window", SCALED_BY_WINDOW, "no width"),
    ("short_series_in_panel", forecasting("right + 9 * (len(records[-1]) < 4)"), "others"),
    ("frozen_update[sktime]", forecasting("0 * right"), "New values have no effect"),
    (
        "frozen_update[darts]",
        forecasting("vars(self).update(seen_=len(records[0])) or right"),
        "changed the fit",
    ),
    ("indexes[sktime]", forecasting("right + (records[0].times is None)"), "kind of index"),
    ("memory[darts]", fitting("np.tile(records[0].values, 128)"), "times the memory"),
    ("saved_state[sktime]", fitting("self.model_ = np.random.default_rng(0)"), "not plain"),
    (
        "saved_state[darts]",
        "shift = 0\n"
        + textwrap.dedent(fitting("self.shift = 1") + forecasting("right + self.shift")),
        "changes results",
    ),
    (
        "interrupted_fit[darts]",
        fitting("Faulty.level = records[0].values.mean()") + forecasting("right + Faulty.level"),
        "interrupted fit",
    ),
]
FIXES = {
    "short_series": "`context_length`",
    "missing_values": "drop the capability 'missing_values'",
    "covariates": "drop the capability 'future_covariates'",
    "indexes": "declare the capability 'reads_dates'",
}


@pytest.mark.parametrize(("check", "body", "message"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_fault_is_found(install_plugin, tmp_path, monkeypatch, check, body, message):
    monkeypatch.chdir(tmp_path)
    source = DRIFT_PLUGIN + FAULTY.format(body=textwrap.indent(textwrap.dedent(body), "    "))
    (faulty,) = [one for one in install_plugin("faulty", source).estimators if one.name == "Faulty"]
    with pytest.raises(Exception, match=r"Promise") as failure:
        checks_for(faulty)[check]()
    assert message in str(failure.value)
    advice = " ".join(failure.value.__notes__[-1].split())
    assert FIXES.get(check.partition("[")[0], "Usual fix: ") in advice


@pytest.mark.parametrize("task", BUILT_IN_TASKS, ids=lambda task: task.name)
def test_every_check_has_a_usual_fix_that_names_what_exists(task):
    code = "".join(path.read_text("utf-8") for path in Path(core.__file__).parent.glob("*.py"))
    known = set(re.findall(r"\w+", code))
    for check in map(Check, importlib.import_module(task.checks).CHECKS):
        assert check.promise.startswith("Promise")
        assert check.usual_fix.startswith("Usual fix: ")
        assert set(re.findall(r"(\w+)[`']\B", check.usual_fix)) <= known


@pytest.mark.parametrize("host", ["sktime", "darts"])
def test_metric_that_looks_perfect_on_zeros_is_found(install_plugin, host):
    source = """
        import numpy as np, tsext
        from tsext.core import ForecastMetric

        class Faulty(ForecastMetric):
            def _errors(self, actual, predicted, train):
                return np.where(actual == 0, 0, abs(predicted / actual - 1))

        @tsext.hookimpl
        def register_estimators():
            return [Faulty]
    """
    (faulty,) = [one for one in install_plugin("faulty", source).estimators if one.name == "Faulty"]
    with pytest.raises(AssertionError, match="On zeros, a wrong"):
        checks_for(faulty)[f"zeros[{host}]"]()
