"""k-Shape."""

import numpy as np

from tsext.core import Cases, FloatArray, IntArray, divide, moments
from tsext_builtin.clustering.base import RestartedClusterer, Solution

# A start ends when a pass lowers the series' mean distance by less than this.
_LEAST_GAIN = 1e-6
_CELLS_PER_BATCH = 2**18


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

    test_params = ({"n_clusters": 2, "n_init": 2}, {"n_clusters": 2, "n_init": 1, "max_iter": 1})

    def _fit(self, cases: Cases) -> None:
        self.length_ = cases.usual_length
        series = self._preprocess(cases).resampled(self.length_)
        correlator = _Correlator(series)
        self.cluster_centers_ = self.best_solution(
            len(series),
            lambda seeds: correlator.match(series[seeds])[0],
            lambda seeds: self._improve(correlator, series[seeds]),
        ).centers

    def _preprocess(self, cases: Cases) -> Cases:
        return Cases.of(_standardize(cases.resampled(self.length_)))

    def _distances(self, cases: Cases) -> FloatArray:
        return _Correlator(cases.resampled(self.length_)).match(self.cluster_centers_)[0].T

    def _improve(self, correlator: "_Correlator", centers: FloatArray) -> Solution:
        """Assign the series and extract the clusters' shapes in turn, while that gains."""
        distances, shifts = correlator.match(centers)
        # A constant has no shape, and would only make up one for its cluster.
        has_shape, inertia = correlator.norms > 0, np.inf
        for _ in range(self.max_iter):
            labels, shapes = distances.argmin(axis=0), centers.copy()
            for cluster in np.unique(labels[has_shape]).tolist():
                members = np.flatnonzero((labels == cluster) & has_shape)
                aligned = _shifted(correlator.series[members], shifts[cluster, members])
                shapes[cluster] = _common_shape(aligned)
            distances, shifts = correlator.match(shapes := _standardize(shapes))
            if (total := distances.min(axis=0).sum()) > inertia - _LEAST_GAIN * len(labels):
                break
            centers, inertia = shapes, total
        return Solution(centers, inertia)


class _Correlator:
    """Cross-correlates some (series, time, channel) values with centres, at every shift."""

    def __init__(self, series: FloatArray) -> None:
        from scipy import fft

        self.series, self.norms = series, np.linalg.norm(series, axis=(1, 2))
        self.size = fft.next_fast_len(2 * series.shape[1] - 1, real=True)
        self.spectra = fft.rfft(series, self.size, axis=1)

    def match(self, centers: FloatArray) -> tuple[FloatArray, IntArray]:
        """By (centre, series): 1 less the highest normalised correlation, and the series' lag."""
        from scipy import fft

        conjugates = fft.rfft(centers, self.size, axis=1).conj()
        peaks, lags = [], []
        step = max(_CELLS_PER_BATCH // (self.size * len(centers)), 1)
        for start in range(0, len(self.series), step):
            products = np.einsum("nfc,kfc->knf", self.spectra[start : start + step], conjugates)
            correlations = fft.irfft(products, self.size)
            lags.append(correlations.argmax(axis=2))
            peaks.append(np.take_along_axis(correlations, lags[-1][..., None], axis=2)[..., 0])
        norms, shifts = np.outer(np.linalg.norm(centers, axis=(1, 2)), self.norms), np.hstack(lags)
        shifts[shifts >= self.series.shape[1]] -= self.size
        return 1 - divide(np.hstack(peaks), norms), shifts


def _standardize(series: FloatArray) -> FloatArray:
    steps = series.swapaxes(0, 1)
    mean, deviation = moments(steps)
    return np.asarray(divide(steps - mean, deviation).swapaxes(0, 1))


def _shifted(series: FloatArray, lags: IntArray) -> FloatArray:
    """Each series moved earlier by its lag, with zeros for what lies beyond its ends."""
    steps = np.arange(series.shape[1]) + lags[:, None]
    inside = steps.clip(0, series.shape[1] - 1)
    return np.asarray(
        series[np.arange(len(series))[:, None], inside] * (steps == inside)[..., None]
    )


def _common_shape(aligned: FloatArray) -> FloatArray:
    """In each channel, the leading singular vector of the centred series, signed as their sum."""
    rows = (aligned - aligned.mean(axis=1, keepdims=True)).transpose(2, 0, 1).copy()
    # Either Gram matrix gives that vector, so the smaller is taken.
    if rows.shape[1] < rows.shape[2]:
        shapes = (np.linalg.eigh(rows @ rows.mT)[1][:, None, :, -1] @ rows)[:, 0]
    else:
        shapes = np.linalg.eigh(rows.mT @ rows)[1][..., -1] * rows.any(axis=(1, 2))[:, None]
    is_mirrored = (shapes * rows.sum(axis=1)).sum(axis=1, keepdims=True) < 0
    return np.asarray(np.where(is_mirrored, -shapes, shapes).T)
