"""Metrics of scores, which need no threshold."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from tsext.core import DetectionMetric, Flags, FloatArray, IntArray, param, runs

_N_THRESHOLDS = 250


class _RankingMetric(DetectionMetric):
    """NaN if every step is normal or every step anomalous: there is nothing to rank then."""

    capabilities: ClassVar = frozenset({"scores", "needs_length"})

    def _score(self, truth: Flags, predicted: FloatArray) -> float:
        return self._area(truth, predicted) if truth.any() and not truth.all() else np.nan

    def _area(self, truth: Flags, scores: FloatArray) -> float:
        raise NotImplementedError


class AUCROC(_RankingMetric):
    """The area under the ROC curve of the steps; NaN if they are all of one kind.

    References
    ----------
    Fawcett, "An Introduction to ROC Analysis", Pattern Recognition Letters 27, 2006.
    """

    function_name = "auc_roc"

    def _area(self, truth: Flags, scores: FloatArray) -> float:
        hits, n_flagged = _sweep(truth, scores)
        alarms = n_flagged - hits
        return float(np.trapezoid(np.r_[0, hits / hits[-1]], np.r_[0, alarms / alarms[-1]]))


class AUCPR(_RankingMetric):
    """The average precision over the steps; NaN if they are all of one kind.

    References
    ----------
    Davis and Goadrich, "The Relationship Between Precision-Recall and ROC Curves", ICML 2006.
    """

    function_name = "auc_pr"

    def _area(self, truth: Flags, scores: FloatArray) -> float:
        hits, n_flagged = _sweep(truth, scores)
        return float(np.diff(hits, prepend=0) @ (hits / n_flagged) / hits[-1])


def _sweep(truth: Flags, scores: FloatArray) -> tuple[IntArray, IntArray]:
    """The anomalous steps and all steps that reach each distinct score, from the highest down."""
    levels, counts = np.unique(-scores, return_counts=True)
    return np.searchsorted(np.sort(-scores[truth]), levels, side="right"), counts.cumsum()


class _Volume(_RankingMetric):
    window: int = param(
        100, "The widest buffer, half of it on each side of an event; often the period.", at_least=0
    )

    test_params: ClassVar = ({}, {"window": 4})

    def _curves(self, truth: Flags, scores: FloatArray) -> Iterator[tuple[FloatArray, ...]]:
        """For each buffer, the recall, false-alarm rate and precision at each threshold.

        A step's level is the first threshold that flags it. Each count is then a running sum over
        levels, and only steps near an event are visited for each buffer.
        """
        length, (starts, stops) = len(scores), runs(truth)
        ranks = np.linspace(0, length - 1, _N_THRESHOLDS).astype(int)
        levels = np.searchsorted(np.sort(-scores)[ranks], -scores)

        def flagged(some: IntArray, weights: FloatArray | None = None) -> FloatArray:
            return np.bincount(some, weights, _N_THRESHOLDS).cumsum().astype(float)

        n_flagged, n_right, n_true = flagged(levels), flagged(levels[truth]), truth.sum()
        normal = np.flatnonzero(~truth)
        later = np.searchsorted(starts, normal)
        lasts, firsts = np.r_[-np.inf, -np.inf, stops - 1], np.r_[starts, np.inf, np.inf]
        back, ahead = normal - lasts[later + 1], firsts[later] - normal
        nearest = np.minimum(back, ahead)
        # Two buffers add up to more than the cap of 1, so the second nearest edge is enough.
        second = np.minimum(
            np.maximum(back, ahead), np.minimum(normal - lasts[later], firsts[later + 1] - normal)
        )
        near = np.flatnonzero(nearest <= self.window // 2)
        near = near[np.argsort(nearest[near], kind="stable")]
        nearest, second, near_levels = nearest[near], second[near], levels[normal[near]]

        earliest = np.minimum.reduceat(np.where(truth, levels, _N_THRESHOLDS), starts)
        for buffer in range(self.window + 1):
            reach = buffer // 2
            count = np.searchsorted(nearest, reach, side="right")
            labels = np.where(
                second[:count] <= reach, 1, np.sqrt(1 - nearest[:count] / max(buffer, 1))
            )
            in_buffers = flagged(near_levels[:count], labels)
            for edges in (starts - reach, stops - 1 + reach):
                earliest = np.minimum(earliest, levels.take(edges, mode="clip"))
            groups = np.flatnonzero(np.r_[True, starts[1:] - stops[:-1] >= 2 * reach])
            found = flagged(np.minimum.reduceat(earliest, groups)) / len(groups)
            hits, positives = n_right + in_buffers, n_true + in_buffers / 2
            recall = np.minimum(hits / positives, 1) * found
            yield recall, (n_flagged - hits) / (length - positives), hits / n_flagged


class VUSROC(_Volume):
    """The volume under the ROC surface over buffers of every width, as TSB-AD defines it.

    References
    ----------
    Paparrizos, Boniol, Palpanas, Tsay, Elmore and Franklin, "Volume Under the Surface", VLDB 2022.
    """

    function_name = "vus_roc"

    def _area(self, truth: Flags, scores: FloatArray) -> float:
        curves = self._curves(truth, scores)
        return float(np.mean([np.trapezoid(np.r_[0, y, 1], np.r_[0, x, 1]) for y, x, _ in curves]))


class VUSPR(_Volume):
    """The volume under the precision-recall surface over buffers of every width, as in TSB-AD.

    References
    ----------
    Paparrizos, Boniol, Palpanas, Tsay, Elmore and Franklin, "Volume Under the Surface", VLDB 2022.
    """

    function_name = "vus_pr"

    def _area(self, truth: Flags, scores: FloatArray) -> float:
        curves = self._curves(truth, scores)
        return float(
            np.mean([np.diff(recall, prepend=0) @ precision for recall, _, precision in curves])
        )
