"""AutoETS, HoltWinters, Theta and Intermittent through sktime, beside statsforecast.

Both sides get one thread, the same table and the season, and forecast its last window. Fit and
forecast are timed together, in CPU time. A panel of 20,000 series repeats a table's series.
One series reaches sktime as a series, and not as a panel of one.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast import StatsForecast, models

import tsext.sktime as ours
from tsext import datasets

# The table, its horizon and season, and the series to take.
SMOOTH = [
    ("tourism_monthly", 24, 12, 1),
    ("tourism_monthly", 24, 12, 122),
    ("tourism_quarterly", 8, 4, 214),
    ("hospital", 12, 12, 256),
    ("m4_hourly", 48, 24, 23),
    ("m4_weekly", 13, 1, 90),
    ("hospital", 12, 12, 20_000),
]
SPARSE = [("car_parts", 12, 1, 1), ("car_parts", 12, 1, 100), ("car_parts", 12, 1, 20_000)]
# Beyond this many series, a slow peer gets this many and its time is scaled up.
MOST_FOR_SLOW_PEER = 256


def intermittent(method: str, peer: object) -> tuple:
    return lambda _: ours.IntermittentForecaster(method=method), lambda _: peer, SPARSE


CONTESTS = {
    "AutoETS": (
        lambda m: ours.AutoETSForecaster(season_length=m, n_jobs=1),
        models.AutoETS,
        SMOOTH,
    ),
    "HoltWinters": (
        lambda m: ours.HoltWintersForecaster(season_length=m, n_jobs=1),
        lambda m: models.AutoETS(m, "AAA" if m > 1 else "AAN", damped=True),
        SMOOTH,
    ),
    "Theta": (lambda m: ours.ThetaForecaster(season_length=m, n_jobs=1), models.AutoTheta, SMOOTH),
    "croston": intermittent("croston", models.CrostonClassic()),
    "sba": intermittent("sba", models.CrostonSBA()),
    "tsb": intermittent("tsb", models.TSB(0.1, 0.1)),
    "adida": intermittent("adida", models.ADIDA()),
    "imapa": intermittent("imapa", models.IMAPA()),
}


def spread(name: str, count: int) -> list[np.ndarray]:
    """Evenly spaced series of a table."""
    y = datasets.load(Path(os.environ["TSEXT_DATA"], "everyday", f"{name}.csv.gz")).y
    series = [one.to_numpy()[:, 0] for _, one in y.groupby(level="id")]
    return [series[number] for number in np.linspace(0, len(series) - 1, count).astype(int)]


def through_sktime(forecaster, train: pd.DataFrame, horizon: int) -> np.ndarray:
    return forecaster.fit(train).predict(range(1, horizon + 1)).to_numpy()


def through_statsforecast(model, train: pd.DataFrame, horizon: int) -> np.ndarray:
    return StatsForecast([model], freq=1, n_jobs=1).forecast(horizon, train).iloc[:, -1].to_numpy()


def timed(forecast, model, train: pd.DataFrame, horizon: int) -> tuple[float, np.ndarray]:
    """The least seconds of up to five runs that fit into a second, and the forecasts."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.process_time()
        result = forecast(model, train, horizon)
        times.append(time.process_time() - start)
    return min(times), result.reshape(-1, horizon)


def smape(truth: np.ndarray, forecasts: np.ndarray) -> float:
    return np.nan_to_num(
        200 * np.abs(truth - forecasts) / (np.abs(truth) + np.abs(forecasts))
    ).mean()


def compare(contest: str, name: str, horizon: int, season: int, count: int) -> None:
    make, make_peer, cases = CONTESTS[contest]
    series = spread(name, count)
    truth = np.array([one[-horizon:] for one in series])
    train = datasets.as_panel([one[:-horizon] for one in series])
    train = train.loc[0] if count == 1 else train
    through_sktime(make(season), train if count == 1 else train.loc[:0], horizon)
    seconds, forecasts = timed(through_sktime, make(season), train, horizon)
    some = np.arange(0, count, -(-count // MOST_FOR_SLOW_PEER) if cases is SMOOTH else 1)
    table = datasets.as_panel([series[number][:-horizon] for number in some]).reset_index()
    table.columns = ["unique_id", "ds", "y"]
    peer_seconds, theirs = timed(through_statsforecast, make_peer(season), table, horizon)
    peer_seconds *= count / len(some)
    accuracy = f"{smape(truth[some], theirs):.2f} | {smape(truth[some], forecasts[some]):.2f}"
    if cases is SPARSE:
        accuracy = f"{np.mean(~np.isclose(forecasts, theirs, rtol=1e-5)):.2%} differ"
    times = f"{peer_seconds:.3g} | {seconds:.3g} | {peer_seconds / seconds:.1f}x"
    print(f"| {contest} | {name} | {count:,} | {times} | {accuracy} |", flush=True)


warnings.simplefilter("ignore")
for contest in sys.argv[1:] or CONTESTS:
    for case in CONTESTS[contest][2]:
        compare(contest, *case)
