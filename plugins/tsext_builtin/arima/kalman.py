"""The Kalman filter of an ARIMA, whose transition moves the state up by one and adds few terms."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext_builtin.arima.likelihood import add_multiple, autocovariances

# A step whose forecast has less variance than this tells the filter nothing.
_LEAST_VARIANCE = 1e-12


@compiled
def stationary_covariance(ar: FloatArray, ma: FloatArray) -> FloatArray:
    """Of an ARMA's state. Both polynomials start with 1, and `ar` has one term more than `ma`."""
    size = len(ma)
    lagged, impulse = autocovariances(ar, ma, size), ma.copy()
    for i in range(size):
        for lag in range(1, i + 1):
            impulse[i] -= ar[lag] * impulse[i - lag]
    first, result = np.zeros(size + 1), np.zeros((size + 1, size + 1))
    for i in range(size):
        for lag in range(size - i):
            first[i] += ma[i + lag] * impulse[lag] - ar[i + lag + 1] * lagged[lag + 1]
    # Each entry is the next one down its diagonal, plus what one transition adds.
    for i in range(size - 1, -1, -1):
        for j in range(size):
            crossed = ar[i + 1] * first[j + 1] + ar[j + 1] * first[i + 1]
            added = ar[i + 1] * ar[j + 1] * first[0] - crossed + ma[i] * ma[j]
            result[i, j] = result[i + 1, j + 1] + added
    return result[:size, :size]


@compiled
def predicted_states(
    values: FloatArray,
    origins: IntArray,
    mean: FloatArray,
    covariance: FloatArray,
    with_covariances: bool,
    observed: IntArray,
    places: IntArray,
    entries: FloatArray,
    shock: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The states before some sorted rows, and each earlier row's one-step error and its variance.

    `mean` and `covariance` move on to the last of the rows, in place. A value is the sum of the
    state's `observed` entries. The transition matrix has ones above its diagonal, and `entries`
    added at the (row, column) `places`.
    """
    size, n_read = len(mean), 0
    means = np.empty((len(origins), size))
    covariances = np.empty((len(origins) * with_covariances, size, size))
    innovations = np.empty((2, origins[-1]))
    # The mean is the last row, as the transition acts on it as on the covariance's rows.
    moved, cross = np.zeros((size + 1, size)), np.empty(size)
    for number, origin in enumerate(origins):
        while n_read < origin:
            surprise, variance = values[n_read], 0.0
            cross[:] = 0.0
            for i in observed:
                surprise -= mean[i]
                add_multiple(cross, covariance[i], 1.0)
            for i in observed:
                variance += cross[i]
            innovations[0, n_read], innovations[1, n_read] = surprise, variance
            is_informative = variance > _LEAST_VARIANCE and not np.isnan(surprise)
            inverse, surprise = (1 / variance, surprise) if is_informative else (0.0, 0.0)
            moved[size - 1] = 0.0
            for j in range(size):
                moved[size, j] = mean[j] + cross[j] * surprise * inverse
            for i in range(1, size):
                for j in range(size):
                    moved[i - 1, j] = covariance[i, j] - cross[i] * cross[j] * inverse
            for k in range(len(entries)):
                i, source = places[k, 0], places[k, 1]
                for j in range(size):
                    left = covariance[source, j] - cross[source] * cross[j] * inverse
                    moved[i, j] += entries[k] * left
            _advance(moved[:size], places, entries, covariance)
            _advance(moved[size:], places, entries, mean.reshape(1, size))
            for i in range(size):
                if shock[i]:
                    add_multiple(covariance[i], shock, shock[i])
            # Rounding sets these rows apart from their columns, which unit roots would blow up.
            for i in places[:, 0]:
                for j in range(size):
                    covariance[j, i] = covariance[i, j]
            n_read += 1
        for i in range(size):
            means[number, i] = mean[i]
            for j in range(size if with_covariances else 0):
                covariances[number, i, j] = covariance[i, j]
    return means, covariances, innovations


@compiled
def _advance(states: FloatArray, places: IntArray, entries: FloatArray, out: FloatArray) -> None:
    """Apply the transition to each row."""
    count, size = states.shape
    for i in range(count):
        for j in range(size - 1):
            out[i, j] = states[i, j + 1]
        out[i, size - 1] = 0.0
    for k in range(len(entries)):
        target, source = places[k, 0], places[k, 1]
        for i in range(count):
            out[i, target] += entries[k] * states[i, source]
