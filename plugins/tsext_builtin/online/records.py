"""Judging a feature's value by the peaks that the feature has reached before."""

from typing import Any

import numpy as np

from tsext.core import compiled
from tsext_builtin.online.state import N_FEATURES, N_PERIODS, N_TWO_SIDED

# By feature: the steps that it spans, and the share of its range by which it must beat a record.
_SPANS = np.array([1, 1, 1, 1, 16, 16, 64, 64, 4, 16, 64, 1])
_MARGINS = np.array([0.05, 0.05, 0.2, 0.2, 0.15, 0.15, 0.25, 0.25, 0.25, 0.1, 0.08, 2.0])
# Records fall easily in a short history, so the margins start wider, by this over its length.
_WARM_UP_MARGINS = 60 * _SPANS**0.25
# A feature is judged once so many periods have a peak, and are long enough to show its range.
_FEWEST_PERIODS, _SHORTEST_PERIODS = 4, np.array([1, 1, 1, 1, 64, 64, 64, 64, 4, 16, 64, 1])
# A peak so many times higher than a value was another kind of event, and is no precedent for it.
_LONE_PEAK_REACH = 1.7
# A peak that has recurred reaches farther down, since each time the values climb up to it.
_RECURRING_PEAK_REACH, _RECURRING_RATIO = 10.0, 1.15
# An excursion is routine if it is so many usual ranges high, and two earlier ones agree this well.
_EXCURSION_HEIGHT, _ROUTINE_RATIO = 1.4, 1.05
# The excess of a feature's first move, for which there is no range to measure by.
_FIRST_MOVE = 1.0
# Values are held back for between one and two times so many steps.
_HOLD_STEPS = 16


@compiled
def judge(column: Any, feature: int, value: float, rounding: float) -> None:
    """Note a feature's value, and set its excess: positive if it is clearly without precedent."""
    floor = column.floor[feature]
    if not np.isnan(value):
        column.incoming[feature] = max(column.incoming[feature], value)
    if np.isnan(value) or np.isnan(floor):
        column.excess[feature] = -np.inf
        return
    record = column.record[feature]
    if value > column.usual_peak[feature] + rounding:
        novelty = _novelty(column, feature, value, rounding)
    else:
        novelty = (value - record) / (record - floor) if record > floor + rounding else -1.0
    margin = _MARGINS[feature] + _WARM_UP_MARGINS[feature] / column.n_observed
    column.excess[feature] = novelty - margin


@compiled
def _novelty(column: Any, feature: int, value: float, rounding: float) -> float:
    """How far a high value lies from the nearest peaks below and above it, relative to them."""
    floor = column.floor[feature]
    below, above, next_above = column.usual_peak[feature], np.inf, np.inf
    for period in range(N_PERIODS + 2):
        if period < N_PERIODS:
            peak = column.peaks[feature, period]
        else:
            peak = column.open_peak[feature] if period == N_PERIODS else column.released[feature]
        if peak < value - rounding:
            below = max(below, peak)
        else:
            above, next_above = min(above, peak), min(next_above, max(above, peak))
    novelty = (value - below) / (below - floor) if below > floor + rounding else _FIRST_MOVE
    if above == np.inf:
        return float(novelty)
    has_recurred = next_above - floor < _RECURRING_RATIO * (above - floor)
    reach = _RECURRING_PEAK_REACH if has_recurred else _LONE_PEAK_REACH
    ratio = (above - floor) / (value - floor)
    return float(min(novelty, ratio / reach - 1) if ratio > reach else 1 / ratio - 1)


@compiled
def overshoot(column: Any, feature: int, value: float, rounding: float) -> float:
    """By how many usual ranges a value lies above the usual peak; 0 if it does not."""
    usual, floor = column.usual_peak[feature], column.floor[feature]
    if not value > usual + rounding:
        return 0.0
    return float((value - usual) / (usual - floor)) if usual > floor + rounding else _FIRST_MOVE


@compiled
def is_routine(column: Any, feature: int, value: float) -> bool:
    """Whether a value is part of an excursion to a height that two separate ones have reached."""
    floor = column.floor[feature]
    height = value - floor
    if not height > max(_EXCURSION_HEIGHT * (column.usual_peak[feature] - floor), 0.0):
        return False
    for first in range(N_PERIODS):
        lower = column.peaks[feature, first] - floor
        if height / _ROUTINE_RATIO < lower < height * _RECURRING_PEAK_REACH:
            for second in range(N_PERIODS):
                higher = column.peaks[feature, second] - floor
                if abs(first - second) > 1 and lower <= higher <= lower * _ROUTINE_RATIO:
                    return True
    return False


@compiled
def remember(column: Any, longest_period: int) -> None:
    """After an observed step: when it is time, release held values and close the period."""
    hold = min(column.period_length, _HOLD_STEPS)
    if column.n_observed % hold:
        return
    for feature in range(N_FEATURES):
        column.released[feature] = column.held[feature]
        column.open_peak[feature] = max(column.open_peak[feature], column.held[feature])
        column.held[feature], column.incoming[feature] = column.incoming[feature], -np.inf
    column.period_filled += hold
    if column.period_filled >= column.period_length:
        _close_period(column, longest_period)
        _summarize_periods(column)


@compiled
def _close_period(column: Any, longest_period: int) -> None:
    """Store the open peaks. To make room, join the periods in pairs, or drop the oldest."""
    peaks = column.peaks
    if column.n_periods == N_PERIODS:
        is_growing = column.period_length < longest_period
        column.n_periods = N_PERIODS // 2 if is_growing else N_PERIODS - 1
        column.period_length *= 2 if is_growing else 1
        for feature in range(N_FEATURES):
            for period in range(N_PERIODS):
                if period >= column.n_periods:
                    peaks[feature, period] = -np.inf
                elif is_growing:
                    pair = peaks[feature, 2 * period], peaks[feature, 2 * period + 1]
                    peaks[feature, period] = max(pair)
                else:
                    peaks[feature, period] = peaks[feature, period + 1]
    for feature in range(N_FEATURES):
        peaks[feature, column.n_periods] = column.open_peak[feature]
        column.open_peak[feature] = -np.inf
    column.n_periods += 1
    column.period_filled = 0


@compiled
def _summarize_periods(column: Any) -> None:
    for feature in range(N_FEATURES):
        peaks, count = column.peaks[feature], 0
        for peak in peaks:
            count += peak > -np.inf
        is_ready = count >= _FEWEST_PERIODS and column.period_length >= _SHORTEST_PERIODS[feature]
        column.usual_peak[feature] = nth_highest(peaks, count // 2) if is_ready else np.nan
    for feature in range(N_FEATURES):
        usual = column.usual_peak[feature]
        floor = -column.usual_peak[feature ^ 1] if feature < N_TWO_SIDED else 0.0
        column.floor[feature] = np.nan if np.isnan(usual) else floor
        column.record[feature] = usual
        for peak in column.peaks[feature]:
            if column.record[feature] < peak <= floor + _LONE_PEAK_REACH * (usual - floor):
                column.record[feature] = peak


@compiled
def nth_highest(values: Any, rank: int) -> float:
    """The value at place `rank`, from 0, in falling order. Counting beats sorting so few."""
    result = np.inf
    for value in values:
        n_higher = 0
        for other in values:
            n_higher += other > value
        if n_higher <= rank:
            result = min(result, value)
    return result
