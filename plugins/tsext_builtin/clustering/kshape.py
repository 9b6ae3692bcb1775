"""k-Shape, on tslearn."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core import (
    Cases,
    FloatArray,
    IntArray,
    check_memory,
    divide,
    moments,
    numba_pool,
    quietly,
)
from tsext_builtin.clustering.base import RestartedClusterer, Solution


class KShapeClusterer(RestartedClusterer):
    """Clusters of series that have the same shape, whatever their level, scale and shift in time.

    Attributes
    ----------
    length_ : int
        The usual length of the training series.

    References
    ----------
    Paparrizos and Gravano, k-Shape, SIGMOD 2015.
    """

    n_init: int = 3

    requires: ClassVar[Mapping[str, str]] = {"tslearn": "tslearn"}
    test_params = ({"n_clusters": 2, "n_init": 2}, {"n_clusters": 2, "n_init": 1, "max_iter": 1})

    def _fit(self, cases: Cases) -> None:
        self.length_ = cases.usual_length
        purpose = f"for series of {self.length_:,} steps"
        check_memory(self.name(), 32 * self.length_**2, purpose, "Pass shorter series.")
        series = self._preprocess(cases).resampled(self.length_)

        def improve(seeds: IntArray) -> Solution:
            centers = self._extract_shapes(series, series[seeds])
            return Solution(centers, _shape_distances(centers, series).min(axis=0).sum())

        self.cluster_centers_ = self.best_solution(
            len(series), lambda seeds: _shape_distances(series[seeds], series), improve
        ).centers

    def _preprocess(self, cases: Cases) -> Cases:
        steps = cases.resampled(self.length_).swapaxes(0, 1)
        mean, deviation = moments(steps)
        return Cases.of(divide(steps - mean, deviation).swapaxes(0, 1))

    def _distances(self, cases: Cases) -> FloatArray:
        return _shape_distances(self.cluster_centers_, cases.resampled(self.length_)).T

    def _extract_shapes(self, series: FloatArray, starts: FloatArray) -> FloatArray:
        """Tslearn's centres, or the starts if it ends with an empty cluster."""
        # A constant has no shape, and would only make up one for its cluster.
        shaped = series[series.any(axis=(1, 2))]
        if len(shaped) < self.n_clusters:
            return starts
        with quietly(), numba_pool():
            from tslearn.clustering import KShape

            model = KShape(self.n_clusters, self.max_iter, init=starts, random_state=0).fit(shaped)
        return starts if model.cluster_centers_ is None else np.asarray(model.cluster_centers_)


def _shape_distances(centers: FloatArray, series: FloatArray) -> FloatArray:
    """The (centre, series) array of 1 less the highest normalised cross-correlation."""
    from scipy import fft

    size = fft.next_fast_len(2 * series.shape[1] - 1, real=True)
    spectra = fft.rfft(series, size, axis=1)
    peaks = [
        fft.irfft(np.einsum("nfc,fc->nf", spectra, spectrum.conj()), size).max(axis=1)
        for spectrum in fft.rfft(centers, size, axis=1)
    ]
    norms = np.outer(*(np.linalg.norm(part, axis=(1, 2)) for part in (centers, series)))
    return 1 - divide(np.array(peaks), norms)
