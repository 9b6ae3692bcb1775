"""The mean, standard deviation and slope of intervals, from running sums."""

import math

import numpy as np

from tsext.core import FloatArray, IntArray, compiled


@compiled
def running_sums(series: FloatArray) -> FloatArray:
    """Sums of x, x squared and t x before each step, as (case, channel, step, sum)."""
    n_cases, length, n_channels = series.shape
    sums = np.zeros((n_cases, n_channels, length + 1, 3))
    for case in range(n_cases):
        for channel in range(n_channels):
            own = sums[case, channel]
            for t in range(length):
                x = series[case, t, channel]
                own[t + 1, 0] = own[t, 0] + x
                own[t + 1, 1] = own[t, 1] + x * x
                own[t + 1, 2] = own[t, 2] + t * x
    return sums


@compiled
def _factors(start: int, stop: int) -> tuple[float, float, float, float]:
    """What `_from_sums` needs of an interval. One step has no deviation and no slope."""
    width, middle = stop - start, (start + stop - 1) / 2
    if width == 1:
        return 1.0, 0.0, middle, 0.0
    return 1 / width, 1 / (width - 1), middle, 12 / (width * (width * width - 1.0))


@compiled
def _from_sums(
    total: float, squares: float, moment: float, factors: tuple[float, float, float, float]
) -> tuple[float, float, float]:
    for_mean, for_variance, middle, for_slope = factors
    mean = total * for_mean
    variance = (squares - total * mean) * for_variance
    return mean, math.sqrt(max(variance, 0.0)), (moment - total * middle) * for_slope


@compiled
def summarize(
    sums: FloatArray, case: int, channel: int, start: int, stop: int
) -> tuple[float, float, float]:
    """The three features of one interval of one case."""
    return _from_sums(
        sums[case, channel, stop, 0] - sums[case, channel, start, 0],
        sums[case, channel, stop, 1] - sums[case, channel, start, 1],
        sums[case, channel, stop, 2] - sums[case, channel, start, 2],
        _factors(int(start), int(stop)),
    )


@compiled
def interval_features(sums: FloatArray, intervals: IntArray, cases: IntArray) -> FloatArray:
    """The (case, kind, interval) features, for rows of channel, start and stop."""
    count = len(intervals)
    factors, places = np.empty((4, count)), np.empty((2, count), np.uint64)
    for i, (channel, start, stop) in enumerate(intervals):
        factors[0, i], factors[1, i], factors[2, i], factors[3, i] = _factors(start, stop)
        first = channel * sums.shape[2]
        places[0, i], places[1, i] = first + start, first + stop
    features, steps = np.empty((len(cases), 3, count)), sums.reshape(len(sums), -1, 3)
    for row, case in enumerate(cases):
        own = steps[case]
        means, deviations, slopes = features[row, 0], features[row, 1], features[row, 2]
        # Gathering has a loop of its own, so that the arithmetic runs on vectors.
        for i in range(count):
            start, stop = places[0, i], places[1, i]
            means[i] = own[stop, 0] - own[start, 0]
            deviations[i] = own[stop, 1] - own[start, 1]
            slopes[i] = own[stop, 2] - own[start, 2]
        for i in range(count):
            these = factors[0, i], factors[1, i], factors[2, i], factors[3, i]
            means[i], deviations[i], slopes[i] = _from_sums(
                means[i], deviations[i], slopes[i], these
            )
    return features
