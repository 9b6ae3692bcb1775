"""The table of tasks, and an outside plugin that adds one: the package in docs/tasks.md."""

import importlib
import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tsext
import tsext.sktime
from helpers import run_python, sine
from tsext import core, registry
from tsext.cli import app
from tsext.tasks import BUILT_IN_TASKS
from tsext.testing import check_estimator, checks_for

PAGE = (Path(__file__).parents[1] / "docs" / "tasks.md").read_text("utf-8")
PERIOD = dict(re.findall(r'```py title="(?:tsext_period/)?(.*?)"\n(.*?)```', PAGE, re.DOTALL))
USE = PERIOD.pop("use.py")

CORE = """
    import tsext
    from {module} import {base}

    class Guess({base}):
        {body}

    @tsext.hookimpl
    def register_estimators():
        return [Guess]
"""


def edited(old, new):
    assert old in PERIOD["__init__.py"]
    return PERIOD | {"__init__.py": PERIOD["__init__.py"].replace(old, new)}


def test_every_base_belongs_to_a_task_in_the_table():
    bases = {task.name: task.base for task in BUILT_IN_TASKS}
    for member in (getattr(core, name) for name in core.__all__):
        assert not hasattr(member, "task") or issubclass(member, bases[member.task])


@pytest.mark.parametrize("task", BUILT_IN_TASKS, ids=lambda task: task.name)
def test_built_in_task_is_complete(task):
    sktime, darts, checks, template = map(
        importlib.import_module, (task.sktime, task.darts, task.checks, task.template)
    )
    assert template.YourName.task == task.name
    for host, module in {"sktime": sktime, "darts": darts}.items():
        assert module.adapt(template.YourName).__name__ == template.YourName.public_name(host)
    assert checks.CHECKS


def test_outside_task_works_in_both_hosts(install_plugin, capsys):
    assert install_plugin("tsext-period", PERIOD).problems == []
    exec(USE, {})
    assert capsys.readouterr().out.split() == ["12", "12"]
    assert tsext.all_tasks()[-1].name == "period"
    assert "FourierPeriodFinder" in CliRunner().invoke(app, ["list", "--task", "period"]).stdout
    (estimator,) = tsext.all_estimators("period")
    assert {"sktime_contract", "fresh_process[darts]", "week[darts]"} < set(checks_for(estimator))
    assert check_estimator("tsext-period") == {}


def test_listing_an_outside_task_loads_no_host(install_plugin):
    install_plugin("tsext-period", PERIOD)
    code = """
        import sys, tsext
        print(tsext.all_estimators("period")[0].name, {"sktime", "darts"} & set(sys.modules))
    """
    assert run_python(code) == "Fourier set()"


def test_another_plugin_starts_from_the_tasks_template(install_plugin, tmp_path, monkeypatch):
    template = {"template.py": PERIOD["fourier.py"].replace("Fourier", "YourName")}
    files = edited('checks="tsext_period.checks"', 'template="tsext_period.template"') | template
    install_plugin("tsext-period", files)
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["new", "Beat", "--task", "period"]).exit_code == 0
    project = tomllib.loads(Path("Beat/pyproject.toml").read_text())["project"]
    assert project["dependencies"][1:] == ["tsext-period"]

    # This plugin is loaded before the one that offers its task.
    install_plugin("tsext-beat", {p.name: p.read_text() for p in Path("Beat").glob("src/*/*.py")})
    assert tsext.sktime.BeatPeriodFinder().fit(sine(60)).period_ == 12
    assert "Beat has no checks" in CliRunner().invoke(app, ["check", "Beat"]).output


def test_task_without_a_template_says_so(install_plugin):
    install_plugin("tsext-period", PERIOD)
    result = CliRunner().invoke(app, ["new", "Beat", "--task", "period"])
    assert "tsext-period has no template for period" in result.output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("task = 'juggle'", "Unknown task 'juggle'. The tasks are: .* with register_tasks"),
        ("task = 'forcast'", r"Unknown task 'forcast'.*Did you mean forecast"),
        ("task = 'forecast'", "'forecast' needs a subclass of .*Forecaster"),
        ("pass", "Guess has no task. Derive it from"),
    ],
)
def test_core_without_a_known_task_is_refused(install_plugin, body, message):
    install_plugin("guess", CORE.format(module="tsext.core", base="Core", body=body))
    with pytest.raises(tsext.PluginError, match=f"'guess'.*{message}"):
        from tsext.darts import Guess  # noqa: F401


def test_blocking_a_task_leaves_its_cores_out(install_plugin, monkeypatch):
    monkeypatch.setenv("TSEXT_BLOCK", "tsext-period")
    install_plugin("tsext-period", PERIOD)
    source = CORE.format(module="tsext_period.base", base="PeriodFinder", body="pass")
    (problem,) = install_plugin("guess", source).problems
    assert "Unknown task 'period'" in problem


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("base=PeriodFinder", "base=tsext.core.Forecaster", "'tsext' has taken that name"),
        ("base=PeriodFinder", "base=tsext.core.Core", "that sets `task`"),
        ('"tsext_period.in_darts"', "tsext", "must give each module by its name"),
        ("tsext.Task(", "dict(", "must return instances of tsext.Task"),
    ],
)
def test_bad_task_is_reported_and_changes_no_other(install_plugin, old, new, message):
    assert message in install_plugin("tsext-period", edited(old, new)).problems[0]
    assert tuple(registry.all_tasks()) == BUILT_IN_TASKS


def test_public_modules_import_from_the_namespaces():
    code = "from tsext.sktime import adapters, compose; print(adapters.__name__, compose.__name__)"
    assert run_python(code) == "tsext.sktime.adapters tsext.sktime.compose"
