"""Whatever is installed gives the right values, and whatever is not says how to get it.

tox runs this in each kind of install, with the packages that must be absent in TSEXT_ABSENT.
"""

import importlib
import importlib.util
import json
import os
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tsext
from tsext import explore
from tsext.cli import app

DAYS = pd.date_range("2024-01-01", periods=147)
WEEKS = pd.Series(20 + 5 * np.sin(2 * np.pi * np.arange(147) / 7), DAYS, name="y")
NOISY = WEEKS + np.random.default_rng(0).normal(0, 0.05, 147)


def has(module):
    return importlib.util.find_spec(module) is not None


def command(*packages):
    return re.escape(f"Run: python -m pip install {' '.join(packages)}")


class Host:
    """One host's way to pass and to read a series."""

    def __init__(self, name):
        self.name, self.module = name, importlib.import_module(f"tsext.{name}")

    def get(self, task, name):
        (one,) = (one for one in tsext.all_estimators(task) if one.name == name)
        if not one.available:
            pytest.skip(one.install_command)
        return getattr(self.module, one.public_names[self.name])

    def series(self, data):
        if self.name == "sktime":
            return data
        return importlib.import_module("darts").TimeSeries.from_series(data)

    def values(self, data):
        return np.ravel(data if self.name == "sktime" else data.values())

    def forecast(self, name, y, **params):
        """The next week, from a model that has been through a pickle."""
        model = self.get("forecast", name)(**params)
        model.fit(self.series(y), **({"fh": range(1, 8)} if self.name == "sktime" else {}))
        model = pickle.loads(pickle.dumps(model))
        return self.values(model.predict() if self.name == "sktime" else model.predict(7))


@pytest.fixture(params=[name for name in ("sktime", "darts") if has(name)])
def host(request):
    return Host(request.param)


def test_the_environment_lacks_what_it_should():
    assert [name for name in os.environ.get("TSEXT_ABSENT", "").split() if has(name)] == []


@pytest.mark.parametrize(
    ("module", "package"),
    [("tsext.sktime", "sktime"), ("tsext.darts", "darts"), ("tsext.plotting", "matplotlib")],
)
def test_a_module_imports_or_names_its_package(module, package):
    if has(package):
        importlib.import_module(module)
    else:
        with pytest.raises(ModuleNotFoundError, match=command(package)):
            importlib.import_module(module)


def test_an_estimator_imports_or_names_its_packages(host):
    for one in tsext.all_estimators():
        if one.package == "tsext":
            name = one.public_names[host.name]
            if missing := [pip for module, pip in one.source.requires.items() if not has(module)]:
                with pytest.raises(tsext.PluginError, match=f"{name} needs .*{command(*missing)}"):
                    getattr(host.module, name)
            else:
                assert getattr(host.module, name).__name__ == name


def test_the_command_lists_all_and_explains_itself():
    assert tsext.registry.installed().problems == []
    listed = CliRunner().invoke(app, ["list", "--task", "forecast", "--json"])
    rows = {row["name"]: row["install_command"] for row in json.loads(listed.stdout)}
    assert rows["Linear"] is None
    assert rows["TimesNet"] == (None if has("torch") else "python -m pip install torch")
    assert "Time-series algorithms" in CliRunner().invoke(app, ["--help"]).stdout
    assert "--json" in CliRunner().invoke(app, ["list", "--help"], env={"TERM": "dumb"}).stdout


def test_exploration_needs_no_host():
    assert explore.dominant_periods(NOISY) == [7]
    assert explore.suggest_order(NOISY).d == 0


@pytest.mark.parametrize(
    ("name", "params", "tolerance"),
    [
        ("SeasonalNaive", {"season_length": 7}, 0.3),
        ("Linear", {"output_chunk_length": 7}, 0.3),
        ("HoltWinters", {"season_length": 7}, 0.3),
        ("VAR", {"order": 7}, 0.3),
        ("AutoARIMA", {"season_length": 7}, 0.3),
        ("Prophet", {}, 0.3),
        ("NBEATS", {"output_chunk_length": 7, "max_steps": 20, "random_state": 0}, 1.0),
        ("Auto", {"models": ["Linear"], "n_trials": 2, "random_state": 0}, 0.3),
    ],
)
def test_forecasts(host, name, params, tolerance):
    forecast = host.forecast(name, NOISY[:-7], **params)
    np.testing.assert_allclose(forecast, WEEKS[-7:], atol=tolerance)


def test_transformers(host):
    gaps = host.series(pd.Series([1.0, np.nan, np.nan, 4.0], DAYS[:4]))
    filled = host.get("transform", "Imputer")(method="linear").fit_transform(gaps)
    np.testing.assert_allclose(host.values(filled), [1, 2, 3, 4])
    stl = host.get("transform", "STLTransformer")(season_length=7)
    np.testing.assert_allclose(host.values(stl.fit_transform(host.series(WEEKS))), 20, atol=0.01)
    power = host.get("transform", "YeoJohnsonTransformer")()
    back = power.inverse_transform(power.fit_transform(host.series(WEEKS)))
    np.testing.assert_allclose(host.values(back), WEEKS)


def test_a_metric(host):
    error = host.get("forecast_metric", "MAE")
    error = error() if host.name == "sktime" else error
    assert error(host.series(WEEKS), host.series(WEEKS + 2)) == pytest.approx(2)


@pytest.mark.parametrize("name", ["KMeans", "TSOneClassSVM", "PyOD"])
def test_detectors(host, name):
    detector = host.get("detect", name)(window=4).fit(host.series(NOISY[:100]))
    score = detector.transform_scores if host.name == "sktime" else detector.score
    faulty = NOISY.mask(DAYS[120] == DAYS, 60.0)
    assert host.values(score(host.series(faulty))).argmax() == 120


def test_a_segmenter(host):
    segmenter = host.get("segment", "Ruptures")()
    steps = host.series(NOISY - WEEKS + 3 * (DAYS[60] <= DAYS))
    found = (
        segmenter.fit_predict(steps) if host.name == "sktime" else segmenter.change_points(steps)
    )
    assert np.ravel(found).tolist() == [60]


def test_a_plot(tmp_path):
    pytest.importorskip("matplotlib").use("Agg")
    figure = importlib.import_module("tsext.plotting").plot_forecast(WEEKS[:-7], WEEKS[-7:])
    figure.savefig(tmp_path / "forecast.png")
    assert 7 in [len(line.get_ydata()) for line in figure.axes[0].lines]
    importlib.import_module("matplotlib.pyplot").close(figure)
