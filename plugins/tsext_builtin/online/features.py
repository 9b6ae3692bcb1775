"""One step of one column: its features at three time scales."""

from typing import Any

import numpy as np

from tsext.core import FloatArray, compiled
from tsext_builtin.online.records import is_routine, judge, overshoot, remember
from tsext_builtin.online.state import (
    CHANGE,
    DISCORD,
    FROZEN,
    LEVEL,
    LONG_BLOCK,
    MEAN,
    MEDIUM_BLOCK,
    N_FEATURES,
    N_SHAPES,
    ROUGHNESS,
    SHAPE_LENGTH,
)

# Differences below this share of a value are rounding errors.
_ROUNDING = 1e-12
# Added to a count of repeats, so that a few chance repeats are no record.
_FREE_REPEATS = 4
# An excursion stays in the slowest feature for so many steps.
_ROUTINE_STEPS = (SHAPE_LENGTH + 1) * LONG_BLOCK
# The weight of the change, against the level, in a column's overshoot.
_CHANGE_WEIGHT = 0.7


@compiled
def step_column(
    column: Any, value: float, longest_period: int, scratch: FloatArray
) -> tuple[float, float]:
    """Take a value or NaN. Return its highest excess, at least -1, and its overshoot."""
    is_observed = not np.isnan(value)
    column.n_observed += is_observed
    rounding = _ROUNDING * abs(value) if is_observed else 0.0
    ring, place = column.means[0], column.n_steps % N_SHAPES
    change = value - (ring[place] + ring[place + 1] + ring[place + 2] + ring[place + 3]) / 4
    move = abs(value - ring[place + 3])
    if not np.isnan(move):
        column.n_repeats = column.n_repeats + 1 if move <= rounding else 0
        column.move_sum += move if move > rounding else 0.0
        column.n_moves += 1
    if is_observed:
        column.last = value
    elif np.isnan(ring[place + 1]) and np.isnan(ring[place + 2]) and np.isnan(ring[place + 3]):
        # Only a short gap is filled with the value before it.
        column.last = np.nan

    _judge_both_sides(column, LEVEL, value, rounding)
    _judge_both_sides(column, CHANGE, change, rounding)
    judge(column, DISCORD, _discord(ring, column.n_steps, value, scratch), rounding)
    _step_blocks(column, is_observed, rounding, scratch)
    column.n_steps += 1
    if not is_observed:
        return -1.0, 0.0
    judge(column, FROZEN, column.n_repeats + _FREE_REPEATS, 0.0)

    excess = -1.0
    for feature in range(N_FEATURES):
        excess = max(excess, column.excess[feature])
    if max(column.excess[LEVEL], column.excess[LEVEL + 1]) > 0:
        column.routine_steps = 0
    elif is_routine(column, LEVEL, value) or is_routine(column, LEVEL + 1, -value):
        column.routine_steps = _ROUTINE_STEPS
    else:
        column.routine_steps = max(column.routine_steps - 1, 0)
    height = _overshoot_either_side(column, LEVEL, value, rounding)
    jump = _overshoot_either_side(column, CHANGE, change, rounding)
    remember(column, longest_period)
    return excess, height + _CHANGE_WEIGHT * (jump - height)


@compiled
def _step_blocks(column: Any, is_observed: bool, rounding: float, scratch: FloatArray) -> None:
    """Add the step to the medium and the long block, and judge those that it completes."""
    for slot, length in enumerate((MEDIUM_BLOCK, LONG_BLOCK)):
        column.block_sums[slot] += column.last
        column.block_gaps[slot] += not is_observed
        if (column.n_steps + 1) % length:
            continue
        is_known = 4 * column.block_gaps[slot] <= length and column.n_observed > 0
        mean = column.block_sums[slot] / length if is_known else np.nan
        column.block_sums[slot], column.block_gaps[slot] = 0.0, 0
        number, scale = column.n_steps // length, slot + 1
        distance = _discord(column.means[scale], number, mean, scratch)
        judge(column, DISCORD + scale, distance, rounding)
        if length == LONG_BLOCK:
            mean_move = column.move_sum / column.n_moves if is_known else np.nan
            column.mean_moves[number % SHAPE_LENGTH] = mean_move
            column.move_sum, column.n_moves = 0.0, 0
            _judge_both_sides(column, MEAN, mean, rounding)
            # The root makes a calm as visible as a storm.
            _judge_both_sides(column, ROUGHNESS, np.sqrt(column.mean_moves.sum()), 0.0)


@compiled
def _discord(ring: FloatArray, number: int, mean: float, scratch: FloatArray) -> float:
    """Store a mean, and return the distance from the shape that it ends to the nearest earlier."""
    place = number % N_SHAPES
    ring[SHAPE_LENGTH + place] = mean
    if place >= N_SHAPES - SHAPE_LENGTH:
        ring[SHAPE_LENGTH + place - N_SHAPES] = mean
    first, second, third = ring[place + 1], ring[place + 2], ring[place + 3]
    for other in range(N_SHAPES):
        scratch[other] = (
            (ring[other + 1] - first) ** 2
            + (ring[other + 2] - second) ** 2
            + (ring[other + 3] - third) ** 2
            + (ring[other + 4] - mean) ** 2
        )
    for overlapping in range(place - SHAPE_LENGTH + 1, place + SHAPE_LENGTH):
        scratch[overlapping % N_SHAPES] = np.inf
    # Squares sort as their bits do, with NaN last, and a minimum of integers is vectorised.
    bits = scratch.view(np.uint64)
    lowest = bits[0]
    for other in range(N_SHAPES):
        lowest = min(lowest, bits[other])
    bits[0] = lowest
    has_neighbour = scratch[0] < np.inf and number >= 3 * SHAPE_LENGTH
    return float(np.sqrt(scratch[0])) if has_neighbour else np.nan


@compiled
def _judge_both_sides(column: Any, feature: int, value: float, rounding: float) -> None:
    judge(column, feature, value, rounding)
    judge(column, feature + 1, -value, rounding)


@compiled
def _overshoot_either_side(column: Any, feature: int, value: float, rounding: float) -> float:
    above = overshoot(column, feature, value, rounding)
    return max(above, overshoot(column, feature + 1, -value, rounding))
