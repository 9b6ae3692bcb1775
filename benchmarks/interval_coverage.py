"""The share of values inside each forecaster's 80% interval, on a folder of long tables.

The folder has a file TASK.csv.gz for each row of its tasks.tsv, which gives the horizon and the
number of windows. A model is fitted before the first window, and updated before each later one.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tsext.sktime
from tsext import datasets


def coverage(model, data, horizon, windows, n_series, validation):
    """The mean over the series and steps of the last windows, or of as many before those."""
    held_out = windows * horizon * (1 + validation)
    lengths = data.y.groupby(level="id").size()
    ids = lengths.index[lengths > held_out]
    ids = ids[np.unique(np.linspace(0, len(ids) - 1, n_series).astype(int))]
    y = data.y.loc[ids]
    uses_covariates = data.X.size and model.get_tag("capability:exogenous")
    X = data.X.loc[ids].groupby(level="id").ffill() if uses_covariates else None
    steps_left = y.groupby(level="id").cumcount(ascending=False)

    def rows(is_chosen):
        return y[is_chosen], None if X is None else X[is_chosen]

    model.fit(*rows(steps_left >= held_out), fh=np.arange(1, horizon + 1))
    covered = []
    for start in range(held_out, held_out - windows * horizon, -horizon):
        actual, known = rows(steps_left.between(start - horizon, start - 1))
        low, high = model.predict_interval(X=known, coverage=0.8).loc[actual.index].to_numpy().T
        values = actual.to_numpy()[:, 0]
        covered.append(((low <= values) & (values <= high))[~np.isnan(values)])
        model.update(actual, known, update_params=False)
    return np.concatenate(covered).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--series", type=int, default=100, help="the most series of a task")
    parser.add_argument("--steps", type=int, default=150, help="a network's training steps")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    tasks = pd.read_csv(options.folder / "tasks.tsv", sep="\t", index_col="task")
    tables = {task: datasets.load(options.folder / f"{task}.csv.gz") for task in tasks.index}
    print("model", "median", *tasks.index, "seconds", sep="\t")
    for name in options.models:
        start, shares = time.process_time(), []
        for task, row in tasks.iterrows():
            model, data = getattr(tsext.sktime, f"{name}Forecaster")(random_state=0), tables[task]
            if "max_steps" in model.get_params():
                model.set_params(max_steps=options.steps)
            sizes = row["horizon"], row["windows"], options.series
            try:
                shares.append(100 * coverage(model, data, *sizes, options.validation))
            except ValueError as error:
                print(f"{name} refuses {task}: {error}")
                shares.append(np.nan)
        cells = [np.nanmedian(shares), *shares, time.process_time() - start]
        print(name, *(f"{cell:.1f}" for cell in cells), sep="\t", flush=True)


if __name__ == "__main__":
    main()
