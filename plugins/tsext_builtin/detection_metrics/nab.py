"""The Numenta Anomaly Benchmark's score."""

from typing import Literal

import numpy as np

from tsext.core import Flags, FloatArray, param, runs
from tsext_builtin.detection_metrics.counts import AlarmMetric

_NAB_WEIGHTS = {"standard": (0.11, 1.0), "low_fp": (0.22, 1.0), "low_fn": (0.11, 2.0)}


class NABScore(AlarmMetric):
    """The Numenta benchmark's score, with each true event as a window.

    An alarm at the start of every window and no other scores 100, silence 0, and many false alarms
    less than that.

    References
    ----------
    Lavin and Ahmad, "Evaluating Real-Time Anomaly Detection Algorithms: The Numenta Anomaly
    Benchmark", ICMLA 2015.
    """

    profile: Literal["standard", "low_fp", "low_fn"] = param(
        "standard", "The last two double the cost of a false alarm, or of a missed window."
    )
    probation: float = param(
        0.0,
        "The first share of the series, up to that share of 5,000 steps, is not scored. NAB has "
        "0.15, for detectors that learn as they go.",
        at_least=0,
        below=1,
    )

    capabilities = frozenset({"needs_length"})
    function_name = "nab_score"
    test_params = ({}, {"profile": "low_fp", "probation": 0.15})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        skipped = self._skipped(truth)
        if not (truth[skipped:].any() and predicted[skipped:].any()):
            return 100 * super()._score(truth[skipped:], predicted[skipped:])
        return 100 * self._agreement(truth, predicted)

    def _skipped(self, truth: Flags) -> int:
        return int(self.probation * min(len(truth), 5000))

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        (starts, stops), (false_cost, miss_cost) = runs(truth), _NAB_WEIGHTS[self.profile]
        # Probation voids alarms. A window keeps its width, and softens the alarms just after it.
        skipped = self._skipped(truth)
        lengths, alarms = stops - starts, skipped + np.flatnonzero(predicted[skipped:])
        earliest = np.r_[alarms, len(truth)][np.searchsorted(alarms, starts)]
        rewards = _sigmoid((earliest - stops) / lengths) / _sigmoid(np.array(-1.0))
        is_scored = stops > skipped
        total = np.where(earliest < stops, rewards, -miss_cost)[is_scored].sum()
        false = alarms[~truth[alarms]]
        last = np.searchsorted(stops, false, side="right") - 1
        lateness = (false - stops[last] + 1) / np.maximum(lengths[last] - 1, 1)
        total += false_cost * np.where((last < 0) | (lateness > 3), -1, _sigmoid(lateness)).sum()
        return float((total / is_scored.sum() + miss_cost) / (1 + miss_cost))


def _sigmoid(positions: FloatArray) -> FloatArray:
    """NAB's 2 / (1 + exp(5 y)) - 1."""
    return np.asarray(-np.tanh(2.5 * positions))
