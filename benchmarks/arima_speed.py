"""AutoARIMA beside statsforecast and pmdarima, its updates, and a backtest beside Darts' ARIMA.

Every library gets one core, and its default search with the season given. Fit and forecast are
timed together. `--validation` scores one horizon earlier, and leaves the test values unseen.
"""

import argparse
import functools
import time
import warnings
from collections.abc import Callable

import darts.models
import numpy as np
import pmdarima
import statsforecast.models
from darts import TimeSeries

import tsext.darts
import tsext.sktime
from protocol import seconds
from tsext import datasets


def through_statsforecast(train: list, horizon: int, season: int) -> list:
    model = statsforecast.models.AutoARIMA(season_length=season)
    return [model.forecast(values, horizon)["mean"] for values in train]


def through_pmdarima(train: list, horizon: int, season: int) -> list:
    options = {"m": season, "error_action": "ignore"}
    return [pmdarima.auto_arima(values, **options).predict(horizon) for values in train]


def through_sktime(train: list, horizon: int, season: int) -> np.ndarray:
    forecaster = tsext.sktime.AutoARIMAForecaster(season_length=season, n_jobs=1)
    forecasts = forecaster.fit(datasets.as_panel(train)).predict(range(1, horizon + 1))
    return forecasts.to_numpy().reshape(len(train), horizon)


def through_darts(train: list, horizon: int, season: int) -> list:
    model = tsext.darts.AutoARIMAModel(season_length=season)
    return [model.fit(TimeSeries.from_values(v)).predict(horizon).values()[:, 0] for v in train]


def run(library: Callable, tasks: list[tuple]) -> tuple[float, float]:
    """Seconds and mean sMAPE."""
    library([tasks[0][0][0][-40:]], 1, 4)
    start = time.perf_counter()
    found = [np.array(library(train, test.shape[1], season)) for train, test, season in tasks]
    elapsed, smape = time.perf_counter() - start, tsext.sktime.SMAPE(multioutput="raw_values")
    errors = [smape(test.T, one.T) for (_, test, _), one in zip(tasks, found, strict=True)]
    return elapsed, 100 * float(np.concatenate(errors).mean())


def spread(name: str, count: int, is_validation: bool) -> tuple:
    """Evenly spaced series of a set, their test values and their season."""
    whole = datasets.load(name)
    train, test = (whole.for_validation() if is_validation else whole).to_numpy()
    chosen = np.linspace(0, len(train) - 1, count).astype(int)
    return [train[number] for number in chosen], test[chosen], whole.season_length


def backtests() -> None:
    series = TimeSeries.from_series(datasets.load("ETTh1").standardized()["OT"][:2011])
    options = {"start": 1000, "forecast_horizon": 12, "retrain": False, "last_points_only": False}
    models = darts.models.ARIMA(2, 1, 1), tsext.darts.ARIMAModel(order=(2, 1, 1))
    runs = [model.fit(series[:1000]).historical_forecasts for model in models]
    peer, ours = (seconds(functools.partial(run, series, **options), 3) for run in runs)
    print(f"1,000 origins: Darts' ARIMA {peer:.2f} s, tsext {ours:.3f} s, {peer / ours:.0f}x")


def updates() -> None:
    load = datasets.load("ETTm1").standardized()["HUFL"].resample("30min").mean()
    forecaster = tsext.sktime.AutoARIMAForecaster().fit(load[:300])
    start = time.process_time()
    forecaster.fit(load[:16_000], fh=range(1, 49))
    fitted = time.process_time()
    for row in range(16_000, 16_000 + 20 * 48, 48):
        forecaster.update(load[row : row + 48]).predict()
    later = time.process_time() - fitted
    print(f"16,000 half-hours: fit {fitted - start:.1f} s, 20 daily updates {later:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    parts = ["monthly", "hourly", "pmdarima", "backtest", "updates"]
    parser.add_argument("--parts", nargs="+", default=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    monthly = ("Monash/tourism_monthly", "Monash/hospital")
    cases = {
        "monthly": (through_statsforecast, monthly, 50),
        "hourly": (through_statsforecast, ("M4/Hourly",), 10),
        "pmdarima": (through_pmdarima, monthly, 10),
    }
    print("| Series | Peer (s) | sktime (s) | Darts (s) | Speed-up | Peer's sMAPE | Ours |")
    for part in filter(cases.get, options.parts):
        peer, names, count = cases[part]
        tasks = [spread(name, count, options.validation) for name in names]
        times, errors = zip(
            *(run(one, tasks) for one in (peer, through_sktime, through_darts)), strict=True
        )
        cells = " | ".join(f"{one:.2f}" for one in times)
        ratio = times[0] / max(times[1:])
        print(
            f"| {part} | {cells} | {ratio:.1f}x | {errors[0]:.3f} | {errors[1]:.3f} |", flush=True
        )
    if "backtest" in options.parts:
        backtests()
    if "updates" in options.parts:
        updates()


if __name__ == "__main__":
    main()
