"""The `tsext` command, with its `list` and `demo`."""

import atexit
import gc
import json
import warnings
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tsext import registry
from tsext.cli import _author
from tsext.cli._bench import bench

app = typer.Typer(
    help="Time-series algorithms for sktime and Darts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (_author.new, _author.check, _author.stubs, bench):
    app.command()(command)

_JSON_FIELDS = (
    "name",
    "task",
    "plugin",
    "package",
    "public_names",
    "capabilities",
    "available",
    "install_command",
)


@app.command("list")
def list_estimators(
    task: Annotated[str | None, typer.Option(help="List only this task.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the estimators of all installed plugins."""
    with warnings.catch_warnings(action="ignore", category=registry.PluginWarning):
        problems = registry.installed().problems
    try:
        estimators = registry.all_estimators(task)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--task") from None
    if as_json:
        rows = [{field: getattr(one, field) for field in _JSON_FIELDS} for one in estimators]
        typer.echo(json.dumps(rows, indent=2))
    else:
        table = Table("task", "sktime", "Darts", "plugin", box=None, pad_edge=False)
        for one in estimators:
            names = (one.public_names.get(host, "") for host in registry.HOSTS)
            table.add_row(*map(Text, (one.task, *names, one.plugin)))
        # Wider than any table, so that no name is cut or folded.
        Console(width=1000).print(table)
        for one in estimators:
            if not one.available:
                typer.echo(f"{one.name} is unavailable. Run: {one.install_command}")
    for problem in problems:
        typer.echo(problem, err=True)


@app.command()
def demo(
    output: Annotated[Path, typer.Option(help="Where to save the plot.", dir_okay=False)] = Path(
        "tsext-demo.png"
    ),
) -> None:
    """Run Auto on a real panel and networks through both hosts, and plot the forecasts."""
    if not output.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {output.parent}.", param_hint="--output")
    try:
        from tsext.cli._demo import run
    except ImportError as error:
        typer.echo(f'{error}\nThe demo needs every extra. Run: pip install "tsext[all]"', err=True)
        raise typer.Exit(1) from None
    run(output)


def main() -> None:
    """Run the command, in a process of its own."""
    # Walking through the imported libraries for garbage would take a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app()
