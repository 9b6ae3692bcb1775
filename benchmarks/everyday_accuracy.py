"""MASE on ten everyday tables, as a share of the seasonal naive forecast's.

    python benchmarks/everyday_accuracy.py Linear,NBEATS --seconds 2

Each model is fitted once, before a table's first window, and is then only given the new values.
Tables with covariates are also scored without them. `--seconds` is a network's `time_budget`.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tsext import datasets, sktime

FOLDER = Path(os.environ["TSEXT_DATA"], "everyday")
TASKS = pd.read_csv(FOLDER / "tasks.tsv", sep="\t", index_col="task")


def relative_mase(model, y: pd.DataFrame, X: pd.DataFrame | None, task: str, refit: int) -> float:
    """With `refit`, only every so many windows are scored, each after a fit of its own."""
    horizon, season, n_windows = TASKS.loc[task, ["horizon", "season", "windows"]]
    left, errors = y.groupby(level="id").cumcount(ascending=False), []
    past = y[left >= horizon * n_windows].groupby(level="id")
    scales = past.diff(season).abs().groupby(level="id").mean().to_numpy()

    def known(rows: pd.Series) -> pd.DataFrame | None:
        return None if X is None else X[rows]

    for start in range(horizon * n_windows, 0, -horizon * max(refit, 1)):
        if refit or not errors:
            model.fit(y[left >= start], known(left >= start), np.arange(1, horizon + 1))
        else:
            new = left.between(start, start + horizon - 1)
            model.update(y[new], known(new), update_params=False)
        ahead = left.between(start - horizon, start - 1)
        forecast = model.predict(X=known(ahead)).sort_index().to_numpy().reshape(-1, horizon)
        last = y[left.between(start, start + season - 1)].to_numpy().reshape(-1, season)
        both = np.stack([forecast, last[:, np.arange(horizon) % season]])
        errors.append(np.abs(both - y[ahead].to_numpy().reshape(-1, horizon)) / scales)
    ours, naive = np.nanmean(np.stack(errors)[:, :, scales[:, 0] > 0], axis=(0, 2, 3))
    return float(ours / naive)


def main() -> None:
    """Print a row for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--series", type=int, help="About this many series of each table.")
    parser.add_argument("--refit", type=int, default=0, help="Refit and score every nth window.")
    options = parser.parse_args()
    # A budget then buys as many steps on a busy machine as on an idle one.
    time.perf_counter = time.process_time
    tables = {task: datasets.load(str(FOLDER / f"{task}.csv.gz")) for task in TASKS.index}
    print("model", *tables, "geometric mean", "bikes without X", "prices without X", sep="\t")
    for name in options.models.split(","):
        kind, scores, without = getattr(sktime, f"{name}Forecaster"), [], []
        wanted = {"time_budget": options.seconds, "random_state": 0, "n_jobs": 1}
        model = kind(**{key: wanted[key] for key in wanted.keys() & kind.get_param_names()})
        for task, table in tables.items():
            ids = table.static.index[:: max(1, len(table.static) // (options.series or 10**9))]
            y, X = table.y.loc[ids], table.X.loc[ids] if table.X.size else None
            scores.append(relative_mase(model.clone(), y, X, task, options.refit))
            if X is not None:
                without.append(relative_mase(model.clone(), y, None, task, options.refit))
        row = [*scores, np.exp(np.log(scores).mean()), *without]
        print(name, *(f"{score:.2f}" for score in row), sep="\t", flush=True)


if __name__ == "__main__":
    main()
