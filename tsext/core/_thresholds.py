"""Where an anomaly threshold lies, given the training scores."""

import math
from typing import NamedTuple

import numpy as np

from tsext.core._record import FloatArray

# The largest share of training steps that the default threshold flags.
_MOST_FLAGGED = 0.05


class ThresholdMargins(NamedTuple):
    """How far a detector's default threshold lies, at least, above the median training score."""

    #: In robust standard deviations of the training scores.
    deviations: float
    #: As a multiple of the median, since new data scores higher than what was fitted.
    ratio: float


def robust_threshold(scores: FloatArray, margins: ThresholdMargins) -> float:
    """The lowest threshold that keeps both margins, and flags few of the scores."""
    median = quantile(scores, 0.5)
    deviation = 1.4826 * quantile(np.abs(scores - median), 0.5)
    least = max(margins.ratio * median, quantile(scores, 1 - _MOST_FLAGGED))
    return above_rounding(max(median + margins.deviations * deviation, least))


def above_rounding(threshold: float) -> float:
    """A threshold that rounding alone lifts no ordinary score above."""
    return threshold + 1e-6 * abs(threshold) + 1e-9


def quantile(scores: FloatArray, level: float) -> float:
    """`np.quantile` without its checks, which take most of its time on a fleet's short series."""
    place, ordered = level * (len(scores) - 1), np.sort(scores)
    low, high = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return low + place % 1 * (high - low)
