import ast
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tsext.sktime
from helpers import DRIFT_PLUGIN
from tsext import registry
from tsext.cli import app
from tsext.tasks import BUILT_IN_TASKS
from tsext.testing import checks_for, parametrize_with_checks

# These test the adapters rather than a template, and take nearly all of the kit's time.
SLOW = ("sktime_contract", "fresh_process", "memory", "indexes", "tools", "uncertainty", "labels")
RAMP = pd.Series(np.arange(101.0))
STEP = pd.Series(np.repeat([0.0, 5.0, 1.0], 30))
WAVE = pd.Series(np.sin(np.arange(200.0)))
LEVELS = np.arange(4.0)[:, None, None] + np.zeros((4, 1, 8))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def run(*arguments, code=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def sources(project):
    return {path.name: path.read_text() for path in Path(project).glob("src/*/*.py")}


def interval_score(cls):
    from skpro.distributions import Empirical

    samples = pd.concat({k: pd.DataFrame({"y": [float(k)]}) for k in range(1, 11)})
    return cls(coverage=0.5)(pd.DataFrame({"y": [9.0]}), Empirical(samples))


def continued_wave(cls):
    network = cls(input_chunk_length=8, max_steps=150, learning_rate=0.01, random_state=0)
    return network.fit(WAVE, fh=[1, 2]).predict()


#: For each template: a use of its sktime class, the result worked out by hand, and a tolerance.
CASES = {
    "forecast": (lambda cls: cls().fit(RAMP).predict([1, 5]), [101, 105], 1e-9),
    "classify": (lambda cls: cls().fit(LEVELS, np.r_[3, 3, 7, 7]).predict(LEVELS), [3, 3, 7, 7], 0),
    "regress": (lambda cls: cls().fit(LEVELS, np.arange(4.0)).predict(LEVELS), range(4), 0.05),
    "cluster": (lambda cls: cls(n_clusters=2).fit_predict(LEVELS), [0, 0, 1, 1], 0),
    "transform": (lambda cls: cls(share=0.1).fit_transform(RAMP)[[0, 50, 100]], [10, 50, 90], 1e-9),
    "embed": (
        lambda cls: cls(n_frequencies=3).fit_transform(np.sin(np.pi / 4 * RAMP[:16])),
        [0, 0, 0.5**0.5],
        1e-9,
    ),
    "distance": (lambda cls: cls()(LEVELS)[0], range(4), 1e-9),
    "forecast_metric": (lambda cls: cls()(RAMP[:2], RAMP[:2] + np.array([-1, 3])), 2.5, 1e-9),
    "sample_metric": (interval_score, (8 - 3) + (9 - 8) / 0.25, 1e-9),
    "detect": (
        lambda cls: cls().fit(WAVE).predict(WAVE.mask(WAVE.index == 70, 4))["ilocs"].median(),
        70,
        1,
    ),
    "segment": (lambda cls: cls().fit_predict(STEP)["ilocs"], [30, 60], 0),
    "detection_metric": (
        lambda cls: cls()(*(pd.DataFrame({"ilocs": rows}) for rows in ([1, 2], [2, 5])), RAMP),
        1 / 2.5,
        1e-9,
    ),
    "forecast --network": (continued_wave, np.sin([200, 201]), 0.1),
}


def test_every_template_has_a_case():
    assert {task.name for task in BUILT_IN_TASKS} < set(CASES)


@pytest.mark.parametrize("options", CASES)
def test_new_project_works(options, install_plugin, monkeypatch):
    name = "my-" + "-".join(options.replace("--", "").replace("_", " ").split()) + "-idea"
    run("new", name, "--task", *options.split())
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["tsext"].values()
    monkeypatch.syspath_prepend(Path(name, "src").resolve())
    install_plugin(f"tsext-{name}-dist", f"from {module} import register_estimators")
    assert (project["name"], module) == (f"tsext-{name}", f"tsext_{name.replace('-', '_')}")

    (estimator,) = registry.named(name)
    use, expected, tolerance = CASES[options]
    result = use(getattr(tsext.sktime, estimator.public_names["sktime"]))
    np.testing.assert_allclose(np.ravel(result), expected, atol=tolerance)
    for label, check in checks_for(estimator).items():
        if not any(word in label for word in SLOW):
            check()


def test_generated_test_collects_the_kit_or_says_what_is_missing(install_plugin):
    run("new", "Drifter", "--task", "forecast")
    code, names = Path("Drifter/tests/test_drifter.py").read_text(), {}
    with pytest.raises(tsext.PluginError, match=r"No installed .* is named 'tsext-drifter'"):
        exec(code, names)
    install_plugin("tsext-drifter", sources("Drifter"))
    exec(code, names)
    (mark,) = names["test_promises"].pytestmark
    assert "DrifterForecaster-units[darts]" in [case.id for case in mark.args[1]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            ([name, "--task", "forecast"], "can't name a plugin")
            for name in ("", "2fast", "../up", "a b", 'x"\nimport os', "Größe", "a\n", "a" * 61)
        ),
        (["None", "--task", "transform"], "'None' is reserved"),
        (["Lambda", "--task", "forecast_metric"], "'lambda' is reserved"),
        (["Darts", "--task", "forecast"], "'DartsForecaster' is reserved"),
        (["Record", "--task", "forecast"], "imports a Record already"),
        (["linear", "--task", "forecast"], "LinearModel is offered by the plugin 'linear'"),
        (["Fine", "--task", "juggle"], "Unknown task 'juggle'. The tasks are: classify, "),
        (["Fine", "--task", "segment", "--network"], "--network needs --task forecast"),
    ],
)
def test_new_refuses_bad_input_and_writes_nothing(arguments, message):
    assert message in run("new", *arguments, code=2)
    assert not any(Path().iterdir())


@pytest.mark.parametrize("name", ["Lambda", "Network"])
def test_new_finds_a_file_for_a_name_that_no_module_can_have(name, install_plugin):
    run("new", name, "--task", "forecast", "--network")
    assert set(sources(name)) == {"__init__.py", "network.py", f"{name.lower()}_core.py"}
    assert install_plugin(f"tsext-{name.lower()}", sources(name)).find("darts", f"{name}Model")


def test_new_leaves_an_existing_folder_alone():
    Path("Mine").mkdir()
    assert "Mine exists already" in run("new", "Mine", "--task", "forecast", code=2)
    assert not any(Path("Mine").iterdir())


def test_check_explains_a_failure(install_plugin):
    install_plugin("tsext-drift", DRIFT_PLUGIN.replace("return self.lag + 1", "return 1"))
    assert "2 passed, 0 failed." in run("check", "DriftModel", "--only", "units")
    output = run("check", "tsext_drift", "--only", "short_series[darts]", code=1)
    assert "FAILED short_series[darts]\n         Promise 6: the stated minimum works" in output
    assert "IndexError: index -2 is out of bounds" in output
    assert "in _predict\n             last, earlier = " in output
    assert "This error stopped the check." in output
    assert "Usual fix: make `context_length`" in output
    assert "0 passed, 1 failed." in output
    assert "No check of Drift has 'nothing'" in run("check", "Drift", "--only", "nothing", code=2)
    (case,) = [c for c in parametrize_with_checks("drift").args[1] if "short_series[s" in c.id]
    with pytest.raises(IndexError, match="Promise 6"):
        case.values[0]()


def test_check_says_why_a_name_is_unknown(install_plugin):
    assert "Did you mean Autoformer" in run("check", "Autofromer", code=2)
    install_plugin("tsext-broken", "import no_such_library")
    assert "No module named 'no_such_library'" in run("check", "broken", code=2)


def test_stubs_for_an_outside_plugin(install_plugin):
    summary = 'Say """hi""" to C:\\new'
    source = DRIFT_PLUGIN.replace('"""Continue the line through two past values."""', repr(summary))
    extra = "    where: pathlib.Path | None = None\n    most: float = np.inf\n    test_params"
    install_plugin("tsext-drift", "import pathlib" + source.replace("    test_params", extra))
    assert "is not a Python package" in run("stubs", "drift", code=2)
    folder = Path("src/tsext_drift")
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    (folder / "darts.py").write_text("mine = 1")
    assert "darts.py was not written by" in run("stubs", "drift", code=2)
    assert (folder / "darts.py").read_text() == "mine = 1"
    assert not (folder / "sktime.py").exists()

    (folder / "darts.py").unlink()
    assert run("stubs", "drift") == run("stubs", "drift")
    names, stub = {}, (folder / "sktime.pyi").read_text()
    exec((folder / "sktime.py").read_text(), names)
    assert names["DriftForecaster"] is tsext.sktime.DriftForecaster
    assert ast.get_docstring(ast.parse(stub).body[-1]) == summary
    for line in ("import pathlib", "lag: int = 3,", "pathlib.Path | None = None,", "float = ...,"):
        assert f"{line}\n" in stub


def test_tutorial_gives_a_plugin_that_keeps_the_promises(install_plugin):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text("utf-8")
    files = dict(re.findall(r'```py title="(.*?)"\n(.*?)```', page, re.DOTALL))
    use, names = files.pop("try.py"), {}
    run(*re.search(r"^tsext (new .*)", page, re.MULTILINE)[1].split())
    assert set(files) < set(sources("TSMixer"))
    install_plugin("tsext-tsmixer", sources("TSMixer") | files)
    exec(use, names)
    np.testing.assert_allclose(names["forecast"], names["y"][-12:], rtol=0.12)
    np.testing.assert_allclose(names["same"].values()[:, 0], names["forecast"], rtol=1e-5)
    for label, check in checks_for(*registry.named("TSMixer")).items():
        if not any(word in label for word in SLOW):
            check()
