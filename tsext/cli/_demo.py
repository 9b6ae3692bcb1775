"""`tsext demo`: every forecaster, through both hosts, on the Mauna Loa CO2 record."""

import time
from pathlib import Path

import pandas as pd
import rich
from darts import TimeSeries
from matplotlib.figure import Figure
from rich.table import Table
from statsmodels.datasets import co2

from tsext import registry
from tsext.adapters.namespace import resolve
from tsext.registry import Estimator

YEAR = 52
_SETTINGS = {
    "input_chunk_length": 2 * YEAR,
    "output_chunk_length": YEAR,
    "season_length": YEAR,
    "max_steps": 300,
    "random_state": 0,
}
_SHOWN = ("SeasonalNaive", "Linear", "Autoformer", "TimesNet")


def run(output: Path) -> None:
    """Print each model's error on the record's last year, and save a plot of the forecasts."""
    y = co2.load_pandas().data["co2"]
    train, test = y[:-YEAR], y[-YEAR:]
    print(f"Weekly CO2 at Mauna Loa: training on {len(train)} weeks, forecasting the last {YEAR}.")
    estimators = {one.name: one for one in registry.all_estimators("forecast")}
    table = Table("model", "MAE in sktime", "MAE in Darts", "seconds", box=None, pad_edge=False)
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(y[-3 * YEAR :], color="black", linewidth=1, label="observed")
    for name in filter(estimators.__contains__, _SHOWN):
        start = time.perf_counter()
        forecasts = [_forecast(estimators[name], host, train) for host in registry.HOSTS]
        errors = [f"{(forecast - test).abs().mean():.3f}" for forecast in forecasts]
        table.add_row(name, *errors, f"{time.perf_counter() - start:.1f}")
        axes.plot(forecasts[0], label=f"{name} (MAE {errors[0]})")
    rich.print(table)
    axes.axvline(train.index[-1], color="grey", linestyle=":")
    axes.set(title="Weekly CO2 at Mauna Loa, forecast a year ahead", ylabel="parts per million")
    axes.legend()
    figure.savefig(output, dpi=120)
    print(f"Saved the plot as {output}")


def _forecast(estimator: Estimator, host: str, train: pd.Series) -> pd.Series:
    names = estimator.source.parameter_names()
    settings = {name: value for name, value in _SETTINGS.items() if name in names}
    model = resolve(host, estimator.public_names[host])(**settings)
    if host == "sktime":
        return model.fit(train).predict(range(1, YEAR + 1))
    return model.fit(TimeSeries.from_series(train)).predict(YEAR).to_series()
