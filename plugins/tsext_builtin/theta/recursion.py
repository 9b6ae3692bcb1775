"""The state-space form of the Theta method (Fiorucci and others, 2016).

A state is the smoothed level, what remains of the initial level's weight, the intercept and the
slope of the regression on time, the count and the mean of the values behind that, and then the
season from the next step's phase on. The weight of the line is 1 - 1 / theta.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray, compiled

N_LEADING = 6
#: Smaller weights count as 0, since arithmetic near underflow is slow.
NEGLIGIBLE = 1e-30


@compiled
def revised_line(slope: float, count: float, mean: float, value: float) -> tuple[float, ...]:
    """The intercept, slope, count and mean of a regression on time, after one more value."""
    count += 1
    slope = ((count - 2) * slope + 6 * (value - mean) / count) / (count + 1)
    mean += (value - mean) / count
    return mean - slope * (count + 1) / 2, slope, count, mean


@compiled
def _forecast(state: Any, alpha: float, weight: float) -> float:
    level, decay, intercept, slope, _, _ = state
    return float(level + weight * (decay * intercept + (1 - decay * (1 - alpha)) / alpha * slope))


@compiled
def _advanced(state: Any, value: float, alpha: float, is_dynamic: bool) -> Any:
    level, decay, intercept, slope, count, mean = state
    if is_dynamic:
        intercept, slope, count, mean = revised_line(slope, count, mean, value)
    decay = decay * (1 - alpha) if decay > NEGLIGIBLE else 0.0
    return level + alpha * (value - level), decay, intercept, slope, count, mean


@compiled
def _leading(state: FloatArray) -> Any:
    return state[0], state[1], state[2], state[3], state[4], state[5]


@compiled
def filter_states(
    values: FloatArray,
    starts: IntArray,
    ends: IntArray,
    end_bounds: IntArray,
    initial: FloatArray,
    periods: IntArray,
    is_multiplicative: NDArray[np.bool_],
    parameters: FloatArray,
    states: FloatArray,
) -> None:
    """Take each column from its state at `starts`, and write its `states` at `ends`.

    A row of `parameters` is alpha, the line's weight, and whether the line is revised.
    """
    for column in range(len(starts)):
        alpha, weight, is_dynamic = parameters[column]
        state, seasons = _leading(initial[column]), initial[column, N_LEADING:]
        period, row, phase = periods[column], starts[column], 0
        for end in range(end_bounds[column], end_bounds[column + 1]):
            while row < ends[end]:
                value, index = values[row], seasons[phase]
                value = value / index if is_multiplicative[column] else value - index
                if np.isnan(value):
                    value = _forecast(state, alpha, weight)
                state = _advanced(state, value, alpha, is_dynamic > 0)
                row, phase = row + 1, phase + 1 if phase + 1 < period else 0
            for number, entry in enumerate(state):
                states[end, number] = entry
            for step in range(states.shape[1] - N_LEADING):
                states[end, N_LEADING + step] = seasons[(phase + step) % period]


@compiled
def follow(state: FloatArray, parameters: FloatArray, values: FloatArray) -> None:
    """Replace seasonally adjusted values, or NaN for unknown ones, by their one-step forecasts."""
    alpha, weight, is_dynamic = parameters
    leading = _leading(state)
    for row, value in enumerate(values):
        values[row] = forecast = _forecast(leading, alpha, weight)
        leading = _advanced(leading, forecast if np.isnan(value) else value, alpha, is_dynamic > 0)


@compiled
def extrapolate(states: FloatArray, parameters: FloatArray, horizon: int) -> FloatArray:
    """The (state, step) forecasts without their season."""
    forecasts = np.full((len(states), horizon), np.nan)
    for number in range(len(states)):
        follow(states[number], parameters[number], forecasts[number])
    return forecasts
