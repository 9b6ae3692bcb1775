"""Test accuracy (RMSE for regressors) on the standard splits, with default settings and seed 0."""

import argparse
import ast
import time

import numpy as np
from scipy.stats import zscore

import archives
import tsext.sktime

REFERENCES = {"TSForest": "TSF", "InceptionTime": "InceptionTime|InceptionT", "TS2Vec": "TS2Vec"}


def reproduce_dtw() -> None:
    print("| Set | Wrong, no band | Published | Band | Wrong | Published |")
    for name, row in archives.published_dtw().loc[archives.names("ucr")].iterrows():
        train, (X, y) = archives.load(name)
        if np.isnan(X).any() or np.isnan(train[0]).any() or len(y) != row["n_test"]:
            continue
        # The archive's figures are for z-normalised series, with the band rounded up.
        X_train, X = (np.nan_to_num(zscore(values, axis=2)) for values in (train[0], X))
        window = np.ceil(row["band"] * X.shape[2] / 100) / X.shape[2]
        models = [tsext.sktime.KNeighborsClassifier(window=band) for band in (None, window)]
        full, banded = ((model.fit(X_train, train[1]).predict(X) != y).sum() for model in models)
        expected = [round(row[column] * len(y)) for column in ("full", "banded")]
        print(
            f"| {name} | {full} | {expected[0]} | {row['band']:.0f}% | {banded} | {expected[1]} |"
        )


def score(model: str, sets: list[str], params: dict) -> None:
    reference = archives.published(REFERENCES.get(model, "none")) | (
        archives.published("5NN-DTW") if model == "KNeighbors" else {}
    )
    pairs = []
    for name in sets:
        train, (X, y) = archives.load(name)
        is_regression = name in archives.names("regression")
        estimator = getattr(tsext.sktime, model + ("Regressor" if is_regression else "Classifier"))(
            **params
        )
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=0)
        start = time.perf_counter()
        estimator.fit(*train)
        elapsed, predicted = time.perf_counter() - start, estimator.predict(X)
        result = (
            np.sqrt(np.mean((predicted - y) ** 2)) if is_regression else np.mean(predicted == y)
        )
        known = f"{reference[name]:.3f}" if name in reference else ""
        print(f"| {model} | {name} | {result:.3f} | {known} | {elapsed:.1f} s |", flush=True)
        pairs += [(result, reference[name])] if known and not is_regression else []
    if pairs:
        print(
            "| {} | mean of {} | {:.4f} | {:.4f} | |".format(model, len(pairs), *np.mean(pairs, 0))
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", help="such as TSForest; or DTW, to reproduce the UCR archive's errors"
    )
    parser.add_argument("sets", nargs="*", default=["ucr", "uea"], help="sets or archives")
    parser.add_argument("--params", type=ast.literal_eval, default={}, help="a dict of settings")
    options = parser.parse_args()
    if options.model == "DTW":
        reproduce_dtw()
    else:
        groups = [archives.names(one) if one.islower() else [one] for one in options.sets]
        score(options.model, [name for group in groups for name in group], options.params)
