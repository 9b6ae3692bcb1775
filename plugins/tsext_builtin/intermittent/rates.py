"""The rate of demand by each method, and the sizes of the demands."""

import numpy as np

from tsext.core import FloatArray, IntArray, compiled

CROSTON, SBA, TSB, ADIDA, IMAPA = range(5)
# The aggregating methods choose their alpha in this range.
_LOWEST_ALPHA, _HIGHEST_ALPHA = 0.1, 0.3
_GOLDEN = (np.sqrt(5) - 1) / 2
# These narrow the range of alpha to 1e-7.
_N_SECTIONS = 30
# What a demand's weight in the sizes' moments is multiplied by at each later demand.
_SIZE_MEMORY = 0.95
# It takes this many equal demands to show that the size never varies.
_FEWEST_EQUAL = 8


@compiled
def _smoothed(values: FloatArray, alpha: float) -> tuple[float, float]:
    """The level that exponential smoothing ends with, and its sum of squared errors."""
    level, squares = values[0], 0.0
    for value in values[1:]:
        squares += (value - level) ** 2
        level = alpha * value + (1 - alpha) * level
    return level, squares


@compiled
def _best_level(values: FloatArray) -> float:
    """The last level under the alpha that a golden-section search finds."""
    low, high = _LOWEST_ALPHA, _HIGHEST_ALPHA
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = _smoothed(values, left)[1], _smoothed(values, right)[1]
    for _ in range(_N_SECTIONS):
        if at_left == at_right:
            break
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = _smoothed(values, left)[1]
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = _smoothed(values, right)[1]
    return _smoothed(values, (low + high) / 2)[0]


@compiled
def _aggregated_rate(totals: FloatArray, size: int, sums: FloatArray) -> float:
    """The rate from sums of `size` steps that end with the series, given its running totals."""
    count, first = divmod(len(totals) - 1, size)
    for number in range(count):
        sums[number] = totals[first + (number + 1) * size] - totals[first + number * size]
    return _best_level(sums[:count]) / size


@compiled
def summarize_demand(
    values: FloatArray,
    starts: IntArray,
    stops: IntArray,
    method: int,
    alpha: float,
    probability_alpha: float,
) -> FloatArray:
    """For each stretch: the rate, the sizes' mean and variance, their being whole, and the steps.

    Missing steps are left out. The sizes are weighted towards recent ones.
    """
    result = np.zeros((len(starts), 5))
    totals, sums = np.zeros((stops - starts).max() + 1), np.empty((stops - starts).max())
    for number in range(len(starts)):
        size = interval = chance = weight = mean = square = 0.0
        n_steps, n_demands, last, is_whole = 0, 0, 0, True
        for value in values[starts[number] : stops[number]]:
            if np.isnan(value):
                continue
            n_steps += 1
            totals[n_steps] = totals[n_steps - 1] + value
            chance += ((value > 0) - chance) * (probability_alpha if n_steps > 1 else 1)
            if value > 0:
                gain = alpha if n_demands else 1
                size += gain * (value - size)
                interval += gain * (n_steps - last - interval)
                n_demands, last, is_whole = n_demands + 1, n_steps, is_whole and value % 1 == 0
                weight = _SIZE_MEMORY * weight + 1
                change = value - mean
                mean += change / weight
                square = _SIZE_MEMORY * square + change * (value - mean)
        if not n_demands:
            continue
        if method == TSB:
            rate = chance * size
        elif method in (CROSTON, SBA):
            rate = size / interval * (1 - alpha / 2 if method == SBA else 1)
        else:
            widest = round(last / n_demands)
            rate, narrowest = 0.0, widest if method == ADIDA else 1
            for width in range(narrowest, widest + 1):
                rate += _aggregated_rate(totals[: n_steps + 1], width, sums)
            rate /= widest - narrowest + 1
        variance = square / (weight - 1) if n_demands > 1 else 0.0
        if not variance and n_demands < _FEWEST_EQUAL:
            variance = (mean / 2) ** 2 / n_demands
        result[number] = rate, mean, variance, 1.0 * is_whole, float(n_steps)
    return result
