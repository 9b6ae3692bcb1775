"""A classifier of whole series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, Classifier, FloatArray, param


class YourName(Classifier):
    """Choose the class whose mean series is nearest."""

    length: int = param(32, "Steps that each series is resampled to.", at_least=1, search=(16, 64))

    test_params = ({}, {"length": 8})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        # The targets are class numbers from 0. Fitted attributes end in an underscore.
        shapes = self._shapes(cases)
        self.centroids_ = np.stack([shapes[targets == k].mean(0) for k in range(self.n_classes_)])

    def _predict(self, cases: Cases) -> FloatArray:
        from scipy.spatial.distance import cdist
        from scipy.special import softmax

        return np.asarray(softmax(-cdist(self._shapes(cases), self.centroids_), axis=1))

    def _shapes(self, cases: Cases) -> FloatArray:
        return self.standardized(cases).resampled(self.length).reshape(len(cases), -1)
