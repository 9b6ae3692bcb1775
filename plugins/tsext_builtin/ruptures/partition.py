"""The best partition of a series into levels or straight lines."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

# The search is quadratic in the places that it tries, so a longer series gets a selection.
_MOST_PLACES = 2000


def best_cuts(values: FloatArray, penalty: float, shortest: int, *, has_slopes: bool) -> IntArray:
    """The cuts that minimise the squared residuals plus `penalty` for each.

    A long series is cut among evenly spaced places and its sharpest steps, and then again among
    the places around those cuts.
    """
    length = len(values)
    padded = np.vstack([0 * values[0], values])
    sums, moments = padded.cumsum(axis=0), (padded.T * np.arange(-1, length)).T.cumsum(axis=0)

    def among(places: IntArray) -> IntArray:
        is_tried = np.zeros(length + 1, dtype=bool)
        is_tried[places.clip(0, length)] = is_tried[0] = is_tried[length] = True
        places = np.flatnonzero(is_tried)
        own_sums, own_moments = (np.ascontiguousarray(one[places].T) for one in (sums, moments))
        steps = places.astype(float)
        return places[_partition(steps, own_sums, own_moments, penalty, shortest, has_slopes)]

    if length <= _MOST_PLACES:
        return among(np.arange(length))
    stride = -(-2 * length // _MOST_PLACES)
    cuts = among(np.r_[0:length:stride, _sharpest_steps(sums, shortest)])
    while stride > 1 and len(cuts):
        reach, stride = stride, -(-stride // 2)
        cuts = among(np.add.outer(cuts, [-reach, -stride, 0, stride, reach]).ravel())
    return cuts


def residuals(values: FloatArray, cuts: IntArray, *, has_slopes: bool) -> FloatArray:
    """What is left of a series after each segment's level or line."""
    return _detrended(np.array(values.T, order="C"), np.r_[0, cuts, len(values)], has_slopes).T


@compiled
def _detrended(columns: FloatArray, edges: IntArray, has_slopes: bool) -> FloatArray:
    """Subtract the levels or lines from (channel, time) values, in place."""
    for column in columns:
        for number in range(1, len(edges)):
            segment, total, tilt = column[edges[number - 1] : edges[number]], 0.0, 0.0
            size, middle = float(len(segment)), (len(segment) - 1) / 2
            for step, value in enumerate(segment):
                total, tilt = total + value, tilt + value * (step - middle)
            mean, slope = total / size, has_slopes * 12 * tilt / (size * (size**2 - 1))
            for step in range(len(segment)):
                segment[step] -= mean + slope * (step - middle)
    return columns


def _sharpest_steps(sums: FloatArray, reach: int) -> IntArray:
    """The places where the means of the steps just before and just after differ most."""
    from scipy.signal import find_peaks

    contrast = np.square(sums[2 * reach :] - 2 * sums[reach:-reach] + sums[: -2 * reach]).sum(
        axis=1
    )
    peaks: IntArray = find_peaks(contrast, distance=reach)[0]
    return peaks[np.argsort(contrast[peaks])[-_MOST_PLACES:]] + reach


@compiled
def _partition(
    places: FloatArray,
    sums: FloatArray,
    moments: FloatArray,
    penalty: float,
    shortest: int,
    has_slopes: bool,
) -> IntArray:
    """Optimal partitioning, from running sums of the values and of the values times their step."""
    count = len(places)
    costs, previous = np.full(count, np.inf), np.zeros(count, dtype=np.int64)
    costs[0], n_starts, totals = 0.0, 0, np.empty(count)
    # PELT's rule: a start that a cut has beaten can't win once a segment fits after that cut.
    first, n_beaten, beaten_at = 0, 0, np.empty(count)
    for end in range(1, count):
        stop = places[end]
        while stop - places[n_starts] >= shortest:
            n_starts += 1
        while first < n_beaten and stop - beaten_at[first] >= shortest:
            first += 1
        if not n_starts:
            continue
        starts, own = places[first:n_starts], totals[first:n_starts]
        for start, cost in enumerate(costs[first:n_starts]):
            own[start] = cost
        for channel in range(len(sums)):
            own_sums, own_moments = sums[channel, first:], moments[channel, first:]
            end_sum, end_moment = sums[channel, end], moments[channel, end]
            for start in range(len(own)):
                size, total = stop - starts[start], end_sum - own_sums[start]
                tilt = end_moment - own_moments[start] - total * (starts[start] + stop - 1) / 2
                spread = size**2 - 1
                own[start] -= (total**2 * spread + has_slopes * 12 * tilt**2) / (size * spread)
        # The last end's best start mostly stays the best, and a count checks that in SIMD.
        best = max(previous[end - 1] - first, 0)
        lowest, n_as_good = own[best], 0
        for start in range(len(own)):
            n_as_good += own[start] <= lowest
        if n_as_good > 1:
            lowest = np.inf
            for start in range(len(own)):
                if own[start] < lowest:
                    best, lowest = start, own[start]
        previous[end], costs[end] = first + best, lowest + penalty
        while n_beaten < n_starts and totals[n_beaten] > costs[end]:
            beaten_at[n_beaten] = stop
            n_beaten += 1
    cuts, end = [], previous[-1]
    while end:
        cuts.append(end)
        end = previous[end]
    return np.array(cuts[::-1], dtype=np.int64)
