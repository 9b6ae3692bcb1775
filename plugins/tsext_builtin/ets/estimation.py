"""Maximum likelihood for exponential smoothing, and the choice of a form by AICc.

The likelihood is a sum of squares: of the errors or, if these are relative, of the errors times
the forecasts' geometric mean. Levenberg-Marquardt lowers it. One pass over the series runs a set
of parameters in each lane, for the differences behind a Jacobian or for a line search.

A point is alpha, beta and gamma as shares of their limits, phi, and the initial level, trend and
season. A form is (has relative errors, has a trend, is damped, has a season, is multiplicative,
reverts).
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray
from tsext_builtin.ets.decomposition import mean_season
from tsext_builtin.ets.optional_numba import LANES, compiled, if_less, load, spread, store
from tsext_builtin.ets.recursion import corrected, expected

Flags = NDArray[np.bool_]

_N_RATES, _LEVEL, _TREND, _SEASON = 4, 4, 5, 6
_LOWEST, _HIGHEST = np.array([1e-4, 1e-4, 1e-4, 0.8]), np.array([1 - 1e-4] * 3 + [0.98])
# The search begins at the best of these, one in each lane.
_STARTS = np.array([*itertools.product((0.03, 0.2, 0.5, 0.9), (0.01, 0.2), (0.02, 0.35), [0.97])])
_REVERTING_STARTS = np.array(
    [*itertools.product((0.5, 0.9), (0.5, 0.95), (0.02, 0.35), (0.82, 0.95))]
)
_STEP_LENGTHS = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.1, 0.04, 0.01, 1.2, 1.5, 2, 3, 5, 8])
_DIFFERENCE = 1e-6
_MOST_ITERATIONS = 60
# The search stops when a step gains less than this in twice the log-likelihood.
_TOLERANCE = 1e-3
# Errors below this many standard deviations are rounding, and favour no form.
_ROUNDING = 1e-7
# The initial season starts from a decomposition of this many seasons.
_FIRST_SEASONS = 4
# A product of this many ratios stays within the range of a float.
_RATIOS_PER_LOG = 32


@compiled
def _highest_beta(alpha: Any, gamma: Any, period: int) -> Any:
    """In each lane, alpha, or the beta beyond which the trend may amplify the season's errors."""
    if period == 1:
        return alpha
    one, half = spread(1.0), spread(0.5)
    # The trend must swing more slowly than the season, and down to half as fast if gamma is large.
    margin = gamma / alpha * spread(np.tan(np.pi / period) / np.pi)
    frequency = spread(2 * np.sin(np.pi / period)) * (one - if_less(margin, half, margin, half))
    limit = (one - half * (alpha + gamma)) * frequency * frequency
    return if_less(alpha, limit, alpha, limit)


@compiled
def _run(values: FloatArray, form: Flags, points: FloatArray, errors: FloatArray) -> FloatArray:
    """Write the (time, lane) errors of (parameter, lane) points, whose seasons are overwritten.

    The rows of the result are the sum of squares, the unit of the errors in it, beta and gamma.
    """
    is_relative, is_multiplicative, period = form[0], form[4], len(points) - _SEASON
    zero, one = spread(0.0), spread(1.0)
    alpha, phi = load(points, 0), load(points, 3)
    gamma = load(points, 2) * (one - alpha)
    # A reverting trend takes back up to all of what an error added to the level.
    limit = alpha - alpha / phi if form[5] else _highest_beta(alpha, gamma, period)
    beta = load(points, 1) * limit
    level, trend = load(points, _LEVEL), load(points, _TREND)
    result, logs, phase, count = np.empty((4, LANES)), np.zeros(LANES), _SEASON, 0
    squares, lowest, product = zero, one, one
    for first in range(0, len(values), _RATIOS_PER_LOG):
        for row in range(first, min(first + _RATIOS_PER_LOG, len(values))):
            trend = phi * trend
            level, error = level + trend, zero
            if not np.isnan(values[row]):
                season = load(points, phase)
                forecast = expected(level, season, is_multiplicative)
                error = spread(values[row]) - forecast
                level, trend, season = corrected(
                    level, trend, season, error, (alpha, beta, gamma), is_multiplicative
                )
                store(points, phase, season)
                lowest = if_less(forecast, lowest, forecast, lowest)
                if is_relative:
                    error, product = error / forecast, product * forecast
                squares, count = squares + error * error, count + 1
            store(errors, row, error)
            phase = phase + 1 if phase + 1 < len(points) else _SEASON
        if is_relative:
            store(result, 0, product)
            product = one
            for lane in range(LANES):
                logs[lane] += np.log(result[0, lane])
    store(result, 0, squares)
    store(result, 1, lowest)
    store(result, 2, beta)
    store(result, 3, gamma)
    for lane in range(LANES):
        unit = np.exp(logs[lane] / count)
        is_valid = unit > 0 and (result[1, lane] > 0 or not (is_relative or is_multiplicative))
        loss = result[0, lane] * unit**2
        result[0, lane], result[1, lane] = loss if is_valid and loss < np.inf else np.inf, unit
    return result


@compiled
def _in_all_lanes(point: FloatArray, points: FloatArray) -> None:
    for number in range(len(point)):
        store(points, number, spread(point[number]))


@compiled
def _solve(matrix: FloatArray) -> None:
    """Solve a positive definite system whose right side is its last column, in that column."""
    size = len(matrix)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] / matrix[pivot, pivot]
            for column in range(row, size + 1):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            matrix[row, size] -= matrix[row, column] * matrix[column, size]
        matrix[row, size] /= matrix[row, row]


@compiled
def _direction(gram: FloatArray, point: FloatArray, free: IntArray, damping: float) -> FloatArray:
    """The damped Gauss-Newton step, in which a rate that would pass a bound stops at it.

    `gram` holds the products of the Jacobian's rows and, last, of the errors.
    """
    size = len(free)
    steps, is_held = np.zeros(len(point)), np.zeros(size, dtype=np.bool_)
    for place, number in enumerate(free[:_N_RATES]):
        if number < _N_RATES:
            bound = _LOWEST[number] if gram[place, size] > 0 else _HIGHEST[number]
            is_held[place] = abs(point[number] - bound) < 1e-9
    while True:
        system = gram[:size].copy()
        for place, number in enumerate(free):
            system[place, place] += damping * (gram[size, size] if number < _N_RATES else 1e-6)
            system[place, place] *= 1 + 1e-12
            system[place, size] *= -1
            if is_held[place]:
                weight = 1e20 * (system[place, place] + gram[size, size])
                system[place, place], system[place, size] = weight, weight * steps[number]
        _solve(system)
        # The share of its step that each rate can take.
        reach = np.ones(size)
        for place, number in enumerate(free):
            if not is_held[place]:
                steps[number] = system[place, size]
                if number < _N_RATES and steps[number]:
                    bound = _LOWEST[number] if steps[number] < 0 else _HIGHEST[number]
                    reach[place] = (bound - point[number]) / steps[number]
        first = reach.argmin()
        if not reach[first] < 1:
            return steps
        is_held[first] = True
        steps[free[first]] *= reach[first]


@compiled
def _maximize(
    values: FloatArray, form: Flags, point: FloatArray, free: IntArray, errors: FloatArray
) -> FloatArray:
    """Move the `free` entries of `point` to the maximum; returns its column of `_run`'s result."""
    length, size = len(values), len(free)
    points, rows = np.empty((len(point), LANES)), np.empty((size + 1, length))
    _in_all_lanes(point, points)
    for number in free:
        for lane in range(LANES if number < _N_RATES else 0):
            points[number, lane] = (_REVERTING_STARTS if form[5] else _STARTS)[lane, number]
    best, damping, floor = np.full(4, np.inf), 0.1, length * _ROUNDING**2
    for iteration in range(_MOST_ITERATIONS):
        trials = points.copy()
        result = _run(values, form, points, errors)
        lane = result[0].argmin()
        gain = length * np.log((best[0] + floor) / (result[0, lane] + floor))
        if gain > 0:
            best = result[:, lane].copy()
            for number in free:
                point[number] = trials[number, lane]
            for row in range(length):
                rows[size, row] = errors[row, lane] * best[1]
        # A short step means that the quadratic model was poor, not that the maximum is near.
        is_short = iteration > 0 and (not gain > 0 or _STEP_LENGTHS[lane] < 0.25)
        if best[0] == np.inf or best[0] < floor:
            break
        if gain < _TOLERANCE and (not is_short or damping > 10):
            break
        damping *= 10 if is_short else 0.3
        for first in range(0, size, LANES):
            _in_all_lanes(point, points)
            for lane, number in enumerate(free[first : first + LANES]):
                points[number, lane] += _DIFFERENCE
            units = _run(values, form, points, errors)[1]
            for lane in range(min(LANES, size - first)):
                _difference(errors[:, lane], units[lane], rows[size], rows[first + lane])
        steps = _direction(rows @ rows.T, point, free, damping)
        _in_all_lanes(point, points)
        for number in free:
            for lane in range(LANES):
                trial = point[number] + _STEP_LENGTHS[lane] * steps[number]
                if number < _N_RATES:
                    trial = min(max(trial, _LOWEST[number]), _HIGHEST[number])
                points[number, lane] = trial
    return best


@compiled
def _difference(moved: FloatArray, unit: float, errors: FloatArray, slopes: FloatArray) -> None:
    for row in range(len(errors)):
        slopes[row] = (moved[row] * unit - errors[row]) * (1 / _DIFFERENCE)


@compiled
def _first_point(values: FloatArray, period: int, is_multiplicative: bool) -> FloatArray:
    """No trend, and the level and the season of the first values, the first of them observed."""
    point = np.zeros(_SEASON + period)
    point[3] = 1
    season = mean_season(values[: (_FIRST_SEASONS + 1) * period], period, is_multiplicative)
    count = 0
    for row, value in enumerate(values[: max(period, 4)]):
        if not np.isnan(value):
            index = season[row % period]
            point[_LEVEL] += value / index if is_multiplicative else value - index
            count += 1
    point[_LEVEL] /= count
    for phase in range(period):
        point[_SEASON + phase] = season[phase]
    return point


@compiled
def fit_best_form(
    values: FloatArray,
    period: int,
    forms: Flags,
    longest_fitted_season: int,
    fit: FloatArray,
    state: FloatArray,
) -> None:
    """Write the initial `state` of the form with the lowest AICc, and its `fit`.

    That is the form's number, alpha, beta, gamma, phi, the mean squared error and the number of
    parameters. Nothing is written if no form suits the values.
    """
    count, mean, lowest = 0, 0.0, np.inf
    for value in values:
        if not np.isnan(value):
            count, mean, lowest = count + 1, mean + value, min(lowest, value)
    mean /= count
    deviation = np.sqrt(np.nanmean((values - mean) ** 2))
    errors, least = np.empty((len(values), LANES)), np.inf
    for number in range(len(forms)):
        form = forms[number]
        is_relative, has_trend, is_damped, has_season, is_multiplicative, reverts = form
        own_period = period if has_season else 1
        n_parameters = 1 + own_period + 2 * has_trend - reverts + is_damped + (own_period > 1)
        needs_ratios = is_relative or is_multiplicative
        if needs_ratios and lowest <= 0:
            continue
        centre, scale = (0.0, mean) if needs_ratios else (mean, deviation)
        scaled = (values - centre) / scale
        point = _first_point(scaled, own_period, is_multiplicative)
        is_free = np.zeros(len(point), dtype=np.bool_)
        is_free[0] = is_free[_LEVEL] = True
        is_free[1], is_free[_TREND] = has_trend, has_trend and not reverts
        is_free[2], is_free[3] = own_period > 1, is_damped
        # The level stands for one phase of the season.
        is_free[_SEASON + 1 :] = own_period <= longest_fitted_season
        loss, unit, beta, gamma = _maximize(scaled, form, point, np.nonzero(is_free)[0], errors)
        squares = loss * (scale / deviation) ** 2 / count + _ROUNDING**2
        # The variance counts as a parameter too.
        penalty = 2 * (n_parameters + 1) * count / max(count - n_parameters - 2, 0.5)
        penalty += 1e6 * max(n_parameters + 1 - count, 0)
        criterion = count * np.log(squares) + penalty
        if criterion < least:
            least = criterion
            fit[0], fit[1], fit[2], fit[3], fit[4] = number, point[0], beta, gamma, point[3]
            fit[5], fit[6] = loss / count * (1 / unit if is_relative else scale) ** 2, n_parameters
            middle = point[_SEASON:].mean()
            size, shift = (middle, 0.0) if is_multiplicative else (1.0, middle)
            state[0] = centre + scale * (point[_LEVEL] * size + shift)
            state[1] = scale * point[_TREND] * size
            for phase in range(len(state) - 3):
                index = point[_SEASON + phase % own_period]
                state[3 + phase] = index / size if is_multiplicative else (index - shift) * scale
