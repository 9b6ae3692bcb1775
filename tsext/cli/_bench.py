"""The `tsext bench` command."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console


def bench(
    models: Annotated[
        list[str],
        typer.Argument(
            help="Plugins by name, or any class by its path, with or without arguments: "
            "Linear 'TimesNet(d_model=32)' darts.models.Theta",
            show_default=False,
        ),
    ],
    data: Annotated[
        list[str],
        typer.Option(
            "--data",
            "-d",
            help="Data sets, collections or files, with commas between: ETTh1,M4/Hourly,UCR",
            show_default=False,
        ),
    ],
    horizons: Annotated[
        str, typer.Option("--horizons", "-H", help="Such as 96,192; by default the published ones.")
    ] = "",
    seeds: Annotated[int, typer.Option(help="How many seeds, counted from 0.", min=1)] = 1,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", "-s", help="NAME=VALUE, for every model that has that parameter."),
    ] = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Score the validation split, not the test split.")
    ] = False,
    protocol: Annotated[
        str | None, typer.Option(help="For long series: long-horizon, single-step or imputation.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="Run plugins through sktime or darts.")] = None,
    baseline: Annotated[bool, typer.Option(help="Add the protocol's naive model.")] = True,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="The folder for results; runs resume from it.", file_okay=False
        ),
    ] = Path("tsext-bench"),
    again: Annotated[bool, typer.Option("--again", help="Score stored cells anew.")] = False,
    data_home: Annotated[
        Path | None, typer.Option(help="The data folder, in place of TSEXT_DATA.")
    ] = None,
) -> None:
    """Score models on benchmark data sets, beside a naive baseline and the published figures."""
    params = dict(map(_setting, settings or ()))
    try:
        steps = [int(text) for text in horizons.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter("Write them like 96,192.", param_hint="--horizons") from None
    # A file's name may have a comma in it.
    names = [
        name for text in data for name in ([text] if Path(text).is_file() else text.split(","))
    ]
    try:
        from tsext.bench import report, run

        results = run(
            models,
            [name.strip() for name in names if name.strip()],
            horizons=steps,
            seeds=seeds,
            params=params,
            protocol=protocol,
            host=host,
            validation=validation,
            baseline=baseline,
            output=output,
            again=again,
            data_home=data_home,
        )
        # In a file or a pipe, rows stay on one line.
        console = Console() if Console().is_terminal else Console(width=400)
        tables = list(report.tables(results))
        for table in tables:
            console.print(table)
        failed = results[results["error"].notna()] if "error" in results else results[:0]
        for row in failed.to_dict("records"):
            typer.echo("{call} failed on {data}: {error}".format(**row), err=True)
        if tables:
            report.plot(results, output / "results.png")
            typer.echo(f"Wrote results.csv and results.png in {output}.")
    except ModuleNotFoundError as error:
        typer.echo(f'{error}\nRun: python -m pip install "tsext[datasets]"', err=True)
        raise typer.Exit(1) from None
    except (ImportError, OSError, TypeError, ValueError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    if len(failed):
        raise typer.Exit(1)


def _setting(text: str) -> tuple[str, Any]:
    """A name and a Python literal; a bare word is text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"Write {text!r} as NAME=VALUE.", param_hint="--set")
    try:
        return name.strip(), ast.literal_eval(value.strip())
    except (SyntaxError, ValueError):
        return name.strip(), value
