"""The architecture that NAS finds, beside the random ones with which its search began.

Each is trained with the same settings and seed, and scored once on the test split.
"""

import argparse
import time

import numpy as np

from tsext import bench, datasets
from tsext.sktime import NASClassifier

RANDOM_TRIALS = 6

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="such as UCR/SyntheticControl")
    print("| Set | Found | Median of the random ones | Their range | Search and fit (s) |")
    for name in parser.parse_args().sets:
        data, start = datasets.load(name), time.perf_counter()
        searched = NASClassifier(random_state=0).fit(data.X_train, data.y_train.to_numpy())
        seconds = time.perf_counter() - start
        found = np.mean(searched.predict(data.X_test) == data.y_test.to_numpy())
        others = [
            bench.cases(NASClassifier(architecture=row["architecture"], random_state=0), data)
            for row in searched.leaderboard_
            if row["trial"] < RANDOM_TRIALS
        ]
        low, middle, high = np.quantile([one["accuracy"] for one in others], [0, 0.5, 1])
        cells = f"{found:.3f} | {middle:.3f} | {low:.3f} to {high:.3f} | {seconds:.0f}"
        print(f"| {name} | {cells} |", flush=True)
