"""Chronos through sktime beside chronos-forecasting's defaults: CPU time and quantile loss.

Both forecast the last window of some series of each table. Loading the model is not timed.
Run it on one thread.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from chronos import BaseChronosPipeline

from tsext import datasets
from tsext.sktime import ChronosForecaster

LEVELS = [step / 10 for step in range(1, 10)]
# The table, its horizon and season, and the series to take.
CASES = [
    ("hospital", 12, 12, 200),
    ("tourism_monthly", 24, 12, 60),
    ("m4_hourly", 48, 24, 30),
    ("prices", 24, 24, 4),
]


def compare(model: str, name: str, horizon: int, season: int, count: int) -> None:
    data = datasets.load(Path(os.environ["TSEXT_DATA"], "everyday", f"{name}.csv.gz"))
    ids = data.y.index.unique("id")
    table = data.y.set_axis(["target"], axis=1).join(data.X[[]] if "bolt" in model else data.X)
    table = table.loc[ids[:: len(ids) // count][:count]].sort_index()
    is_past = table.groupby(level="id").cumcount(ascending=False) >= horizon
    past, X = table[is_past], table.drop(columns="target")
    scales = past.target.groupby(level="id").diff(season).abs().groupby(level="id").mean()

    def ours(precision: str) -> np.ndarray:
        known, ahead = (X[is_past], X[~is_past]) if X.size else (None, None)
        forecaster = ChronosForecaster(model_path=model, precision=precision)
        forecaster.fit(past[["target"]], known, range(1, horizon + 1))
        return forecaster.predict_quantiles(X=ahead, alpha=LEVELS).to_numpy()

    def theirs(_: str) -> np.ndarray:
        options = {"id_column": "id", "timestamp_column": "time", "prediction_length": horizon}
        options |= {"future_df": X[~is_past].reset_index()} if X.size else {}
        return pipeline.predict_df(past.reset_index(), **options)[[*map(str, LEVELS)]].to_numpy()

    cells = []
    for forecast, precision in ((theirs, "auto"), (ours, "auto"), (ours, "float32")):
        ChronosForecaster(model_path=model, precision=precision).fit(np.arange(9.0)).predict([1])
        times = []
        # Bolt's runs are short enough for a library's first call to show.
        for _ in range(5 if "bolt" in model else 1):
            start = time.process_time()
            errors = table.target[~is_past].to_numpy()[:, None] - forecast(precision)
            times.append(time.process_time() - start)
        loss = 2 * (errors * (LEVELS - (errors < 0))).mean(axis=1) / scales.repeat(horizon)
        cells.append(f"{min(times):.3g} s, {loss.mean():.4f}")
    print(f"| {model} | {name} | {count} | {' | '.join(cells)} |", flush=True)


for model in sys.argv[1:] or ("amazon/chronos-2", "amazon/chronos-bolt-tiny"):
    pipeline = BaseChronosPipeline.from_pretrained(model)
    for case in CASES:
        compare(model, *case)
