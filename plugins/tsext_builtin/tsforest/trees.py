"""Growing and applying the trees."""

# Compiled `np.random` calls use the thread's own generator, not numpy's global one.
# ruff: noqa: NPY002
import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from tsext.core import FloatArray, IntArray, compiled

#: The columns of a node. LEFT counts from the root, is 0 in a leaf, and the right child follows it.
KIND, CHANNEL, START, STOP, LEFT = range(5)
_N_BINS = 21
_EQUAL_GAIN = 1e-10
# On standardised series, a smaller spread is the rounding error of the running sums.
_LEAST_SPREAD = 1e-6


@compiled
def running_sums(series: FloatArray) -> FloatArray:
    """Sums of x, x squared and t x before each step, as (channel, step, sum, case)."""
    n_cases, length, n_channels = series.shape
    sums = np.zeros((n_channels, length + 1, 3, n_cases))
    for channel in range(n_channels):
        for t in range(length):
            before, after = sums[channel, t], sums[channel, t + 1]
            for case in range(n_cases):
                x = series[case, t, channel]
                after[0, case] = before[0, case] + x
                after[1, case] = before[1, case] + x * x
                after[2, case] = before[2, case] + t * x
    return sums


@compiled
def _summaries(
    total: float, squares: float, moment: float, start: int, stop: int
) -> tuple[float, float, float]:
    """The mean, deviation and slope of an interval, from its three sums."""
    width = stop - start
    if width == 1:
        return total, 0.0, 0.0
    mean = total * (1 / width)
    variance = (squares - total * mean) * (1 / (width - 1))
    slope = (moment - total * ((start + stop - 1) / 2)) * (12 / (width * (width * width - 1.0)))
    return mean, math.sqrt(max(variance, 0.0)), slope


@compiled
def _features(sums: FloatArray, interval: IntArray, cases: IntArray, out: FloatArray) -> None:
    """Write an interval's three features of some cases to the rows of `out`."""
    channel, start, stop = interval[0], interval[1], interval[2]
    for i in range(len(cases)):
        case = cases[i]
        out[0, i], out[1, i], out[2, i] = _summaries(
            sums[channel, stop, 0, case] - sums[channel, start, 0, case],
            sums[channel, stop, 1, case] - sums[channel, start, 1, case],
            sums[channel, stop, 2, case] - sums[channel, start, 2, case],
            start,
            stop,
        )


@compiled
def _draw_distinct(pool: IntArray, size: int, out: IntArray) -> IntArray:
    """Draw the root of `size` distinct numbers below it; `pool` is all zeros, and stays so."""
    drawn = out[: int(math.sqrt(size))]
    for i in range(len(drawn)):
        drawn[i] = int(np.random.random() * size)
        while pool[drawn[i]]:
            drawn[i] = int(np.random.random() * size)
        pool[drawn[i]] = 1
    for number in drawn:
        pool[number] = 0
    return drawn


@compiled
def draw_intervals(length: int, n_channels: int) -> IntArray:
    """Rows of channel, start and stop. Several channels get their number's root in draws."""
    n_draws, root = math.ceil(math.sqrt(n_channels)), int(math.sqrt(length))
    intervals, count = np.empty((n_draws * root * root, 3), np.int64), 0
    pool, widths, starts = (
        np.zeros(length, np.int64),
        np.empty(root, np.int64),
        np.empty(root, np.int64),
    )
    for _ in range(n_draws):
        for less_one in _draw_distinct(pool, length, widths):
            for start in _draw_distinct(pool, length - less_one, starts):
                channel = int(np.random.random() * n_channels) if n_channels > 1 else 0
                intervals[count, 0], intervals[count, 1] = channel, start
                intervals[count, 2] = start + less_one + 1
                count += 1
    return intervals[:count]


@compiled
def _widest_margin(
    values: FloatArray, low: float, step: float, first: int, last: int
) -> tuple[float, float]:
    """The widest margin of thresholds `first` to `last`, which split alike, and that threshold."""
    below, above, lowest = -np.inf, np.inf, low + first * step
    for value in values:
        below = max(below, value if value <= lowest else -np.inf)
        above = min(above, value if value > lowest else np.inf)
    threshold = (
        low + min(max(math.floor(((below + above) / 2 - low) / step + 0.5), first), last) * step
    )
    return min(threshold - below, above - threshold), threshold


@compiled
def best_splits(
    sums: FloatArray,
    intervals: IntArray,
    cases: IntArray,
    targets: FloatArray,
    n_classes: int,
    xlogx: FloatArray,
) -> FloatArray:
    """For each kind of feature, the best split's gain, margin, threshold and interval number.

    `targets` belong to `cases`. In classification they count from 0 without a gap.
    """
    n, width = len(cases), max(n_classes, 1)
    labels = targets.astype(np.uint32) if n_classes else np.zeros(n, np.uint32)
    totals, left = np.zeros(width, np.uint32), np.zeros(width, np.uint32)
    for label in labels:
        totals[label] += 1
    # The node's entropy times its size; in regression, its sum of targets.
    parent = xlogx[n] - xlogx[totals].sum() if n_classes else targets.sum()
    features, bins = np.empty((3, n)), np.empty(n, np.uint32)
    counts, target_sums = np.zeros((_N_BINS, width), np.uint32), np.zeros(_N_BINS)
    best = np.zeros((3, 4))
    for number in range(len(intervals)):
        _features(sums, intervals[number], cases, features)
        for kind in range(3):
            values = features[kind]
            low, high = _extremes(values)
            if high - low < _LEAST_SPREAD:
                continue
            step, scale = (high - low) / _N_BINS, _N_BINS / (high - low)
            for i in range(n):
                bins[i] = max(math.ceil(min((values[i] - low) * scale, _N_BINS)) - 1, 0)
            occupied = 0
            for i in range(n):
                counts[bins[i], labels[i]] += 1
                occupied |= 1 << bins[i]
            if not n_classes:
                for i in range(n):
                    target_sums[bins[i]] += targets[i]
            left[:] = 0
            n_left, left_sum, current = 0, 0.0, 0
            # The lowest value is in the first bin, and the highest in the last.
            while occupied := occupied & (occupied - 1):
                following, children = trailing_zeros(occupied), 0.0
                for label in range(width):
                    n_left += counts[current, label]
                    left[label] += counts[current, label]
                    counts[current, label] = 0
                    children += xlogx[left[label]] + xlogx[np.uint32(totals[label] - left[label])]
                if n_classes:
                    gain = parent - (xlogx[n_left] + xlogx[n - n_left] - children)
                else:
                    left_sum += target_sums[current]
                    target_sums[current] = 0
                    gain = (
                        left_sum**2 / n_left
                        + (parent - left_sum) ** 2 / (n - n_left)
                        - parent**2 / n
                    )
                if gain > best[kind, 0] - _EQUAL_GAIN and gain > _EQUAL_GAIN:
                    margin, threshold = _widest_margin(values, low, step, current + 1, following)
                    if gain > best[kind, 0] + _EQUAL_GAIN or margin > best[kind, 1]:
                        best[kind, 0], best[kind, 1] = gain, margin
                        best[kind, 2], best[kind, 3] = threshold, number
                current = following
            counts[current], target_sums[current] = 0, 0
    best[:, 0] /= n
    return best


@compiled
def _extremes(values: FloatArray) -> tuple[float, float]:
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    return low, high


@compiled
def grow(
    sums: FloatArray, sample: IntArray, targets: FloatArray, n_classes: int, seed: int
) -> tuple[IntArray, FloatArray]:
    """One tree's nodes, and for each its threshold (in a leaf, its answer) and gain."""
    np.random.seed(seed)
    n_channels, n_cases = sums.shape[0], len(sample)
    counts = np.arange(n_cases + 1.0)
    xlogx = counts * np.log(np.maximum(counts, 1))
    nodes, numbers = np.zeros((2 * n_cases, 5), np.int32), np.zeros((2 * n_cases, 2))
    members, node = [sample], 0
    while node < len(members):
        cases = members[node]
        own, present = targets[cases], 0
        numbers[node, 0] = own.mean()
        if n_classes:
            sizes = np.bincount(own.astype(np.int64))
            numbers[node, 0], ranks = sizes.argmax(), np.cumsum(sizes > 0)
            own, present = ranks[own.astype(np.int64)] - 1.0, ranks[-1]
        if own.max() > own.min():
            intervals = draw_intervals(sums.shape[1] - 1, n_channels)
            best = best_splits(sums, intervals, cases, own, present, xlogx)
            # Margins of different kinds are on different scales, so chance breaks their ties.
            kind = np.argmax(best[:, 0] + _EQUAL_GAIN / len(cases) * np.random.random(3))
            if best[kind, 0] > 0:
                interval, features = intervals[int(best[kind, 3])], np.empty((3, len(cases)))
                _features(sums, interval, cases, features)
                goes_left = features[kind] <= best[kind, 2]
                nodes[node, KIND], nodes[node, LEFT] = kind, len(members)
                for column in range(3):
                    nodes[node, CHANNEL + column] = interval[column]
                numbers[node, 0], numbers[node, 1] = best[kind, 2], best[kind, 0]
                members.append(cases[goes_left])
                members.append(cases[~goes_left])
        node += 1
    return nodes[:node].copy(), numbers[:node].copy()


@compiled
def vote(
    series: FloatArray, nodes: IntArray, thresholds: FloatArray, roots: IntArray, n_classes: int
) -> FloatArray:
    """Each series' share of the trees' votes for each class, or their mean answer."""
    votes = np.zeros((len(series), max(n_classes, 1)))
    for case in range(len(series)):
        sums = running_sums(series[case : case + 1])
        for root in roots:
            node = root
            while nodes[node, LEFT]:
                channel, start, stop = nodes[node, CHANNEL], nodes[node, START], nodes[node, STOP]
                features = _summaries(
                    sums[channel, stop, 0, 0] - sums[channel, start, 0, 0],
                    sums[channel, stop, 1, 0] - sums[channel, start, 1, 0],
                    sums[channel, stop, 2, 0] - sums[channel, start, 2, 0],
                    int(start),
                    int(stop),
                )
                node = root + nodes[node, LEFT] + (features[nodes[node, KIND]] > thresholds[node])
            if n_classes:
                votes[case, int(thresholds[node])] += 1
            else:
                votes[case, 0] += thresholds[node]
    return votes / len(roots)
