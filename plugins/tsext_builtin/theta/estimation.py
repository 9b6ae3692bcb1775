"""Least squares for the Theta method.

For a given alpha, the forecasts are linear in the initial level and in the line's weight. So those
are solved for, and one pass tries an alpha in each lane, for all four variants.

A variant is (has an optimised theta, has a dynamic line).
"""

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, compiled
from tsext.lanes import LANES, if_less, load, spread, store
from tsext_builtin.ets.decomposition import detrended, discounted_season
from tsext_builtin.theta.recursion import N_LEADING, NEGLIGIBLE, follow, revised_line

_LOWEST_ALPHA, _HIGHEST_ALPHA = 0.1, 0.99
# Each pass narrows the range of alpha to two steps of the grid before it.
_N_PASSES = 3
# The normal quantile of the 90% test for a season.
_SEASON_TEST = 1.645
# A season with a smaller ratio than this is taken as additive.
_SMALLEST_INDEX = 0.01
# A lower discount of earlier cycles must leave no more than this share of the squared errors.
_DISCOUNTS, _DISCOUNT_GAIN = (1.0, 0.95, 0.9, 0.8, 0.7, 0.5, 0.3), 0.98
# With a season this long, steps are short, and an error tends to last some of them and then fade.
_SHORTEST_FADING = 24
# Another alpha must leave no more than this share of the errors up to a season ahead.
_SLOW_ALPHAS, _SLOW_GAIN = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4), 0.95


@compiled
def _is_seasonal(values: FloatArray, period: int) -> bool:
    """The test of the autocorrelation at the season's lag."""
    if period == 1 or len(values) < 2 * period:
        return False
    centred = values - np.nanmean(values)
    for row, value in enumerate(centred):
        centred[row] = 0 if np.isnan(value) else value
    total, spread_of_lag, correlation = centred @ centred, 1.0, 0.0
    for lag in range(1, period + 1):
        spread_of_lag += 2 * correlation**2
        correlation = (centred[lag:] @ centred[:-lag]) / total
    return bool(abs(correlation) > _SEASON_TEST * np.sqrt(spread_of_lag / len(values)))


@compiled
def _recent_season(values: FloatArray, period: int, is_ratio: bool) -> FloatArray:
    """The seasonal indices, with less weight on earlier cycles if the season has been changing."""
    indices = detrended(values, period, is_ratio)
    best, least = discounted_season(indices, period, is_ratio, _DISCOUNTS[0])
    for discount in _DISCOUNTS[1:]:
        season, squares = discounted_season(indices, period, is_ratio, discount)
        if squares < _DISCOUNT_GAIN * least:
            best, least = season, squares
    return best


@compiled
def _errors_ahead(values: FloatArray, period: int, alpha: float) -> float:
    """The summed root squared errors of plain smoothing, a step and each quarter season ahead."""
    lags = np.array([1, period // 4, period // 2, 3 * period // 4, period])
    level, squares = values[:period].mean(), np.zeros(len(lags))
    for row in range(len(values) - period):
        level += alpha * (values[row] - level)
        for number, lag in enumerate(lags):
            squares[number] += (values[row + lag] - level) ** 2
    return float(np.sqrt(squares).sum())


@compiled
def _alpha_for_a_season(values: FloatArray, period: int, alpha: float) -> float:
    """`alpha`, or a lower one that forecasts a whole season clearly better."""
    best, least = alpha, _SLOW_GAIN * _errors_ahead(values, period, alpha)
    for slow in _SLOW_ALPHAS:
        errors = _errors_ahead(values, period, slow)
        if slow < alpha and errors < least:
            best, least = slow, errors
    return best


@compiled
def _lines(values: FloatArray) -> FloatArray:
    """Rows of the value with gaps filled, and the intercept and slope before it, up to the end."""
    table = np.zeros((len(values) + 1, 3))
    value, intercept, slope, count, mean = 0.0, 0.0, 0.0, 0.0, 0.0
    for row in range(len(values)):
        value = value if np.isnan(values[row]) else values[row]
        intercept, slope, count, mean = revised_line(slope, count, mean, value)
        table[row, 0], table[row + 1, 1], table[row + 1, 2] = value, intercept, slope
    return table


@compiled
def _products(lines: FloatArray, alphas: FloatArray) -> FloatArray:
    """(product, lane) sums of what smoothing from 0 leaves (r), and of its regressors.

    Those are the initial level's weight (d), and the term of the fixed (f) or moving (m) line.
    """
    zero, one, alpha = spread(0.0), spread(1.0), load(alphas, 0)
    level, d, keep, inverse = zero, one, one - alpha, one / alpha
    rr = rd = dd = rf = fd = ff = rm = md = mm = zero
    for row in range(len(lines) - 1):
        r, of_slope = spread(lines[row, 0]) - level, (one - d * keep) * inverse
        f = d * spread(lines[-1, 1]) + of_slope * spread(lines[-1, 2])
        m = d * spread(lines[row, 1]) + of_slope * spread(lines[row, 2])
        rr, rd, dd = rr + r * r, rd + r * d, dd + d * d
        rf, fd, ff = rf + r * f, fd + f * d, ff + f * f
        rm, md, mm = rm + r * m, md + m * d, mm + m * m
        level, d = level + alpha * r, if_less(d, spread(NEGLIGIBLE), zero, d * keep)
    sums = np.empty((9, LANES))
    for number, lanes in enumerate((rr, rd, dd, rf, fd, ff, rm, md, mm)):
        store(sums, number, lanes)
    return sums


@compiled
def _solved(sums: FloatArray, is_optimized: bool, is_dynamic: bool) -> tuple[float, float, float]:
    """The least sum of squares in one lane's products, with its weight and initial level."""
    rr, rd, dd = sums[:3]
    rx, xd, xx = sums[6:] if is_dynamic else sums[3:6]
    cross, square = rx - rd * xd / dd, xx - xd * xd / dd
    weight = min(max(cross / square, 0.0), 1.0) if is_optimized and square > 0 else 0.5
    loss = rr - rd * rd / dd - 2 * weight * cross + weight**2 * square
    return max(loss, 0.0), weight, (rd - weight * xd) / dd


@compiled
def _search(
    lines: FloatArray, variants: NDArray[np.bool_], lowest: float, highest: float, fit: FloatArray
) -> float:
    """Write the best alpha in a range, with its weight and variant; returns the first level."""
    count = len(lines) - 1
    # Sums of squares below this are rounding, and favour no variant.
    floor = 1e-12 * count * np.abs(lines[:, 0]).max() ** 2 + 1e-300
    low, high, least = lowest, highest, np.inf
    alphas, level = np.empty(LANES), 0.0
    for _ in range(_N_PASSES):
        step = (high - low) / (LANES - 1)
        for lane in range(LANES):
            alphas[lane] = low + lane * step
        sums = _products(lines, alphas)
        for is_optimized, is_dynamic in variants:
            for lane in range(LANES):
                loss, weight, start = _solved(sums[:, lane], is_optimized, is_dynamic)
                # Half of AIC's penalty, for theta and for a fixed line, which has seen all values.
                criterion = count * np.log(loss + floor) + is_optimized + 1 - is_dynamic
                if criterion < least:
                    least, level = criterion, start
                    fit[0], fit[1], fit[2], fit[3] = alphas[lane], weight, is_dynamic, is_optimized
        low, high = max(fit[0] - step, lowest), min(fit[0] + step, highest)
    return level


@compiled
def fit_best_variant(
    values: FloatArray, period: int, variants: NDArray[np.bool_], fit: FloatArray, state: FloatArray
) -> None:
    """Write the initial `state` of the best variant, and its `fit`.

    That is alpha, the line's weight, the variant's two flags, the period, whether the season is
    multiplicative, whether the errors are relative, and their mean square.
    """
    period = period if _is_seasonal(values, period) else 1
    is_positive = bool(np.nanmin(values) > 0)
    is_ratio = is_positive and period > 1
    season = _recent_season(values, period, is_ratio) if period > 1 else np.zeros(1)
    if is_ratio and season.min() < _SMALLEST_INDEX:
        is_ratio, season = False, _recent_season(values, period, False)
    adjusted = np.empty(len(values))
    for row, value in enumerate(values):
        adjusted[row] = value / season[row % period] if is_ratio else value - season[row % period]
    first = adjusted[0]
    lines = _lines(adjusted - first)
    level = _search(lines, variants, _LOWEST_ALPHA, _HIGHEST_ALPHA, fit)
    if period >= _SHORTEST_FADING:
        alpha = _alpha_for_a_season(lines[:-1, 0], period, fit[0])
        level = _search(lines, variants, alpha, alpha, fit) if alpha < fit[0] else level
    line = lines[0 if fit[2] else -1]
    state[0], state[1] = level + (1 - fit[1]) * first, 1
    state[2], state[3], state[4], state[5] = first + line[1], line[2], 0, first
    for phase in range(len(state) - N_LEADING):
        state[N_LEADING + phase] = season[phase % period]
    follow(state, fit[:3], adjusted)
    fit[4], fit[5] = period, is_ratio
    fit[6], fit[7] = _likelier_errors(values, adjusted, season, is_ratio, is_positive)


@compiled
def _likelier_errors(
    values: FloatArray, adjusted: FloatArray, season: FloatArray, is_ratio: bool, is_positive: bool
) -> tuple[bool, float]:
    """Whether errors are more likely relative than absolute, and their mean square."""
    absolute = relative = logs = count = 0.0
    for row, value in enumerate(values):
        index = season[row % len(season)]
        forecast = adjusted[row] * index if is_ratio else adjusted[row] + index
        if not np.isnan(value):
            count, absolute = count + 1, absolute + (value - forecast) ** 2
            relative, logs = relative + (value / forecast - 1) ** 2, logs + np.log(forecast)
    if is_positive and relative * np.exp(2 * logs / count) < absolute:
        return True, relative / count
    return False, absolute / count
