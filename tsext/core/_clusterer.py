"""The clustering task."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from tsext.core._blas import one_blas_thread
from tsext.core._cases import Cases
from tsext.core._hooks import hook
from tsext.core._params import param
from tsext.core._record import FloatArray, IntArray
from tsext.core._supervised import CaseLearner


class Clusterer(CaseLearner):
    """Base of clusterers of whole series about centres: implement `_fit` and `_distances`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (cluster, time, channel)
        Set by `_fit`. A centre that is shorter than the others ends in NaN.
    labels_ : ndarray of shape (series,)
        The cluster of each training series.
    inertia_ : float
        The training series' summed distances to their centres.
    """

    n_clusters: int = param(8, "Number of clusters.", at_least=1)

    task: ClassVar[str] = "cluster"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Clusterer", "darts": "Clusterer"}
    exposed: ClassVar[tuple[str, ...]] = ("distances", "members")

    @one_blas_thread
    def fit(self, cases: Cases) -> Self:
        """Find the centres."""
        if len(cases) < self.n_clusters:
            raise ValueError(
                f"{self.name()} needs at least one series for each of its {self.n_clusters} "
                f"clusters, but got {len(cases)}. Lower n_clusters."
            )
        cases = self._prepare_training(cases)
        self._fit(cases)
        distances = self.distances(cases)
        self.labels_, self.inertia_ = distances.argmin(axis=1), float(distances.min(axis=1).sum())
        return self

    def predict(self, cases: Cases) -> IntArray:
        """The number of each case's nearest centre."""
        return np.asarray(self.distances(self.prepare(cases)).argmin(axis=1))

    def score(self, cases: Cases) -> float:
        """Minus the cases' summed distances to their centres, so that higher is better."""
        return -float(self.distances(self.prepare(cases)).min(axis=1).sum())

    @one_blas_thread
    def distances(self, cases: Cases) -> FloatArray:
        """The (series, cluster) distances to the centres."""
        distances = self._distances(self._preprocess(cases))
        if np.isnan(distances).any():
            raise FloatingPointError(
                f"{self.name()} gave a distance that is not a number. Check that the series are on "
                "the scale of the training data."
            )
        return distances

    def members(self, cases: Cases) -> list[list[FloatArray]]:
        """For each cluster, its series as (time, channel) arrays on the scale of its centre."""
        labels, cases = self.distances(cases).argmin(axis=1), self._preprocess(cases)
        groups = (np.flatnonzero(labels == cluster) for cluster in range(self.n_clusters))
        return [[cases[number].values.copy() for number in group.tolist()] for group in groups]

    @hook
    def _fit(self, cases: Cases) -> None:
        """Set `cluster_centers_` and any other fitted attributes, from cleaned cases."""
        raise NotImplementedError(f"{type(self).__name__} must implement _fit.")

    @hook
    def _preprocess(self, cases: Cases) -> Cases:
        """Cleaned cases in the form of the centres, such as resampled. `_fit` calls it itself."""
        return cases

    @hook
    def _distances(self, cases: Cases) -> FloatArray:
        """The (case, cluster) distances from preprocessed cases to the centres."""
        raise NotImplementedError(f"{type(self).__name__} must implement _distances.")
