"""Stepping a fleet of series, and joining each one's columns into a score."""

from typing import Any

import numpy as np

from tsext.core import FloatArray, IntArray, compiled
from tsext_builtin.online.features import step_column
from tsext_builtin.online.records import nth_highest
from tsext_builtin.online.state import ALARM_STEPS, N_PERIODS, N_SHAPES

_STRANGEST, _TOGETHER = 0, 1
# More columns have more chance records, so each doubling of them widens the margin: by this or,
# if some column breaks a record in most periods, by that usual excess.
_MARGIN_PER_DOUBLING = 0.04
# Added to the margins of a column during a routine excursion.
_ROUTINE_MARGIN = 0.5
# The share of its usual peak, plus one, at which the columns' joint evidence is an alarm.
_JOINT_SHARE = 0.85
# After an alarm the bar is this multiple of its score, up to a limit, and then sinks.
_BAR_FACTOR, _HIGHEST_BAR, _BAR_DECAY = 1.5, 6.0, 0.99


@compiled
def advance(
    series: Any,
    columns: Any,
    numbers: IntArray,
    bounds: IntArray,
    values: FloatArray,
    longest_period: int,
) -> FloatArray:
    """Feed rows `bounds[i]` to `bounds[i + 1]` of `values` to series `numbers[i]`, in place.

    Each row of the result holds a step's score and then its columns' scores.
    """
    scores, scratch = np.zeros((len(values), 1 + values.shape[1])), np.empty(N_SHAPES)
    for part, number in enumerate(numbers):
        own, own_columns = series[number, 0], columns[number]
        for row in range(bounds[part], bounds[part + 1]):
            _step(own, own_columns, values[row], longest_period, scratch, scores[row])
    return scores


@compiled
def _step(
    series: Any,
    columns: Any,
    values: FloatArray,
    longest_period: int,
    scratch: FloatArray,
    scores: FloatArray,
) -> None:
    strangest, n_observed = -1.0, 0
    together, loudest, unexplained, loudest_unexplained = 0.0, 0.0, 0.0, 0.0
    for channel, value in enumerate(values):
        column = columns[channel]
        excess, overshoot = step_column(column, value, longest_period, scratch)
        evidence = np.log2(1 + 2 * overshoot) if overshoot else 0.0
        together, loudest = together + evidence, max(loudest, evidence)
        if column.routine_steps:
            excess = min(excess, max(excess - _ROUTINE_MARGIN, 0.0))
        else:
            unexplained += evidence
            loudest_unexplained = max(loudest_unexplained, evidence)
        strangest = max(strangest, excess)
        n_observed += not np.isnan(value)
        scores[1 + channel] = 1 + excess + overshoot
    if not n_observed:
        return
    doublings = np.log2(n_observed) if n_observed > 1 else 0.0
    margin = max(_MARGIN_PER_DOUBLING, series.usual_peak[_STRANGEST])
    alone = (1 + strangest) / (1 + doublings * margin)
    # The loudest column is left out, as one column alone must break a record.
    joint = (unexplained - loudest_unexplained) / (1 + series.usual_peak[_TOGETHER]) / _JOINT_SHARE
    scores[0] = _after_alarms(series, max(alone, joint))
    _remember(series, strangest, together - loudest, longest_period)


@compiled
def _after_alarms(series: Any, score: float) -> float:
    """Lower a score by the bar that earlier alarms have raised, so that a storm is one alarm."""
    place = series.n_observed % ALARM_STEPS
    earlier, series.recent_scores[place] = series.recent_scores[place], score
    bar = min(_BAR_FACTOR * earlier, _HIGHEST_BAR) if earlier > 1 else 1.0
    series.raised_bar = max(series.raised_bar * _BAR_DECAY, bar)
    return float(score / series.raised_bar)


@compiled
def _remember(series: Any, strangest: float, together: float, period_length: int) -> None:
    series.open_peak[_STRANGEST] = max(series.open_peak[_STRANGEST], strangest)
    series.open_peak[_TOGETHER] = max(series.open_peak[_TOGETHER], together)
    series.n_observed += 1
    if series.n_observed % period_length:
        return
    count = series.n_observed // period_length
    for kind in (_STRANGEST, _TOGETHER):
        series.peaks[kind, count % N_PERIODS], series.open_peak[kind] = series.open_peak[kind], 0.0
        # Periods still to come hold 0, and so does the median until two have passed.
        rank = min(count + 1, N_PERIODS) // 2
        series.usual_peak[kind] = nth_highest(series.peaks[kind], rank)
