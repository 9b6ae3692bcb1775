"""Metrics of how near in time the alarms come to the events."""

from typing import Any, Literal

import numpy as np

from tsext.core import Flags, FloatArray, IntArray, param, runs
from tsext_builtin.detection_metrics.counts import AlarmMetric, harmonic_mean

# Affiliation's integrands are linear within each quarter of a step, so these make it exact.
_MIDPOINTS = (np.arange(4) + 0.5) / 4
_NAB_WEIGHTS = {"standard": (0.11, 1.0), "low_fp": (0.22, 1.0), "low_fn": (0.11, 2.0)}


def affiliation(truth: Flags, predicted: Flags) -> tuple[float, float]:
    """Affiliation precision and recall, given at least one event and one alarm."""
    starts, stops = runs(truth)
    borders = np.r_[0, (stops[:-1] + starts[1:]) / 2, len(truth)]
    widths = np.diff(borders)

    def times_and_zones(flags: Flags) -> tuple[Any, IntArray]:
        times = (np.flatnonzero(flags)[:, None] + _MIDPOINTS).ravel()
        return times, np.searchsorted(borders, times) - 1

    times, zones = times_and_zones(predicted)
    gaps = np.maximum(starts[zones] - times, times - stops[zones])
    room = np.minimum(starts - borders[:-1], borders[1:] - stops)
    nearer = (stops - starts)[zones] + gaps + np.minimum(gaps, room[zones])
    counts = np.bincount(zones)
    sums = np.bincount(zones, np.where(gaps > 0, 1 - nearer / widths[zones], 1))
    precision = np.mean(sums[counts > 0] / counts[counts > 0])

    times, zones = times_and_zones(truth)
    low, high, (firsts, ends) = borders[zones], borders[zones + 1], runs(predicted)
    later = np.searchsorted(firsts, times)
    before, after = np.r_[-np.inf, ends][later], np.r_[firsts, np.inf][later]
    # Only alarms within the zone count.
    gaps = np.minimum(
        np.where(before > low, times - before, np.inf),
        np.where(after < high, after - times, np.inf),
    ).clip(0)
    nearer = gaps + np.minimum(gaps, np.minimum(times - low, high - times))
    sums = np.bincount(zones, np.where(np.isfinite(gaps), 1 - nearer / widths[zones], 0))
    return float(precision), float(np.mean(sums / np.bincount(zones)))


class AffiliationF1(AlarmMetric):
    """How much nearer alarms are to their events than random ones would be. Chance is over 0.5.

    References
    ----------
    Huet, Navarro and Rossi, "Local Evaluation of Time Series Anomaly Detection Algorithms", KDD
    2022.
    """

    capabilities = frozenset({"needs_length"})

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        return harmonic_mean(*affiliation(truth, predicted))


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
        skipped = int(self.probation * min(len(truth), 5000))
        return 100 * super()._score(truth[skipped:], predicted[skipped:])

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        (starts, stops), (false_cost, miss_cost) = runs(truth), _NAB_WEIGHTS[self.profile]
        lengths, alarms = stops - starts, np.flatnonzero(predicted)
        earliest = np.r_[alarms, len(truth)][np.searchsorted(alarms, starts)]
        rewards = _sigmoid((earliest - stops) / lengths) / _sigmoid(np.array(-1.0))
        total = np.where(earliest < stops, rewards, -miss_cost).sum()
        false = alarms[~truth[alarms]]
        last = np.searchsorted(stops, false, side="right") - 1
        lateness = (false - stops[last] + 1) / np.maximum(lengths[last] - 1, 1)
        total += false_cost * np.where((last < 0) | (lateness > 3), -1, _sigmoid(lateness)).sum()
        return float((total / len(starts) + miss_cost) / (1 + miss_cost))


def _sigmoid(positions: FloatArray) -> FloatArray:
    """NAB's 2 / (1 + exp(5 y)) - 1."""
    return np.asarray(-np.tanh(2.5 * positions))


METRICS = (AffiliationF1, NABScore)
