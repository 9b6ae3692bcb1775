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
def mean_season(values: FloatArray, period: int, is_multiplicative: bool) -> FloatArray:
    """Seasonal indices from the first value's phase on, with a mean of 1 or of 0."""
    neutral = 1.0 if is_multiplicative else 0.0
    totals, counts = np.zeros(period), np.zeros(period)
    for row, trend in enumerate(moving_average(values, period)):
        index = values[row] / trend if is_multiplicative else values[row] - trend
        if not np.isnan(index):
            totals[row % period] += index
            counts[row % period] += 1
    for phase in range(period):
        totals[phase] = totals[phase] / counts[phase] if counts[phase] else neutral
    middle: float = totals.mean()
    return totals / middle if is_multiplicative else totals - middle
