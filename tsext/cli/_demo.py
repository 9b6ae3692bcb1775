"""`tsext demo`: Auto on a real panel, then networks through both hosts."""

import time
from pathlib import Path
from typing import Any

import pandas as pd
import rich
from darts import TimeSeries
from matplotlib.figure import Figure, SubFigure
from pmdarima.datasets import load_wineind
from rich.table import Table
from sktime.datasets import load_airline, load_PBS_dataset
from statsmodels.datasets import co2, elnino

from tsext import registry
from tsext.adapters.namespace import resolve
from tsext.core import FloatArray
from tsext.registry import Estimator
from tsext.sktime import AutoForecaster, SeasonalNaiveForecaster

MONTHS, WEEKS = 12, 52
_AUTO: dict[str, Any] = {
    # All that need no download and no long training.
    "models": ["SeasonalNaive", "Linear", "Theta", "AutoETS", "Intermittent", "Boosting"],
    # Unlike a time budget, this gives the same search while numba compiles, or on a busy machine.
    "n_trials": 24,
    "random_state": 0,
}
_SETTINGS = {
    "input_chunk_length": 2 * WEEKS,
    "output_chunk_length": WEEKS,
    "season_length": WEEKS,
    "max_steps": 300,
    "random_state": 0,
}
_SHOWN = ("SeasonalNaive", "Linear", "Autoformer", "TimesNet")
_OBSERVED: dict[str, Any] = {"color": "black", "linewidth": 1, "label": "observed"}


def run(output: Path) -> None:
    """Print the errors on each series' last year, and save a plot of the forecasts."""
    figure = Figure(figsize=(10, 8), layout="constrained")
    rows = figure.add_gridspec(2, height_ratios=[3, 2])
    _forecast_panel(figure.add_subfigure(rows[0]))
    _compare_hosts(figure.add_subfigure(rows[1]))
    figure.savefig(output, dpi=100)
    print(f"Saved the plot as {output}")


def _monthly_panel() -> pd.DataFrame:
    """Four series of different dates, lengths and sizes."""
    sea = elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
    series = {
        "airline passengers": load_airline(),
        "wine sales": _monthly(load_wineind(), start="1980-01"),
        "prescriptions": load_PBS_dataset(),
        "sea temperature": _monthly(sea, start="1950-01"),
    }
    return pd.concat(series, names=["series", "month"]).to_frame("y")


def _monthly(values: FloatArray, start: str) -> pd.Series:
    return pd.Series(values, pd.period_range(start, periods=len(values), freq="M"))


def _forecast_panel(figure: SubFigure) -> None:
    y = _monthly_panel()
    train, fh = y.groupby("series").head(-MONTHS), range(1, MONTHS + 1)
    print("Four monthly series: Auto trains on all but the last year of each, and forecasts it.")
    auto = AutoForecaster(**_AUTO).fit(train, fh=fh)
    naive = SeasonalNaiveForecaster(season_length=MONTHS).fit(train, fh=fh)
    results = auto.predict_interval(coverage=0.9).set_axis(["lower", "upper"], axis=1)
    results = results.assign(auto=auto.predict(), naive=naive.predict(), actual=y)

    table = _table("series", "Auto's MAE", "SeasonalNaive's MAE", "in the 90% interval")
    for axes, (name, rows) in zip(
        figure.subplots(2, 2).flat, results.groupby("series"), strict=True
    ):
        year = rows.loc[name].to_timestamp()
        errors = (f"{(year[model] - year.actual).abs().mean():.2f}" for model in ("auto", "naive"))
        table.add_row(name, *errors, f"{year.actual.between(year.lower, year.upper).sum()} of 12")
        shown = y.loc[name].to_timestamp()[-4 * MONTHS :]
        januaries = shown.index[shown.index.month == 1]
        axes.plot(shown, **_OBSERVED)
        axes.set_xticks(januaries, januaries.year)
        axes.plot(year.auto, label="Auto")
        axes.fill_between(year.index, year.lower, year.upper, alpha=0.2, label="90% interval")
        axes.plot(year.naive, color="grey", linestyle=":", label="SeasonalNaive")
        axes.set_title(name, loc="left", size="medium")
    rich.print(table)
    figure.suptitle("Auto on a panel, a year ahead")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _compare_hosts(figure: SubFigure) -> None:
    y = co2.load_pandas().data["co2"]
    train, test = y[:-WEEKS], y[-WEEKS:]
    print(f"\nWeekly CO2 at Mauna Loa: training on {len(train)} weeks, forecasting {WEEKS}.")
    estimators = {one.name: one for one in registry.all_estimators("forecast")}
    table = _table("model", "MAE in sktime", "MAE in Darts", "seconds")
    axes = figure.subplots()
    axes.plot(y[-3 * WEEKS :], **_OBSERVED)
    for name in filter(estimators.__contains__, _SHOWN):
        start = time.perf_counter()
        forecasts = [_forecast(estimators[name], host, train) for host in registry.HOSTS]
        errors = [f"{(forecast - test).abs().mean():.3f}" for forecast in forecasts]
        table.add_row(name, *errors, f"{time.perf_counter() - start:.1f}")
        axes.plot(forecasts[0], label=name)
    rich.print(table)
    figure.suptitle("Weekly CO2 at Mauna Loa, a year ahead")
    axes.set(ylabel="parts per million")
    figure.legend(loc="outside lower center", ncols=5)


def _forecast(estimator: Estimator, host: str, train: pd.Series) -> pd.Series:
    names = estimator.source.parameter_names()
    settings = {name: value for name, value in _SETTINGS.items() if name in names}
    model = resolve(host, estimator.public_names[host])(**settings)
    if host == "sktime":
        return model.fit(train).predict(range(1, WEEKS + 1))
    return model.fit(TimeSeries.from_series(train)).predict(WEEKS).to_series()


def _table(*columns: str) -> Table:
    return Table(*columns, box=None, pad_edge=False)
