import gc
import json
import pickle

import numpy as np
import pytest
from typer.testing import CliRunner

import tsext
import tsext.darts
import tsext.sktime
from helpers import DRIFT_PLUGIN, run_python, sine
from tsext import registry
from tsext.adapters.namespace import adapt
from tsext.cli import app
from tsext.testing import check_estimator


def test_listing_loads_nothing_heavy():
    code = """
        import sys, tsext, tsext.cli
        tsext.all_estimators()
        tsext.cli.app(["list"], standalone_mode=False)
        print("loaded:", {"torch", "sktime", "darts", "numba", "prophet"} & set(sys.modules))
    """
    assert run_python(code).endswith("loaded: set()")


def test_benchmarks_load_no_host_until_they_use_it():
    code = "import sys, tsext.bench; print({'sktime', 'darts', 'torch'} & {*sys.modules})"
    assert run_python(code) == "set()"


@pytest.mark.parametrize("is_collecting", [False, True])
def test_making_a_class_leaves_the_garbage_collector_as_it_was(is_collecting, request):
    request.addfinalizer(gc.enable)
    (gc.enable if is_collecting else gc.disable)()
    adapt(registry.installed().find("darts", "LinearModel").source, "darts")
    assert gc.isenabled() == is_collecting


def test_listing_by_task():
    names = {estimator.name for estimator in tsext.all_estimators("forecast")}
    assert names >= {"Autoformer", "Linear", "SeasonalNaive", "TimesNet"}
    assert "MASE" not in names
    with pytest.raises(ValueError, match=r"Unknown task 'forcast'.*forecast"):
        tsext.all_estimators("forcast")


def test_listing_keeps_each_estimator_on_one_line():
    rows = [line.split() for line in CliRunner().invoke(app, ["list"]).stdout.splitlines()]
    assert ["classify", *["InceptionTimeClassifier"] * 2, "inceptiontime"] in rows
    assert len(rows) == 1 + len(tsext.all_estimators())


def test_json_listing():
    rows = json.loads(CliRunner().invoke(app, ["list", "--json"]).stdout)
    (row,) = [row for row in rows if row["name"] == "Linear"]
    assert row["public_names"] == {"sktime": "LinearForecaster", "darts": "LinearModel"}
    assert (row["plugin"], row["package"], row["available"]) == ("linear", "tsext", True)


def test_outside_plugin_is_native_in_both_hosts(install_plugin):
    install_plugin("tsext-drift", DRIFT_PLUGIN)
    line = sine(20) * 0 + 2 * np.arange(20)
    assert tsext.sktime.DriftForecaster().fit(line).predict([1, 3]).tolist() == [40, 44]
    assert check_estimator("Drift") == {}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise RuntimeError('no licence')", "RuntimeError: no licence"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("def register_estimators(): return []", "marked with @tsext.hookimpl"),
        ("import tsext\n@tsext.hookimpl\ndef register_estimator(): ...", "unknown hook"),
        ("import tsext\n@tsext.hookimpl\ndef register_estimators(): return [1]", "not a subclass"),
        (
            "import tsext\n@tsext.hookimpl(api_version=3)\ndef register_estimators(new): ...",
            "version 3 of the plugin API, but this tsext serves version 1 to 2. Upgrade tsext",
        ),
        ("import tsext\ntsext.hookimpl(api_version=0)", "version 0 .* Upgrade the plugin"),
        ("import tsext\ntsext.hookimpl(api_version='1')", "must be a whole number"),
    ],
)
def test_broken_plugin_is_reported_and_the_rest_load(install_plugin, source, cause):
    install_plugin("a-broken", source)
    install_plugin("tsext-drift", DRIFT_PLUGIN)
    registry.installed.cache_clear()
    with pytest.warns(tsext.PluginWarning, match=f"'a-broken'.*{cause}"):
        names = {estimator.name for estimator in tsext.all_estimators()}
    assert names >= {"Drift", "Linear"}


@pytest.mark.parametrize(
    "mark", ["hookimpl", "hookimpl(tryfirst=True)", "hookimpl(api_version=tsext.API_VERSION)"]
)
def test_plugin_loads_with_or_without_a_version(install_plugin, mark):
    plugins = install_plugin("tsext-drift", DRIFT_PLUGIN.replace("hookimpl", mark))
    assert (plugins.problems, plugins.find("darts", "DriftModel").name) == ([], "Drift")


def test_clash_names_both_packages(install_plugin, monkeypatch):
    install_plugin("drift-one", DRIFT_PLUGIN)
    plugins = install_plugin("drift-two", DRIFT_PLUGIN)
    assert "'drift-one'" in plugins.problems[0]
    with pytest.raises(tsext.PluginError, match=r"'drift-one'.*'drift-two'"):
        from tsext.sktime import DriftForecaster
    monkeypatch.setenv("TSEXT_BLOCK", "Drift_One")
    registry.installed.cache_clear()
    from tsext.sktime import DriftForecaster

    assert DriftForecaster().get_tag("authors") == "drift_two"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"TSEXT_ALLOW": "linear, timesnet"}, {"linear", "timesnet"}),
        ({"TSEXT_ALLOW": "linear,timesnet", "TSEXT_BLOCK": "timesnet"}, {"linear"}),
        ({"TSEXT_BLOCK": "tsext"}, {"tsext_drift_plugin"}),
        ({"TSEXT_ALLOW": ""}, set()),
    ],
)
def test_allow_and_block_lists(install_plugin, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    plugins = install_plugin("tsext-drift", DRIFT_PLUGIN)
    assert {one.plugin for one in plugins.estimators if one.package != "tsext-example"} == expected


def test_blocked_plugin_is_never_imported(install_plugin, monkeypatch):
    monkeypatch.setenv("TSEXT_BLOCK", "a-broken")
    assert install_plugin("a-broken", "raise RuntimeError").problems == []


def test_misspelt_names_get_suggestions():
    with pytest.raises(ImportError, match="Did you mean AutoformerForecaster"):
        from tsext.sktime import AutofromerForecaster  # noqa: F401
    with pytest.raises(AttributeError, match=r"Did you mean LinearModel\?"):
        _ = tsext.darts.LinearForecaster
    assert not hasattr(tsext.sktime, "Nothing")


def test_ready_made_class_passes_through(install_plugin):
    source = """
        import tsext
        from sktime.forecasting.naive import NaiveForecaster

        @tsext.hookimpl
        def register_estimators():
            return [NaiveForecaster]
    """
    install_plugin("ready-made", source)
    from sktime.forecasting.naive import NaiveForecaster

    assert tsext.sktime.NaiveForecaster is NaiveForecaster
    assert not hasattr(tsext.darts, "NaiveForecaster")


def test_missing_dependency_leaves_the_estimator_listed():
    code = """
        import sys
        sys.modules["torch"] = None
        import tsext
        (entry,) = [one for one in tsext.all_estimators() if one.name == "Autoformer"]
        print(entry.available)
        try:
            from tsext.darts import AutoformerModel
        except ImportError as error:
            print(error)
    """
    assert run_python(code).splitlines() == [
        "False",
        "AutoformerModel needs torch. Run: python -m pip install torch",
    ]


@pytest.mark.parametrize(
    ("absent", "bridge", "code"),
    [
        (
            "darts",
            "sktime.DartsForecaster",
            "from tsext.sktime import SeasonalNaiveForecaster as F; f = F().fit(y).predict(1)",
        ),
        (
            "sktime",
            "darts.SktimeModel",
            "from darts import TimeSeries; from tsext.darts import SeasonalNaiveModel as M;"
            "f = M().fit(TimeSeries.from_series(y)).predict(1).to_series()",
        ),
    ],
)
def test_each_host_works_without_the_other(absent, bridge, code):
    lines = [
        f"import sys, pandas; sys.modules[{absent!r}] = None; y = pandas.Series([1.0, 2.0, 5.0])",
        code,
        "print(f.item())",
        f"try: import tsext.{absent}",
        "except ImportError as error: print(error)",
        f"try: import tsext; tsext.{bridge}",
        "except ImportError as error: print(error)",
    ]
    assert run_python("\n".join(lines)).splitlines() == [
        "5.0",
        f"tsext.{absent} needs {absent}. Run: python -m pip install {absent}",
        f"tsext.{bridge} needs {absent}. Run: python -m pip install {absent}",
    ]


def test_loading_names_the_missing_plugin(install_plugin, monkeypatch):
    install_plugin("tsext-drift", DRIFT_PLUGIN)
    saved = pickle.dumps(tsext.sktime.DriftForecaster().fit(sine(20)))
    monkeypatch.setenv("TSEXT_BLOCK", "tsext-drift")
    registry.installed.cache_clear()
    with pytest.raises(tsext.PluginError, match="DriftForecaster from the package 'tsext-drift'"):
        pickle.loads(saved)
