"""A distance between series."""

import numpy as np

from tsext.core import Cases, Distance, FloatArray, param


class YourName(Distance):
    """The root mean squared difference, after stretching both series to one length."""

    length: int = param(64, "Steps that each series is resampled to.", at_least=1)

    test_params = ({}, {"length": 16})

    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        from scipy.spatial.distance import cdist

        rows = [cases.resampled(self.length).reshape(len(cases), -1) for cases in (first, second)]
        return np.asarray(cdist(*rows) / np.sqrt(rows[0].shape[1]))
