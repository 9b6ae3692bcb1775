"""k-means with barycentres under DTW or soft-DTW."""

import importlib.util
from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np

import tsext
from tsext.core import Cases, Distance, FloatArray, IntArray, numba_pool, param, quietly
from tsext_builtin.clustering.base import RestartedClusterer, Solution
from tsext_builtin.elastic_distances import DTW
from tsext_builtin.soft_distances import SoftDTW

# Steps of L-BFGS towards a soft barycentre, between two assignments.
_SOFT_STEPS = 5


class KMeansClusterer(RestartedClusterer):
    """k-means under DTW, whose centres are averages of aligned series.

    Attributes
    ----------
    length_ : int
        The usual length of the training series.
    scale_ : float
        Their deviation.

    References
    ----------
    Petitjean, Ketterlin and Gançarski, Pattern Recognition 44, 2011. Cuturi and Blondel, Soft-DTW,
    ICML 2017.
    """

    n_init: int = 3
    metric: Literal["dtw", "softdtw", "euclidean"] = param(
        "dtw",
        "The distance, and with it the average. 'softdtw' gives smooth centres, and needs tslearn. "
        "'euclidean' resamples all series to one length.",
        search=("dtw", "euclidean"),
    )
    window: float | None = param(
        None,
        "For 'dtw', how far an alignment may stray from the diagonal, as a share of the length. "
        "None sets no limit.",
        at_least=0,
        at_most=1,
        search=(0.05, 0.1, 0.2, None),
    )
    gamma: float = param(
        1.0, "For 'softdtw', the smoothing, in units of the training data's variance.", above=0
    )
    tol: float = param(
        5e-3, "Stop when a pass lowers the inertia by less than this share.", at_least=0
    )
    n_jobs: int = param(-1, "Threads; -1 uses all cores. The result is the same for any number.")

    requires: ClassVar[Mapping[str, str]] = DTW.requires
    test_params = (
        {"n_clusters": 2, "metric": "euclidean"},
        {"n_clusters": 2, "n_init": 2, "max_iter": 3},
    )

    def _fit(self, cases: Cases) -> None:
        if self.metric == "softdtw" and not importlib.util.find_spec("tslearn"):
            raise tsext.PluginError(
                "KMeans needs tslearn for metric='softdtw'. Run: python -m pip install tslearn"
            )
        self.length_ = int(np.median(cases.lengths))
        self.scale_ = float(np.sqrt(np.mean(self.moments_[1] ** 2))) or 1.0
        cases = self._preprocess(cases)

        def starts(seeds: IntArray) -> FloatArray:
            return cases.take(seeds).resampled(self.length_)

        self.cluster_centers_ = self.best_solution(
            len(cases),
            lambda seeds: self._distance.pairwise(Cases.of(starts(seeds)), cases),
            lambda seeds: self._lloyd(cases, starts(seeds)),
        ).centers

    def _preprocess(self, cases: Cases) -> Cases:
        return Cases.of(cases.resampled(self.length_)) if self.metric == "euclidean" else cases

    def _distances(self, cases: Cases) -> FloatArray:
        return self._distance.pairwise(Cases.of(self.cluster_centers_), cases).T

    @property
    def _distance(self) -> Distance:
        if self.metric == "softdtw":
            return SoftDTW(gamma=self.gamma * self.scale_**2, n_jobs=self.n_jobs)
        return DTW(window=self.window if self.metric == "dtw" else 0, n_jobs=self.n_jobs)

    def _lloyd(self, cases: Cases, centers: FloatArray) -> Solution:
        """Assign and average in turn. One step of averaging is enough to lower the inertia."""
        distances = self._distance.pairwise(Cases.of(centers), cases)
        solution = Solution(centers, np.inf)
        for _ in range(self.max_iter):
            labels = _without_empty_clusters(distances)
            groups = (cases.take(np.flatnonzero(labels == k)) for k in range(self.n_clusters))
            centers = np.array([*map(self._average, groups, centers)])
            distances = self._distance.pairwise(Cases.of(centers), cases)
            before, inertia = solution.inertia, float(distances.min(axis=0).sum())
            if inertia < before:
                solution = Solution(centers, inertia)
            if inertia >= before * (1 - self.tol):
                break
        return solution

    def _average(self, members: Cases, center: FloatArray) -> FloatArray:
        if isinstance(distance := self._distance, DTW):
            return distance.average(members, center)
        with quietly():
            from tslearn.barycenters import softdtw_barycenter

        # tslearn's optimiser has absolute tolerances, so it gets standard units.
        mean = self.moments_[0]
        series = [(record.values - mean) / self.scale_ for record in members]
        start = (center - mean) / self.scale_
        with numba_pool():
            found = softdtw_barycenter(series, self.gamma, max_iter=_SOFT_STEPS, init=start)
        return np.asarray(found * self.scale_ + mean)


def _without_empty_clusters(distances: FloatArray) -> IntArray:
    """Each case's nearest row; an empty cluster takes the worst fitted case that can be spared."""
    labels, nearest = distances.argmin(axis=0), distances.min(axis=0)
    for empty in np.setdiff1d(np.arange(len(distances)), labels):
        labels[np.where(np.bincount(labels)[labels] > 1, nearest, -np.inf).argmax()] = empty
    return np.asarray(labels)
