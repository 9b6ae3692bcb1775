"""Boosting through sktime beside Darts' LightGBMModel: CPU time on one thread, and MASE.

Darts gets the same window as lags, if its shortest series allows, the same covariates and static
features, the calendar, and series scaled by its Scaler. Both fit once and forecast the last
windows of each table.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from darts.dataprocessing.transformers import Scaler
from darts.models import LightGBMModel

from tsext import datasets
from tsext.sktime import BoostingForecaster

# By table: the horizon, the season, the windows, and the calendar's features in Darts.
CASES = {
    "tourism_quarterly": (8, 4, 1, ["quarter"]),
    "hospital": (12, 12, 1, ["month"]),
    "trips": (8, 4, 1, ["quarter"]),
    "car_parts": (12, 1, 1, ["month"]),
    "transit": (14, 7, 12, ["dayofweek"]),
    "prices": (24, 24, 14, ["hour", "dayofweek"]),
}


def through_sktime(data, horizon: int, n_windows: int) -> tuple[np.ndarray, int]:
    """(series, step) forecasts of all windows, and the window's length."""
    X = data.X.join(data.static)
    window = n_windows - 1 - data.y.groupby(level="id").cumcount(ascending=False) // horizon

    def rows(frame: pd.DataFrame, is_kept: pd.Series) -> pd.DataFrame | None:
        return frame[is_kept] if frame.size else None

    static = list(data.static) or None
    forecaster = BoostingForecaster(static_covariates=static, random_state=0, n_jobs=1)
    forecaster.fit(data.y[window < 0], rows(X, window < 0), range(1, horizon + 1))
    forecasts = []
    for number in range(n_windows):
        known = rows(X, window == number)
        forecasts.append(forecaster.predict(X=known).to_numpy().reshape(-1, horizon))
        if number + 1 < n_windows:
            forecaster.update(data.y[window == number], known, update_params=False)
    return np.hstack(forecasts), forecaster.input_length_


def through_darts(data, horizon: int, n_windows: int, lags: int, calendar: list) -> np.ndarray:
    held = horizon * n_windows
    scaler = Scaler().fit([one[:-held] for one in data.y])
    series = scaler.transform(data.y)
    model = LightGBMModel(
        lags=min(lags, min(map(len, series)) - held - horizon),
        lags_future_covariates=[0] if not data.X else (0, horizon),
        output_chunk_length=horizon,
        add_encoders={"datetime_attribute": {"future": calendar}},
        random_state=0,
        n_jobs=1,
        verbose=-1,
    )
    model.fit([one[:-held] for one in series], future_covariates=data.X)
    forecasts = []
    for cut in range(held, 0, -horizon):
        found = model.predict(horizon, [one[:-cut] for one in series], future_covariates=data.X)
        forecasts.append([one.values()[:, 0] for one in scaler.inverse_transform(found)])
    return np.hstack(forecasts)


def compare(name: str) -> None:
    horizon, season, n_windows, calendar = CASES[name]
    data = datasets.load(Path(os.environ["TSEXT_DATA"], "everyday", f"{name}.csv.gz"))
    for_darts, held = data.to_darts(), horizon * n_windows
    series = [one.values()[:, 0] for one in for_darts.y]
    scales = np.array([np.abs(one[season:-held] - one[: -held - season]).mean() for one in series])
    truth = np.array([one[-held:] for one in series])
    start = time.process_time()
    ours, lags = through_sktime(data, horizon, n_windows)
    middle = time.process_time()
    theirs = through_darts(for_darts, horizon, n_windows, lags, calendar)
    seconds, peer_seconds = middle - start, time.process_time() - middle
    errors = [
        (np.abs(one - truth).mean(axis=1) / scales)[scales > 0].mean() for one in (theirs, ours)
    ]
    times = f"{peer_seconds:.2f} | {seconds:.2f} | {peer_seconds / seconds:.1f}x"
    print(f"| {name} | {len(series):,} | {times} | {errors[0]:.3f} | {errors[1]:.3f} |", flush=True)


warnings.simplefilter("ignore")
BoostingForecaster(n_estimators=1).fit(pd.Series(np.arange(50.0) % 7)).predict([1])
for name in sys.argv[1:] or CASES:
    compare(name)
