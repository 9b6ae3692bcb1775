"""The quick classifiers beside their peers, on the complete UCR sets of one length.

Run it in an environment that also has aeon and pyts. Each line gives a model's mean accuracy on the
standard splits, and its CPU seconds to fit and predict, in all and by set, after a first call.
"""

import argparse
import dataclasses
import time
import warnings
from collections.abc import Iterator
from pydoc import locate

import numpy as np
import pandas as pd

from tsext import datasets

MINI, TREES = {"method": "minirocket"}, {"n_estimators": 200}
PARTS = {
    "rocket": [
        ("tsext.sktime.RocketClassifier", {}),
        ("tsext.darts.RocketClassifier", {}),
        ("aeon.classification.convolution_based.MultiRocketHydraClassifier", {}),
    ],
    "minirocket": [
        ("tsext.sktime.RocketClassifier", MINI),
        ("tsext.darts.RocketClassifier", MINI),
        ("aeon.classification.convolution_based.MiniRocketClassifier", {}),
        ("sktime.classification.kernel_based.RocketClassifier", {"rocket_transform": "minirocket"}),
    ],
    "forest": [
        ("tsext.sktime.TSForestClassifier", TREES),
        ("tsext.darts.TSForestClassifier", TREES),
        ("pyts.classification.TimeSeriesForest", TREES),
        ("sktime.classification.interval_based.TimeSeriesForestClassifier", TREES),
    ],
    "quant": [
        ("tsext.sktime.QUANTClassifier", {}),
        ("tsext.darts.QUANTClassifier", {}),
        ("aeon.classification.interval_based.QUANTClassifier", {}),
    ],
}


def published_sets() -> Iterator[datasets.CaseSet]:
    """The UCR sets at hand for which HIVE-COTE 2 has a published figure."""
    path = datasets.fetch("reference/tsml/classification/Univariate/HC2_accuracy.csv")
    published = pd.read_csv(path, index_col=0).index
    names = (name for name in datasets.names("UCR") if name.removeprefix("UCR/") in published)
    return map(datasets.load, names)


def native(path: str, data: datasets.CaseSet) -> datasets.CaseSet:
    data = data.to_darts() if "darts" in path else data.to_numpy()
    if "pyts" in path:
        return dataclasses.replace(data, X_train=data.X_train[:, 0], X_test=data.X_test[:, 0])
    return data


def accuracy(model: object, data: datasets.CaseSet) -> float:
    model.fit(data.X_train, np.asarray(data.y_train))
    return float(np.mean(model.predict(data.X_test) == np.asarray(data.y_test)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    warnings.simplefilter("ignore")
    sets = list(published_sets())
    for path, params in (model for part in parser.parse_args().parts for model in PARTS[part]):
        forms = [native(path, one) for one in sets]
        model = locate(path)(random_state=0, **params)
        accuracy(model, min(forms, key=lambda one: len(one.y_test)))
        scores, times = [], [time.process_time()]
        for data in forms:
            scores.append(accuracy(model, data))
            times.append(time.process_time())
        cells = f"{np.mean(scores):.4f} | {np.ptp(times):.2f} | {np.diff(times).round(2).tolist()}"
        print(f"| {path} {params or ''} | {cells} |", flush=True)
