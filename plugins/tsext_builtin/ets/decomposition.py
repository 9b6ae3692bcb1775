"""Classical decomposition: a centred moving average, and the mean season around it."""

import numpy as np

from tsext.core import FloatArray
from tsext_builtin.ets.optional_numba import compiled


@compiled
def moving_average(values: FloatArray, period: int) -> FloatArray:
    """The centred mean of one period's observed values; NaN where it does not fit."""
    totals, counts = np.zeros(len(values) + 1), np.zeros(len(values) + 1)
    for row, value in enumerate(values):
        totals[row + 1] = totals[row] + (0.0 if np.isnan(value) else value)
        counts[row + 1] = counts[row] + (0.0 if np.isnan(value) else 1.0)
    means, half = np.full(len(values), np.nan), period // 2
    for row in range(half, len(values) - half):
        # An even period takes two windows, a step apart.
        first, last = row - half, row + half + 1
        total = totals[first + period] - totals[first] + totals[last] - totals[last - period]
        count = counts[first + period] - counts[first] + counts[last] - counts[last - period]
        if count:
            means[row] = total / count
    return means


@compiled
def detrended(values: FloatArray, period: int, is_multiplicative: bool) -> FloatArray:
    """The values' ratios to their moving average, or their differences from it."""
    trend = moving_average(values, period)
    for row, value in enumerate(values):
        trend[row] = value / trend[row] if is_multiplicative else value - trend[row]
    return trend


@compiled
def discounted_season(
    indices: FloatArray, period: int, is_multiplicative: bool, discount: float
) -> tuple[FloatArray, float]:
    """Each phase's mean of `detrended` values; a cycle has `discount` of the next one's weight.

    The means start at the first value's phase, and average 1 or 0. With them comes the sum of
    squared errors of forecasting each index by the mean so far.
    """
    means, weights = np.full(period, 1.0 if is_multiplicative else 0.0), np.zeros(period)
    squares = 0.0
    for first in range(0, len(indices), period):
        for phase, index in enumerate(indices[first : first + period]):
            if not np.isnan(index):
                error = index - means[phase]
                squares += error**2 if weights[phase] else 0.0
                weights[phase] = discount * weights[phase] + 1
                means[phase] += error / weights[phase]
    middle: float = means.mean()
    return means / middle if is_multiplicative else means - middle, squares


@compiled
def mean_season(values: FloatArray, period: int, is_multiplicative: bool) -> FloatArray:
    """Seasonal indices from the first value's phase on, with a mean of 1 or of 0."""
    indices = detrended(values, period, is_multiplicative)
    return discounted_season(indices, period, is_multiplicative, 1.0)[0]
