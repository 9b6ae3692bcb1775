"""1-NN DTW's errors beside those of the UCR archive, with no band and at its learnt band."""

import numpy as np
import pandas as pd
from scipy.stats import zscore

import tsext.sktime
from tsext import datasets


def published() -> pd.DataFrame:
    table = pd.read_csv(datasets.fetch("reference/ucr/DataSummary.csv"), index_col="Name")
    table.columns = table.columns.str.strip()
    learnt = table["DTW (learned_w)"].str.extract(r"(?P<banded>[0-9.]+) *\((?P<band>[0-9]+)\)")
    return learnt.astype(float).assign(full=table["DTW (w=100)"], n_test=table["Test"])


if __name__ == "__main__":
    print("| Set | Wrong, no band | Published | Band | Wrong | Published |")
    table = published()
    for name in datasets.names("UCR"):
        data, row = datasets.load(name).to_numpy(), table.loc[name.removeprefix("UCR/")]
        parts, y = (data.X_train, data.X_test), data.y_test.to_numpy()
        if len(y) != row["n_test"] or any(isinstance(X, list) or np.isnan(X).any() for X in parts):
            continue
        # The archive's figures are for z-normalised series, with the band rounded up.
        X_train, X = (np.nan_to_num(zscore(values, axis=2)) for values in parts)
        window = np.ceil(row["band"] * X.shape[2] / 100) / X.shape[2]
        models = [tsext.sktime.KNeighborsClassifier(window=band) for band in (None, window)]
        full, banded = ((one.fit(X_train, data.y_train).predict(X) != y).sum() for one in models)
        expected = [round(row[column] * len(y)) for column in ("full", "banded")]
        print(
            f"| {name} | {full} | {expected[0]} | {row['band']:.0f}% | {banded} | {expected[1]} |"
        )
