"""A regressor from a whole series to one number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, FloatArray, Regressor, param


class YourName(Regressor):
    """Ridge regression on each channel's mean, deviation and mean absolute change."""

    alpha: float = param(0.1, "The ridge penalty.", above=0, search=(0.01, 0.1, 1.0))

    test_params = ({}, {"alpha": 1.0})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        # Fitted attributes end in an underscore, and hold plain data: they are the saved model.
        features = self._features(cases)
        self.center_, self.level_ = features.mean(axis=0), float(targets.mean())
        features = features - self.center_
        gram = features.T @ features + self.alpha * np.eye(features.shape[1])
        self.coef_ = np.linalg.solve(gram, features.T @ (targets - self.level_))

    def _predict(self, cases: Cases) -> FloatArray:
        return np.asarray(self.level_ + (self._features(cases) - self.center_) @ self.coef_)

    def _features(self, cases: Cases) -> FloatArray:
        rows = []
        for record in self.standardized(cases):
            values = record.values
            changes = np.abs(np.diff(values, axis=0, prepend=values[:1]))
            rows.append(np.r_[values.mean(axis=0), values.std(axis=0), changes.mean(axis=0)])
        return np.stack(rows)
