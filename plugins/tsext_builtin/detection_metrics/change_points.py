"""Metrics of change points. The start of the series is never one."""

import numpy as np

from tsext.core import DetectionMetric, Flags, IntArray, param
from tsext_builtin.detection_metrics.counts import harmonic_mean


def _starts(marks: Flags) -> IntArray:
    """The first step of each segment, the series' own included."""
    return np.flatnonzero(np.r_[True, marks[1:]])


class ChangePointF1(DetectionMetric):
    """The F1 score of change points, each true one taking the nearest free one within a margin.

    As in its paper, the start of the series counts as found, so silence scores above 0.

    References
    ----------
    van den Burg and Williams, "An Evaluation of Change Point Detection Algorithms", 2020.
    """

    margin: int = param(
        5, "The most steps between two points that match.", at_least=0, at_most=1_000_000
    )

    capabilities = frozenset({"change_points"})
    test_params = ({}, {"margin": 0})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        true, found = _starts(truth), _starts(predicted)
        taken: set[int] = set()
        for point in true.tolist():
            near = found[
                slice(*np.searchsorted(found, [point - self.margin, point + self.margin + 1]))
            ]
            if free := [other for other in near.tolist() if other not in taken]:
                taken.add(min(free, key=lambda other: abs(other - point)))
        return harmonic_mean(len(taken) / len(found), len(taken) / len(true))


class Covering(DetectionMetric):
    """The mean over the steps of how well some predicted segment overlaps their true one.

    References
    ----------
    van den Burg and Williams, "An Evaluation of Change Point Detection Algorithms", 2020.
    """

    capabilities = frozenset({"change_points", "needs_length"})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        true, found = _starts(truth), _starts(predicted)
        # Each piece between two cuts of either kind is the overlap of one pair of segments.
        pieces = np.union1d(true, found)
        shared, true_sizes, found_sizes = (
            np.diff(cuts, append=len(truth)) for cuts in (pieces, true, found)
        )
        first, second = (np.searchsorted(cuts, pieces, side="right") - 1 for cuts in (true, found))
        overlaps = shared / (true_sizes[first] + found_sizes[second] - shared)
        best = np.maximum.reduceat(overlaps, np.searchsorted(pieces, true))
        return float(best @ true_sizes / len(truth))


class Hausdorff(DetectionMetric):
    """The farthest, in steps, that a change point of either kind lies from one of the other.

    It is 0 if neither side has any, and infinite if only one has.

    References
    ----------
    Truong, Oudre and Vayatis, "Selective Review of Offline Change Point Detection Methods", Signal
    Processing 167, 2020.
    """

    capabilities = frozenset({"change_points", "lower_is_better"})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        def farthest(points: IntArray, others: IntArray) -> float:
            later, padded = np.searchsorted(others, points), np.r_[-np.inf, others, np.inf]
            return float(
                np.minimum(points - padded[later], padded[later + 1] - points).max(initial=0)
            )

        true, found = _starts(truth)[1:], _starts(predicted)[1:]
        return max(farthest(true, found), farthest(found, true))
