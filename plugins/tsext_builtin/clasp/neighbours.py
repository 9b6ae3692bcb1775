"""The three nearest neighbours of every window, by z-normalised distance."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

_BLOCK = 64


def middle_neighbours(values: FloatArray, window: int) -> IntArray:
    """For each window, where the middle one of its three nearest non-overlapping ones starts.

    Nearness is the correlation, summed over the columns.
    """
    columns = np.ascontiguousarray(values.T)
    windows = np.lib.stride_tricks.sliding_window_view(columns, window, axis=1)
    means = windows.mean(axis=2)
    # Covariances are advanced along each diagonal from these, which loses no digits to the level.
    halves, sums = np.zeros(means.shape), np.zeros(means.shape)
    halves[:, 1:] = (columns[:, window:] - columns[:, :-window]) / 2
    sums[:, 1:] = columns[:, window:] - means[:, 1:] + columns[:, :-window] - means[:, :-1]
    squares = np.square(windows[:, 0] - means[:, :1]).sum(axis=1, keepdims=True)
    scales = 1 / np.sqrt(np.maximum(squares + np.cumsum(2 * halves * sums, axis=1), 1e-12))
    first = [np.correlate(one, one[:window] - one[:window].mean()) for one in columns]
    nearest = _nearest(np.array(first), halves, sums, scales, window // 2 + 1)
    return np.sort(nearest, axis=1)[:, 1]


@compiled
def _offer(best: FloatArray, nearest: IntArray, row: int, other: int, likeness: float) -> None:
    """Put a window among a row's three best, which are kept best first."""
    place = 2
    while place and likeness > best[place - 1, row]:
        best[place, row], nearest[row, place] = best[place - 1, row], nearest[row, place - 1]
        place -= 1
    best[place, row], nearest[row, place] = likeness, other


@compiled
def _nearest(
    covariances: FloatArray, halves: FloatArray, sums: FloatArray, scales: FloatArray, gap: int
) -> IntArray:
    """`covariances` starts as the first window's with each other, and is indexed by the lag."""
    count = covariances.shape[1]
    best, nearest = np.full((3, count), -np.inf), np.zeros((count, 3), dtype=np.int64)
    likeness = np.empty(count)
    for row in range(count - gap):
        start, size = row + gap, count - row - gap
        likeness[:size] = 0
        for c in range(len(covariances)):
            own_half, own_sum, own_scale = halves[c, row], sums[c, row], scales[c, row]
            lagged, half, total, scale = (
                covariances[c, gap:],
                halves[c, start:],
                sums[c, start:],
                scales[c, start:],
            )
            for k in range(size):
                lagged[k] += own_half * total[k] + own_sum * half[k]
                likeness[k] += lagged[k] * own_scale * scale[k]
        for first in range(0, size, _BLOCK):
            block, thirds = likeness[first : min(first + _BLOCK, size)], best[2, start + first :]
            # Most blocks improve nothing, which a loop without branches finds out.
            own_third, hits = best[2, row], 0
            for k in range(len(block)):
                hits += block[k] > min(own_third, thirds[k])
            for k in range(len(block) if hits else 0):
                if block[k] > best[2, row]:
                    _offer(best, nearest, row, start + first + k, block[k])
                if block[k] > thirds[k]:
                    _offer(best, nearest, start + first + k, row, block[k])
    return nearest
