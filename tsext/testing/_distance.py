"""Checks for distances."""

import pickle
from typing import Any

import numpy as np
import pandas as pd

from tsext.testing import _cases, _common
from tsext.testing._cases import CaseDriver, ragged
from tsext.testing._driver import expect, expect_close


class DistanceDriver(CaseDriver):
    """Measures from the series of `apply` to those of `fit`, after pickling."""

    def make(self, **overrides: Any) -> Any:
        return pickle.loads(pickle.dumps(super().make() if self.host == "sktime" else self.public))

    def fit(self, model: Any, frame: Any) -> Any:
        return model, self.native(frame)

    def apply(self, model: Any, frame: Any) -> pd.DataFrame:
        measure, references = model
        params = {} if self.host == "sktime" else self.params()
        return pd.DataFrame(measure(self.native(frame), references, **params))


DRIVER = DistanceDriver


def check_distance_axioms(driver: DistanceDriver) -> None:
    """Promise 3: zero to itself, positive to others, symmetric, and the same within one panel.

    Usual fix: treat both arguments of `_pairwise` alike, and return a distance, not a similarity.
    """
    series = ragged([20, 35, 20, 9, 35])
    matrix = driver.run(series).to_numpy()
    expect_close(matrix.diagonal(), 0, "A series is not at distance 0 from itself.", 1e-6)
    expect_close(matrix, matrix.T, "The distance is not symmetric.", 1e-9)
    expect((matrix[0, 1:] > 0).any(), "Different series are all at distance 0.")
    if driver.host == "sktime":
        expect_close(driver.make()(driver.native(series)), matrix, "One panel alone differs.", 1e-9)


def check_constant_series(driver: DistanceDriver) -> None:
    """Promise 6: constants, down to one step, are at a finite distance from everything.

    Usual fix: allow for a series of one step, and divide with `tsext.core.divide`, which allows for
    a zero deviation.
    """
    (wave,) = ragged([20])
    matrix = driver.run([0 * wave, 0 * wave + 7, wave.assign(east=7.0), wave[:1], wave[:2]])
    expect(np.isfinite(matrix).all(axis=None), "A distance is not finite.")
    expect_close(np.diag(matrix), 0, "A series is not at distance 0 from itself.", 1e-6)


def check_sktime_neighbours(sktime: DistanceDriver) -> None:
    """Promise 1: sktime's own nearest-neighbour classifier can use it.

    Usual fix: return from `_pairwise` a row for each case of its first argument, with smaller
    values for nearer cases.
    """
    from sktime.classification.distance_based import KNeighborsTimeSeriesClassifier

    series, labels = np.stack(ragged([20] * 4)).mT, np.array(["a", "b", "a", "b"])
    classifier = KNeighborsTimeSeriesClassifier(distance=sktime.make()).fit(series, labels)
    expect((classifier.predict(series + 0.01) == labels).all(), "The nearest series is missed.")


CHECKS = (
    _common.check_sktime_contract,
    _common.check_same_numbers,
    _common.check_tidy,
    _common.check_dtypes,
    _cases.check_unequal_lengths,
    _cases.check_gaps,
    _cases.check_panel_formats,
    check_distance_axioms,
    check_constant_series,
    check_sktime_neighbours,
)
