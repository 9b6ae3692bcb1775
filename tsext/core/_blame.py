"""Each column's part in an anomaly, from that column alone."""

from collections.abc import Sequence

import numpy as np

from tsext.core._record import FloatArray, IntArray
from tsext.core._stretches import Stretches

#: A jump is measured from the mean of so many steps before it.
JUMP_REACH = 64
# Added to a column's usual jump and to its usual ranges, in standardised units.
_LEAST_UNIT = 0.05
_STEPS_PER_PASS = 2048
_USUAL, _RANGE_WEIGHT = (0.01, 0.99), 2.0


def usual_limits(series: Sequence[FloatArray], window: int) -> FloatArray:
    """The (low and high, statistic, channel) limits of standardised training series."""
    size = max(_STEPS_PER_PASS, window)
    pieces = (part for one in series for part in np.array_split(one, max(len(one) // size, 1)))
    parts = [
        _statistics(Stretches.whole(one), len(one) - window + 1, window, 0)[:, 0] for one in pieces
    ]
    return np.asarray(np.quantile(np.concatenate(parts, axis=1), _USUAL, axis=1))


def column_scores(
    stretches: Stretches, count: int, limits: FloatArray, window: int, *, causal: bool
) -> FloatArray:
    """A (series, time, channel) score of the last steps; about 1 at the edge of training.

    It is the size of a column's jump, plus a term for a window whose mean or roughness is out of
    range. That term grows slowly, so that a column that moved long ago does not hide a new fault.
    """
    statistics = _statistics(stretches, count, window, 0 if causal else window // 2)
    low, high = limits[:, :, None, None]
    beyond = np.maximum(low - statistics, statistics - high)[1:] / (high - low + _LEAST_UNIT)[1:]
    jumps = statistics[0] / (high[0] + _LEAST_UNIT)
    return np.asarray(jumps + np.log1p(_RANGE_WEIGHT * beyond.max(axis=0).clip(0)))


def _statistics(stretches: Stretches, count: int, window: int, lead: int) -> FloatArray:
    """The last steps' jumps, and the mean and roughness of the window that ends `lead` later."""
    values, length = stretches.values, stretches.values.shape[1]
    steps = np.arange(length - count, length)
    ends = np.minimum(steps + lead, length - 1)
    firsts = np.minimum(stretches.firsts[:, steps], steps)
    ends = np.where(stretches.firsts[:, ends] == firsts, ends, steps) + 1
    starts = np.maximum(ends - window, firsts)
    sums, moves = np.zeros((2, len(values), length + 1, values.shape[2]))
    np.cumsum(values, axis=1, out=sums[:, 1:])
    np.cumsum(np.abs(np.diff(values, axis=1)), axis=1, out=moves[:, 2:])
    before = _means(sums, np.maximum(steps - JUMP_REACH, firsts), np.maximum(steps, firsts + 1))
    roughness = np.sqrt(_means(moves, starts + 1, ends).clip(0))
    return np.stack([np.abs(values[:, steps] - before), _means(sums, starts, ends), roughness])


def _means(sums: FloatArray, starts: IntArray, stops: IntArray) -> FloatArray:
    """From running sums, each series' mean from each of its starts up to the stop; 0 if empty."""
    series, counts = np.arange(len(sums))[:, None], (stops - starts).clip(1)[..., None]
    return np.asarray((sums[series, stops] - sums[series, starts]) / counts)
