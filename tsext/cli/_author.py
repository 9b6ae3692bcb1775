"""The commands for plugin authors."""

import importlib.util
import textwrap
import warnings
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from tsext import registry
from tsext.cli import _project
from tsext.tasks import BUILT_IN_TASKS

_TASKS = ", ".join(task.name for task in BUILT_IN_TASKS)
Installed = Annotated[str, typer.Argument(help="An estimator, a plugin or its package.")]


def new(
    name: Annotated[str, typer.Argument(help="Such as RecentMean. Also the new folder's name.")],
    task: Annotated[str, typer.Option(help=f"One of: {_TASKS}; or a task that a plugin adds.")],
    network: Annotated[bool, typer.Option("--network", help="Start from a torch module.")] = False,
) -> None:
    """Write an installable plugin project, with a working algorithm and its test."""
    try:
        project = _project.plan(name, task, network=network)
        project.write(Path(name))
    except FileExistsError:
        _stop(f"{name} exists already. Choose another name, or move it away.")
    except (ValueError, OSError) as error:
        _stop(str(error))
    imports = " and ".join(f"tsext.{host}.{one}" for host, one in project.public_names.items())
    typer.echo(
        f"Wrote {name}, which offers {imports}. Next:\n"
        f'  python -m pip install --editable "./{name}[test]"\n'
        f"  tsext check {name}"
    )


def check(
    name: Installed,
    task: Annotated[str | None, typer.Option(help="Check only this task.")] = None,
    only: Annotated[
        str, typer.Option(help="Run only the checks with this text in their name.")
    ] = "",
) -> None:
    """Run the conformance kit in each installed host, and explain each failure."""
    from tsext import testing

    absent = [one for one in (*registry.HOSTS, "pytest") if importlib.util.find_spec(one) is None]
    if "pytest" in absent or set(registry.HOSTS) <= set(absent):
        _stop('The checks need pytest and a host. Run: python -m pip install "tsext[testing]"')
    for host in absent:
        typer.echo(f"{host} is not installed, so its checks are left out.")
    n_run = n_failed = 0
    for estimator in _find(name, task):
        typer.echo(f"{estimator.name} ({estimator.task}), from the {estimator.origin}")
        for label, run in testing.checks_for(estimator).items():
            if only not in label:
                continue
            n_run += 1
            try:
                with warnings.catch_warnings(action="ignore"):
                    run()
            except Exception as error:
                n_failed += 1
                typer.secho(f"  FAILED {label}", fg="red")
                typer.echo(textwrap.indent(run.explain(error), " " * 9))
            else:
                typer.echo(f"  passed {label}")
    if not n_run:
        _stop(f"No check of {name} has {only!r} in its name." if only else f"{name} has no checks.")
    typer.echo(f"{n_run - n_failed} passed, {n_failed} failed.")
    if n_failed:
        typer.echo(f"To repeat one: tsext check {name} --only CHECK")
        raise typer.Exit(1)


def stubs(
    name: Installed,
    output: Annotated[
        Path | None, typer.Option(help="The plugin's source folder; by default src/MODULE.")
    ] = None,
) -> None:
    """Add typed sktime and darts modules to a plugin, for editors and mypy."""
    from tsext.testing.stubs import write_modules

    first, *rest = _find(name)
    if packages := sorted({one.package for one in rest} - {first.package}):
        _stop(f"{name} is in the packages {', '.join([first.package, *packages])}. Name one.")
    folder = output or Path("src", first.source.__module__.partition(".")[0])
    if not (folder / "__init__.py").is_file():
        _stop(f"{folder} is not a Python package. Pass the plugin's source folder as --output.")
    try:
        paths = write_modules(first.package, folder)
    except (registry.PluginError, OSError) as error:
        _stop(str(error))
    typer.echo("\n".join(f"Wrote {path}" for path in paths))


def _find(name: str, task: str | None = None) -> list[registry.Estimator]:
    try:
        # The error repeats the problems that matter.
        with warnings.catch_warnings(action="ignore", category=registry.PluginWarning):
            return registry.named(name, task)
    except (registry.PluginError, ValueError) as error:
        _stop(str(error))


def _stop(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(2)
