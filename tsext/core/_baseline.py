"""A series' baseline: the level and the unit of each column, which wild readings don't move."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core._detection_metric import Flags
from tsext.core._quiet import quietly
from tsext.core._record import FloatArray
from tsext.core._scaling import divide, moments
from tsext.core._sliding_windows import groups_of_one_length

ColumnWeights = Literal["auto", "equal"] | Sequence[float]

# Up to so many readings at each end of a column, and 1% of it, are wild if they lie so many times
# the range of the others beyond those.
_MOST_WILD, _WILD_DISTANCE = 10, 1.5
# An error code is wild in up to this share of a column, if it lies this much farther out.
_MOST_CODES, _CODE_DISTANCE = 0.03, 10.0
_FEWEST_STEPS = 30
# Widens the unit of a column that drifts in training, since it will keep drifting.
_DRIFT_ALLOWANCE, _FEWEST_DRIFT_STEPS = 30.0, 128
# A column's unit is at least its range over this, so that a rare flag is not a huge value.
_UNITS_IN_RANGE = 4.0
# Widens the unit of a two-valued column, whose ordinary flips would outweigh other columns.
_SWITCH_ALLOWANCE = 4.0
# With more constant columns than this, a move of one counts less.
_FEW_IDLE = 4
# Standardised values are clipped to this, which keeps their squares finite in float32.
_LARGEST_VALUE = 1e6


def fit_baselines(
    series: Sequence[FloatArray], weights: ColumnWeights
) -> tuple[list[FloatArray], FloatArray]:
    """Each series without its wild readings, and the (series, 2, channel) scalings of those.

    Columns are judged one by one, so series of one length can be taken side by side.
    """
    width = series[0].shape[1]
    cleaned, scalings = list(series), np.empty((len(series), 2, width))
    for members in groups_of_one_length(series):
        block = without_wild_readings(np.hstack([series[number] for number in members]))
        repeated = weights if isinstance(weights, str) else [*weights] * len(members)
        scalings[members] = fit_scaling(block, repeated).reshape(2, -1, width).swapaxes(0, 1)
        for place, number in enumerate(members):
            cleaned[number] = block[:, place * width : (place + 1) * width]
    return cleaned, scalings


def without_wild_readings(values: FloatArray) -> FloatArray:
    """A (time, channel) array with NaN for the few readings that lie far beyond all others."""
    if len(values) < _FEWEST_STEPS:
        return values
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)

    def beyond(n_left_out: FloatArray, distance: float) -> tuple[Flags, Flags]:
        ranks = np.stack([n_left_out, counts - 1 - n_left_out]).astype(int)
        low, high = np.take_along_axis(ordered, ranks.clip(0), axis=0)
        reach = np.where(counts < _FEWEST_STEPS, np.inf, distance * (high - low))
        return (values < low - reach) | (values > high + reach), high > low

    is_wild, _ = beyond(np.clip(counts // 100, 1, _MOST_WILD), _WILD_DISTANCE)
    is_far, varies = beyond(np.ceil(_MOST_CODES * counts), _CODE_DISTANCE)
    for extreme in (ordered[0], np.take_along_axis(ordered, counts[None] - 1, axis=0)):
        is_wild = is_wild | (is_far & varies & (values == extreme))
    return np.where(is_wild, np.nan, values) if is_wild.any() else values


def fit_scaling(values: FloatArray, weights: ColumnWeights) -> FloatArray:
    """Rows of each column's mean and its unit: the standard deviation over its weight."""
    level, deviation = moments(values)
    if not isinstance(weights, str):
        with quietly():
            return np.stack([level, np.where(weights, deviation / np.array(weights), np.inf)])
    if weights == "equal":
        return np.stack([level, deviation])
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile
    lowest, low, high, highest = quantile(values, [0, 0.0005, 0.9995, 1], axis=0)
    extent = np.where(high > low, high - low, highest - lowest)
    # The share of the variance that lies between the eighths of the data.
    centred = np.nan_to_num(divide(values - level, deviation))
    parts = np.array_split(centred, 8) if len(values) >= _FEWEST_DRIFT_STEPS else [centred]
    drift = np.mean([np.square(part.mean(axis=0)) for part in parts], axis=0)
    widened = deviation * (1 + _DRIFT_ALLOWANCE * drift**2)
    unit = np.maximum(widened, extent / _UNITS_IN_RANGE)
    is_switch = ~((values > lowest) & (values < highest)).any(axis=0)
    return np.stack([level, np.where(is_switch, _SWITCH_ALLOWANCE * unit, unit)])


def first_moves(scalings: FloatArray, weights: ColumnWeights) -> FloatArray:
    """By column, the units that any move counts if it was constant in training.

    That is as much as a value seen just once or, the more columns lie idle, ever less: one of
    many switches is bound to flip some day.
    """
    if not isinstance(weights, str):
        return np.array([_UNITS_IN_RANGE * weight for weight in weights])
    n_idle = np.median((scalings[:, 1] == 0).sum(axis=1)) if weights == "auto" else 1
    return np.full(scalings.shape[2], _UNITS_IN_RANGE / max(float(n_idle) / _FEW_IDLE, 1))


def standardize(values: FloatArray, scaling: FloatArray, first_move: FloatArray) -> FloatArray:
    """Bring (..., time, channel) values to the units of a (..., 2, channel) scaling."""
    level, unit = scaling[..., :1, :], scaling[..., 1:, :]
    centred = values - level
    if not unit.all():
        moves = np.sign(centred) * (np.abs(centred) > 1e-9 * np.abs(level)) * first_move
        centred = np.where(unit > 0, centred, moves)
    centred /= np.where(unit > 0, unit, 1)
    return np.asarray(centred.clip(-_LARGEST_VALUE, _LARGEST_VALUE, out=centred))
