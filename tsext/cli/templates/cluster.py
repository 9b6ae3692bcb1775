"""A clusterer of whole series."""

import numpy as np

from tsext.core import Cases, Clusterer, FloatArray, param


class YourName(Clusterer):
    """Take as each new centre the series that is farthest from the centres so far."""

    length: int = param(32, "Steps that each series is resampled to.", at_least=1, search=(16, 64))

    test_params = ({"n_clusters": 2}, {"n_clusters": 2, "length": 8})

    def _fit(self, cases: Cases) -> None:
        cases = self._preprocess(cases)
        series = cases.resampled(self.length)
        # Fitted attributes end in an underscore. The centres are (cluster, time, channel).
        self.cluster_centers_ = series[[0]]
        while len(self.cluster_centers_) < self.n_clusters:
            farthest = self._distances(cases).min(axis=1).argmax()
            self.cluster_centers_ = np.concatenate([self.cluster_centers_, series[[farthest]]])

    def _preprocess(self, cases: Cases) -> Cases:
        return Cases.of(cases.resampled(self.length))

    def _distances(self, cases: Cases) -> FloatArray:
        from scipy.spatial.distance import cdist

        centers = self.cluster_centers_.reshape(len(self.cluster_centers_), -1)
        return np.asarray(cdist(cases.values.reshape(len(cases), -1), centers))
