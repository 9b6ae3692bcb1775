"""Auto on the ten everyday tasks, as a share of the errors of Chronos-2 in `peers.tsv`.

Auto is fitted once, before a task's first window, and is given the later values by `update`.
`tsext bench` would fit it before each of the 53 windows.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tsext.sktime import AutoForecaster

FOLDER = Path(os.environ["TSEXT_DATA"], "everyday")
LEVELS = np.arange(1, 10) / 10


def score(task: pd.Series, budget: float, validation: bool) -> tuple[dict, AutoForecaster]:
    table = pd.read_csv(FOLDER / f"{task.name}.csv.gz", parse_dates=["time"])
    table = table.set_index(["id", "time"]).sort_index()
    left, held = table.groupby(level="id").cumcount(ascending=False), task.windows * task.horizon
    left -= held * validation

    def rows(most: float, least: int) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        part = table[(left >= least) & (left < most)]
        return part[["y"]], part.drop(columns="y") if table.shape[1] > 1 else None

    y, X = rows(np.inf, held)
    scales = y.y.groupby(level="id").diff(task.season).abs().groupby(level="id").mean()
    static = task.static.split(",") if task.static else None
    auto = AutoForecaster(time_budget=budget, static_covariates=static, random_state=0)
    start = time.perf_counter()
    auto.fit(y, X, range(1, task.horizon + 1))
    seconds, errors = time.perf_counter() - start, []
    for stop in range(held, 0, -task.horizon):
        y, X = rows(stop, stop - task.horizon)
        quantiles = auto.predict_quantiles(X=X, alpha=LEVELS.tolist()).loc[y.index]
        errors.append(
            (y.to_numpy() - quantiles).div(scales[scales > 0], axis=0, level="id").dropna()
        )
        auto.update(y, X, update_params=False)
    scaled = np.concatenate(errors)
    return {
        "MASE": np.abs(scaled[:, 4]).mean(),
        "SQL": 2 * (scaled * (LEVELS - (scaled < 0))).mean(),
        "coverage": ((scaled[:, 0] >= 0) & (scaled[:, -1] <= 0)).mean(),
        "seconds": seconds,
    }, auto


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("budget", type=float)
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--validation", action="store_true", help="score the earlier windows")
    parser.add_argument("--cpu-time", action="store_true", help="count the budget in CPU seconds")
    options = parser.parse_args()
    if options.cpu_time:
        time.perf_counter = time.process_time
    tasks = pd.read_csv(FOLDER / "tasks.tsv", sep="\t", keep_default_na=False, index_col="task")
    peers = pd.read_csv(FOLDER / "peers.tsv", sep="\t", index_col=["model", "task"])
    shares = []
    for name in options.tasks or tasks.index:
        scores, auto = score(tasks.loc[name], options.budget, options.validation)
        if not options.validation:
            peer = peers.loc["Chronos-2", name]
            shares.append({f"{one} share": scores[one] / peer[one] for one in ("MASE", "SQL")})
            scores |= shares[-1]
        weights = pd.DataFrame(auto.leaderboard_).groupby("model").weight.sum()
        members = weights[weights > 0].sort_values(ascending=False).round(2).to_dict()
        print(name, *(f"{key} {value:.4g}" for key, value in scores.items()), members, flush=True)
    if shares:
        print(np.exp(np.log(pd.DataFrame(shares)).mean()).round(3).to_string())


if __name__ == "__main__":
    main()
