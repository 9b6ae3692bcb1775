"""k-medoids under any registered distance."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tsext.core import Cases, FloatArray, IntArray, draw_seed, param
from tsext_builtin.clustering.base import RestartedClusterer, Solution
from tsext_builtin.kneighbors import named_distance


class KMedoidsClusterer(RestartedClusterer):
    """Clusters about the most central training series, by DTW or any other registered distance.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (cluster,)
        The position of each centre among the training series.
    cluster_centers_ : ndarray of shape (cluster, time, channel)
        Those series. One that is shorter than the others ends in NaN.
    labels_ : ndarray of shape (series,)
        The cluster of each training series.
    inertia_ : float
        The training series' summed distances to their centres.
    length_ : int
        The usual length of the training series.

    References
    ----------
    Schubert and Rousseeuw, FasterPAM, Information Systems 101, 2021.
    """

    metric: str = param(
        "dtw",
        "'euclidean', which resamples all series to one length, or the name of any registered "
        "distance, in either case.",
        search=("dtw", "ddtw", "wdtw", "euclidean"),
    )
    window: float | None = param(
        None,
        "The band of an elastic distance, as a share of the length.",
        at_least=0,
        at_most=1,
        search=(0.05, 0.1, 0.2, None),
    )
    metric_params: dict[str, Any] | None = param(None, "The distance's other parameters.")
    max_samples: int = param(
        2000, "Of more series, a random sample of this size chooses the medoids.", at_least=1
    )
    n_jobs: int = param(-1, "Threads; -1 uses all cores. The result is the same for any number.")

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    test_params = (
        {"n_clusters": 2, "metric": "euclidean"},
        {"n_clusters": 2, "window": 0.1, "max_samples": 8},
    )

    def _fit(self, cases: Cases) -> None:
        from tsext_builtin.clustering.swaps import swap_medoids

        self.length_ = cases.usual_length
        shuffled = np.random.default_rng(draw_seed(self.random_state)).permutation(len(cases))
        numbers = np.sort(shuffled[: max(self.max_samples, self.n_clusters)])
        sample = self._preprocess(cases.take(numbers))
        matrix = self._pairwise(sample, sample)

        def improve(seeds: IntArray) -> Solution:
            medoids = swap_medoids(matrix, seeds, self.max_iter)
            return Solution(medoids, matrix[medoids].min(axis=0).sum())

        medoids = np.sort(self.best_solution(len(sample), matrix.__getitem__, improve).centers)
        self.medoid_indices_, centers = numbers[medoids], sample.take(medoids)
        self.cluster_centers_ = centers.padded(centers.lengths.max(), np.nan)

    def _preprocess(self, cases: Cases) -> Cases:
        return Cases.of(cases.resampled(self.length_)) if self._is_euclidean else cases

    def _distances(self, cases: Cases) -> FloatArray:
        return self._pairwise(Cases.of(self.cluster_centers_), cases).T

    @property
    def _is_euclidean(self) -> bool:
        return self.metric.lower() == "euclidean"

    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        options = self.metric, self.window, self.metric_params, self.n_jobs
        distances = named_distance(self.name(), *options).pairwise(first, second)
        return np.sqrt(distances, out=distances) if self._is_euclidean else distances
