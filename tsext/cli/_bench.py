"""The `tsext bench` command."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console


def _for_files(text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Your own CSV files", **options)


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
        str, typer.Option("--horizons", "-H", help="Such as 96,192; by default the usual ones.")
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
    time: Annotated[str | None, _for_files("The column of times.")] = None,
    id: Annotated[str | None, _for_files("The column that tells the series apart.")] = None,
    target: Annotated[str | None, _for_files("The column to forecast.")] = None,
    past: Annotated[
        list[str] | None, _for_files("A covariate that is not known in advance; repeat for more.")
    ] = None,
    windows: Annotated[int | None, _for_files("How many windows to score.", min=1)] = None,
    season: Annotated[int | None, _for_files("The season of MASE and the baseline.", min=1)] = None,
    decimal: Annotated[str | None, _for_files("The decimal mark: . or ,")] = None,
    day_first: Annotated[
        bool | None, _for_files("The order in dates like 01/02/2024.", "--day-first/--month-first")
    ] = None,
) -> None:
    """Score models on benchmark data or your own, beside a naive baseline and published figures."""
    params = dict(map(_setting, settings or ()))
    try:
        steps = [int(text) for text in horizons.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter("Write them like 96,192.", param_hint="--horizons") from None
    # A file's name may have a comma in it.
    names = [
        name for text in data for name in ([text] if Path(text).is_file() else text.split(","))
    ]
    reading = {"time": time, "id": id, "target": target, "decimal": decimal, "day_first": day_first}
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
            read_options={name: value for name, value in reading.items() if value is not None},
            windows=windows,
            season_length=season,
            past_covariates=past or (),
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
