"""Choosing a node's split. The inner loops run over features, and so on vectors."""

import math

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, compiled

Shorts = NDArray[np.int16]

#: A node judges splits on at most this many of its cases, so that counts and gains fit in 16 bits.
MOST_CASES = 128
# Gains are whole numbers, of which the greatest possible gain is this many.
_FULL_GAIN = 32_000
# With standardised targets, a smaller gain is none.
_LEAST_GAIN = 1e-10
# Up to this many cases, comparing with each possible count is quicker than looking it up.
_FEW_CASES = 48
# Evenly spaced thresholds cut a feature's range into this many bins.
_N_BINS = 21
# On standardised series, a smaller spread is the rounding error of the running sums.
_LEAST_SPREAD = 1e-6


@compiled
def _binned(values: FloatArray) -> tuple[NDArray[np.uint8], FloatArray, FloatArray]:
    """The bin of each (case, feature) value, and each feature's lowest value and bin width."""
    n_cases, n_features = values.shape
    low, high = values[0].copy(), values[0].copy()
    for case in range(1, n_cases):
        for f in range(n_features):
            value = values[case, f]
            low[f] = value if value < low[f] else low[f]
            high[f] = value if value > high[f] else high[f]
    bins, scale = np.empty(values.shape, np.uint8), np.empty(n_features)
    for f in range(n_features):
        scale[f] = 0.0 if high[f] - low[f] < _LEAST_SPREAD else _N_BINS / (high[f] - low[f])
    for case in range(n_cases):
        for f in range(n_features):
            place = np.ceil((values[case, f] - low[f]) * scale[f])
            bins[case, f] = min(max(int(np.int32(place)), 1), _N_BINS) - 1
    return bins, low, (high - low) / _N_BINS


@compiled
def _count_below(bins: NDArray[np.uint8], counts: Shorts) -> None:
    """Write the (threshold, feature) numbers of cases at or below each threshold."""
    n_features, cells = np.uint64(bins.shape[1]), counts.ravel()
    for cell in range(len(cells)):
        cells[cell] = 0
    for case in range(len(bins)):
        for f in range(n_features):
            cells[bins[case, f] * n_features + f] += 1
    for threshold in range(1, _N_BINS - 1):
        for f in range(n_features):
            counts[threshold, f] += counts[threshold - 1, f]


@compiled
def _add_entropy(
    counts: Shorts, total: int, scale: float, xlogx: FloatArray, gains: Shorts
) -> None:
    """Add a class's term to each gain, or with a negative `scale` that of all cases."""
    terms = np.empty(total + 1, np.int16)
    for left in range(total + 1):
        terms[left] = round(scale * (xlogx[left] + xlogx[total - left] - xlogx[total]))
    flat_counts, flat_gains = counts.ravel(), gains.ravel()
    if total > _FEW_CASES:
        for cell in range(len(flat_gains)):
            flat_gains[cell] += terms[np.uint16(flat_counts[cell])]
        return
    for left in range(1, total // 2 + 1):
        term, these, mirrored = terms[left], np.int16(left), np.int16(total - left)
        for cell in range(len(flat_gains)):
            is_match = (flat_counts[cell] == these) | (flat_counts[cell] == mirrored)
            flat_gains[cell] += term if is_match else np.int16(0)


@compiled
def _entropy_gains(
    bins: NDArray[np.uint8], labels: FloatArray, scale: float, xlogx: FloatArray, n_below: Shorts
) -> tuple[Shorts, int]:
    """By (threshold, feature), the fall in summed entropy; and how far rounding can move it."""
    gains, counts = np.zeros((_N_BINS - 1, bins.shape[1]), np.int16), np.empty_like(n_below)
    of_all, of_class, start, n_terms = n_below.ravel(), counts.ravel(), 0, 1
    for stop in range(1, len(bins) + 1):
        if stop == len(bins) or labels[stop] > labels[start]:
            _count_below(bins[start:stop], counts)
            _add_entropy(counts, stop - start, scale, xlogx, gains)
            for cell in range(gains.size):
                of_all[cell] += of_class[cell]
            start, n_terms = stop, n_terms + 1
    _add_entropy(n_below, len(bins), -scale, xlogx, gains)
    return gains, n_terms


@compiled
def _variance_gains(
    bins: NDArray[np.uint8], targets: FloatArray, scale: float, n_below: Shorts
) -> tuple[Shorts, int]:
    """By (threshold, feature), the fall in squared error; and how far rounding can move it."""
    n, n_features = bins.shape
    _count_below(bins, n_below)
    sums, below = np.zeros((_N_BINS, n_features)), np.zeros(n_features)
    for case, deviation in enumerate(targets - targets.mean()):
        for f in range(n_features):
            sums[bins[case, f], f] += deviation
    gains = np.empty((_N_BINS - 1, n_features), np.int16)
    for threshold in range(_N_BINS - 1):
        for f in range(n_features):
            below[f] += sums[threshold, f]
            pairs = n_below[threshold, f] * (float(n) - n_below[threshold, f])
            gains[threshold, f] = below[f] ** 2 * (n * scale) / pairs if pairs else 0.0
    return gains, 1


@compiled
def _widest_margin(
    values: FloatArray, f: int, low: float, step: float, first: int, last: int
) -> tuple[float, float]:
    """The widest margin of thresholds `first` to `last`, which split alike, and that threshold."""
    below, above, lowest = -np.inf, np.inf, low + first * step
    for case in range(len(values)):
        value = values[case, f]
        below = max(below, value if value <= lowest else -np.inf)
        above = min(above, value if value > lowest else np.inf)
    threshold = (
        low + min(max(math.floor(((below + above) / 2 - low) / step + 0.5), first), last) * step
    )
    return min(threshold - below, above - threshold), threshold


@compiled
def best_splits(
    features: FloatArray, targets: FloatArray, is_classification: bool, xlogx: FloatArray
) -> FloatArray:
    """The best split's gain, margin, threshold and interval, for each kind of feature that ties.

    `features` are (case, kind, interval), with the cases sorted by target. Of splits with equal
    gains, the one with the widest margin wins.
    """
    n, n_kinds, n_intervals = features.shape
    values = features.reshape(n, -1)
    bins, low, step = _binned(values)
    n_below = np.zeros((_N_BINS, values.shape[1]), np.int16)
    greatest = n * math.log(2) if is_classification else max(n * targets.var(), _LEAST_GAIN)
    scale = _FULL_GAIN / greatest
    if is_classification:
        gains, rounding = _entropy_gains(bins, targets, scale, xlogx, n_below)
    else:
        gains, rounding = _variance_gains(bins, targets, scale, n_below)
    highest = gains[0].copy()
    for threshold in range(1, len(gains)):
        for f in range(len(highest)):
            highest[f] = gains[threshold, f] if gains[threshold, f] > highest[f] else highest[f]
    best, top = np.zeros((n_kinds, 4)), highest.max()
    least = max(top - rounding - 1, rounding)
    for f in range(len(highest)):
        kind, first = f // n_intervals, 0
        # No margin exceeds half of the range.
        if highest[f] <= least or step[f] * _N_BINS / 2 < best[kind, 1]:
            continue
        for stop in range(1, len(gains) + 1):
            if stop < len(gains) and n_below[stop, f] == n_below[first, f]:
                continue
            if gains[first, f] > least:
                margin, cut = _widest_margin(values, f, low[f], step[f], first + 1, stop)
                if margin > best[kind, 1] or not best[kind, 0]:
                    best[kind] = top / scale / n, margin, cut, float(f % n_intervals)
            first = stop
    return best
