"""FasterPAM: swap a medoid for another series whenever that lowers the inertia."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

# A swap has to gain more of the inertia than rounding can.
_LEAST_GAIN = 1e-7


@compiled
def _two_nearest(matrix: FloatArray, medoids: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each case's cluster, and its distances to the nearest and the second nearest medoid."""
    labels = np.zeros(len(matrix), np.int64)
    nearest, second = np.full(len(matrix), np.inf), np.full(len(matrix), np.inf)
    for cluster, medoid in enumerate(medoids):
        for case, distance in enumerate(matrix[medoid]):
            second[case] = min(second[case], max(distance, nearest[case]))
            if distance < nearest[case]:
                labels[case], nearest[case] = cluster, distance
    return labels, nearest, second


@compiled
def swap_medoids(matrix: FloatArray, seeds: IntArray, max_passes: int) -> IntArray:
    """Medoids that no single swap improves, for a symmetric matrix of distances."""
    medoids, last_swap = seeds.copy(), -1
    labels, nearest, second = _two_nearest(matrix, medoids)
    least_gain = _LEAST_GAIN * abs(nearest.sum())
    for turn in range(max_passes * len(matrix)):
        if turn - last_swap > len(matrix):
            break
        # One pass prices a candidate against all medoids: what it gains, and what each would lose.
        candidate, gain, losses = turn % len(matrix), 0.0, np.zeros(len(medoids))
        for case, distance in enumerate(matrix[candidate]):
            if distance < nearest[case]:
                gain += nearest[case] - distance
            else:
                losses[labels[case]] += min(distance, second[case]) - nearest[case]
        if gain - losses.min() > least_gain:
            medoids[losses.argmin()], last_swap = candidate, turn
            labels, nearest, second = _two_nearest(matrix, medoids)
    return medoids
