"""The Kalman filter of an ARIMA, whose transition matrix is almost all zeros."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

# A step whose forecast has less variance than this tells the filter nothing.
_LEAST_VARIANCE = 1e-12


@compiled
def predicted_states(
    values: FloatArray,
    origins: IntArray,
    mean: FloatArray,
    covariance: FloatArray,
    with_covariances: bool,
    design: FloatArray,
    bounds: IntArray,
    columns: IntArray,
    entries: FloatArray,
    shock: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """The states before some sorted rows. `mean` and `covariance` move on to the last, in place.

    `bounds`, `columns` and `entries` are the transition matrix in compressed sparse rows.
    """
    size, n_read = len(mean), 0
    means = np.empty((len(origins), size))
    covariances = np.empty((len(origins) * with_covariances, size, size))
    moved, column = np.empty((size, size)), np.empty((size, 1))
    for number, origin in enumerate(origins):
        while n_read < origin:
            if not np.isnan(values[n_read]):
                _observe(values[n_read], design, mean, covariance)
            _multiply(bounds, columns, entries, mean.reshape(size, 1), column)
            _multiply(bounds, columns, entries, covariance, moved)
            for i in range(size):
                mean[i] = column[i, 0]
                for j in range(i):
                    moved[i, j], moved[j, i] = moved[j, i], moved[i, j]
            _multiply(bounds, columns, entries, moved, covariance)
            _add_square(covariance, shock, 1.0)
            n_read += 1
        for i in range(size):
            means[number, i] = mean[i]
            for j in range(size if with_covariances else 0):
                covariances[number, i, j] = covariance[i, j]
    return means, covariances


@compiled
def _observe(value: float, design: FloatArray, mean: FloatArray, covariance: FloatArray) -> None:
    cross, surprise, variance = np.zeros(len(mean)), value, 0.0
    for i, weight in enumerate(design):
        surprise -= weight * mean[i]
        for j in range(len(mean) if weight else 0):
            cross[j] += weight * covariance[i, j]
    for i, weight in enumerate(design):
        variance += weight * cross[i]
    if variance > _LEAST_VARIANCE:
        for i in range(len(mean)):
            mean[i] += cross[i] * surprise / variance
        _add_square(covariance, cross, -1 / variance)


@compiled
def _multiply(
    bounds: IntArray, columns: IntArray, entries: FloatArray, matrix: FloatArray, out: FloatArray
) -> None:
    for i in range(len(out)):
        target = out[i]
        target[:] = 0.0
        for place in range(bounds[i], bounds[i + 1]):
            entry, source = entries[place], matrix[columns[place]]
            for j in range(len(target)):
                target[j] += entry * source[j]


@compiled
def _add_square(matrix: FloatArray, vector: FloatArray, factor: float) -> None:
    for i in range(len(vector)):
        row, scaled = matrix[i], factor * vector[i]
        for j in range(len(row) if scaled else 0):
            row[j] += scaled * vector[j]
