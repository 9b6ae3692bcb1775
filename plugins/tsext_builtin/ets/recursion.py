"""The recursion of exponential smoothing, in error-correction form.

A state is the level, the trend, the number of values behind a level that was not fitted, and then
the season from the next step's phase on.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray
from tsext_builtin.ets.optional_numba import compiled

# A value beyond this multiple of its forecast says nothing about a multiplicative season.
_LARGEST_RATIO = 100.0


@compiled
def expected(base: Any, season: Any, is_multiplicative: bool) -> Any:
    """The one-step forecast, from the level plus the damped trend; for numbers or lanes."""
    return base * season if is_multiplicative else base + season


@compiled
def corrected(
    base: Any, trend: Any, season: Any, error: Any, rates: Any, is_multiplicative: bool
) -> tuple[Any, Any, Any]:
    """The level, the trend and the season after an error; for numbers or lanes."""
    alpha, beta, gamma = rates
    of_level = error / season if is_multiplicative else error
    level = base + alpha * of_level
    # As in Winters' method and statsmodels, a ratio is taken to the new level.
    of_season = error / level if is_multiplicative else error
    return level, trend + beta * of_level, season + gamma * of_season


@compiled
def filter_states(
    values: FloatArray,
    starts: IntArray,
    ends: IntArray,
    end_bounds: IntArray,
    initial: FloatArray,
    periods: IntArray,
    is_multiplicative: NDArray[np.bool_],
    all_rates: FloatArray,
    states: FloatArray,
) -> None:
    """Take each column from its state at `starts`, and write its `states` at `ends`."""
    for column in range(len(starts)):
        alpha, beta, gamma, phi = all_rates[column]
        level, trend, count = initial[column, :3]
        seasons, period = initial[column, 3:].copy(), periods[column]
        is_ratio, row, phase = is_multiplicative[column], starts[column], 0
        for end in range(end_bounds[column], end_bounds[column + 1]):
            while row < ends[end]:
                value, season = values[row], seasons[phase]
                trend *= phi
                level += trend
                if not np.isnan(value):
                    forecast = expected(level, season, is_ratio)
                    count += 1
                    # A level that was not fitted starts as a running mean.
                    rates = max(alpha, 1 / count), beta, gamma
                    level, trend, season = corrected(
                        level, trend, season, value - forecast, rates, is_ratio
                    )
                    if not is_ratio or 0 < value < _LARGEST_RATIO * forecast:
                        seasons[phase] = season
                row, phase = row + 1, phase + 1 if phase + 1 < period else 0
            states[end, 0], states[end, 1], states[end, 2] = level, trend, count
            for step in range(states.shape[1] - 3):
                states[end, 3 + step] = seasons[(phase + step) % period]
