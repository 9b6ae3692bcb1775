"""The architecture that NAS finds, beside the first of the random ones with which its search began.

Each is trained with the same settings and seed, and scored once on the test split: by accuracy, or
for a forecasting set by the mean over its series of the MAE relative to the series' mean change.
"""

import argparse
import time

import numpy as np
import pandas as pd

from tsext import datasets
from tsext.sktime import NASClassifier, NASForecaster

RANDOM_TRIALS = 7


def fit_and_score(data: datasets.DataSet, architecture: str | None) -> tuple[object, float]:
    settings = {"architecture": architecture, "random_state": 0}
    if isinstance(data, datasets.CaseSet):
        model = NASClassifier(**settings).fit(data.X_train, data.y_train.to_numpy())
        return model, np.mean(model.predict(data.X_test) == data.y_test.to_numpy())
    model = NASForecaster(**settings).fit(data.train, fh=range(1, data.horizon + 1))
    errors: pd.DataFrame = (model.predict() - data.test).abs().groupby(level=0).mean()
    changes = data.train.groupby(level=0).diff().abs().groupby(level=0).mean()
    return model, (errors / changes).mean(axis=None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="such as UCR/SyntheticControl or Monash/hospital")
    print("| Set | Found | Median of the random ones | Their range | Search and fit (CPU s) |")
    for name in parser.parse_args().sets:
        data, start = datasets.load(name), time.process_time()
        searched, found = fit_and_score(data, None)
        seconds = time.process_time() - start
        others = [
            fit_and_score(data, row["architecture"])[1]
            for row in searched.leaderboard_
            if row["trial"] < RANDOM_TRIALS
        ]
        low, middle, high = np.quantile(others, [0, 0.5, 1])
        cells = f"{found:.3f} | {middle:.3f} | {low:.3f} to {high:.3f} | {seconds:.0f}"
        print(f"| {name} | {cells} |", flush=True)
