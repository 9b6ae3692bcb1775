"""Affiliation: how near in time the alarms come to the events."""

from typing import Any

import numpy as np

from tsext.core import Flags, IntArray, runs
from tsext_builtin.detection_metrics.counts import AlarmMetric, harmonic_mean

# Affiliation's integrands are linear within each quarter of a step, so these make it exact.
_MIDPOINTS = (np.arange(4) + 0.5) / 4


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
