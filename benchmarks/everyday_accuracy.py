"""MASE and the coverage of the 80% interval, on ten everyday tables.

    python benchmarks/everyday_accuracy.py Linear,NBEATS --steps 200

The MASE is a share of the seasonal naive forecast's. Each model is fitted once, before a table's
first window, and is then only given the new values. A model that reads a table's covariates is
also scored without them.
"""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tsext import datasets, sktime

FOLDER = Path(os.environ["TSEXT_DATA"], "everyday")
TASKS = pd.read_csv(FOLDER / "tasks.tsv", sep="\t", index_col="task")


class Score(NamedTuple):
    """A model's relative MASE and its coverage in percent; NaN for a table that it refuses."""

    mase: float = np.nan
    coverage: float = np.nan


def load(task: str, n_series: int | None, skipped: int) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Evenly spaced series of a table, without the last `skipped` sets of scored windows."""
    table = datasets.load(FOLDER / f"{task}.csv.gz")
    ids = table.static.index
    ids = ids[np.unique(np.linspace(0, len(ids) - 1, n_series or len(ids)).astype(int))]
    y = table.y.loc[ids]
    left = y.groupby(level="id").cumcount(ascending=False)
    is_kept = left >= skipped * TASKS.horizon[task] * TASKS.windows[task]
    return y[is_kept], table.X.loc[ids][is_kept] if table.X.size else None


def score(model, y: pd.DataFrame, X: pd.DataFrame | None, task: str, refit: int = 0) -> Score:
    """With `refit`, only every so many windows are scored, each after a fit of its own."""
    horizon, season, n_windows = TASKS.loc[task, ["horizon", "season", "windows"]]
    left, errors, covered = y.groupby(level="id").cumcount(ascending=False), [], []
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
        actual = y[ahead].to_numpy().reshape(-1, horizon)
        forecast = model.predict(X=known(ahead)).sort_index().to_numpy().reshape(-1, horizon)
        last = y[left.between(start, start + season - 1)].to_numpy().reshape(-1, season)
        both = np.stack([forecast, last[:, np.arange(horizon) % season]])
        errors.append(np.abs(both - actual)[:, scales[:, 0] > 0] / scales[scales[:, 0] > 0])
        interval = model.predict_interval(X=known(ahead), coverage=0.8).sort_index()
        low, high = interval.to_numpy().T.reshape(2, -1, horizon)
        covered.append(((low <= actual) & (actual <= high))[~np.isnan(actual)])
    ours, naive = np.nanmean(errors, axis=(0, 2, 3))
    return Score(ours / naive, 100 * np.concatenate(covered).mean())


def report(name: str, model, tables: dict, refit: int) -> None:
    """Print a row of MASE and one of coverage."""
    start, scores, cells = time.process_time(), [], []
    for task, (y, X) in tables.items():
        X = X if model.get_tag("capability:exogenous") else None
        try:
            scores.append(score(model.clone(), y, X, task, refit))
        except ValueError as error:
            print(f"{name} refuses {task}: {error}")
            scores.append(Score())
        cells.append(f"{scores[-1].mase:.3f}")
        if X is not None:
            cells[-1] += f" ({score(model.clone(), y, None, task, refit).mase:.3f})"
    mases, coverages = np.transpose(scores)
    print(name, "MASE", *cells, f"{np.exp(np.nanmean(np.log(mases))):.3f}", sep="\t")
    shares = (f"{share:.1f}" for share in (*coverages, np.nanmedian(coverages)))
    print(name, "coverage", *shares, f"{time.process_time() - start:.0f} s", sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models")
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--seconds", type=float, help="a model's time_budget, in CPU time")
    parser.add_argument("--steps", type=int, help="a network's max_steps")
    parser.add_argument("--series", type=int, help="the most series of each table")
    parser.add_argument("--refit", type=int, default=0, help="refit and score every nth window")
    parser.add_argument("--validation", action="store_true", help="score the earlier windows")
    options = parser.parse_args()
    # A budget then buys as many steps on a busy machine as on an idle one.
    time.perf_counter = time.process_time
    tasks = options.tasks or TASKS.index
    tables = {task: load(task, options.series, options.validation) for task in tasks}
    wanted = {"time_budget": options.seconds, "max_steps": options.steps, "n_jobs": 1}
    print("model", "score", *tables, "geometric mean or median", sep="\t")
    for name in options.models.split(","):
        kind = getattr(sktime, f"{name}Forecaster")
        given = {key: wanted[key] for key in kind.get_param_names() if wanted.get(key)}
        report(name, kind(random_state=0, **given), tables, options.refit)


if __name__ == "__main__":
    main()
