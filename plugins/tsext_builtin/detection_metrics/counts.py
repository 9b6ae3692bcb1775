"""Counts of steps and of events, and the F1 scores made from them.

An event is a run of anomalous steps.
"""

from typing import ClassVar, Literal

import numpy as np

from tsext.core import DetectionMetric, Flags, IntArray, param, runs


def flagged_in_runs(events: Flags, flags: Flags) -> IntArray:
    """For each run of `events`, how many of its steps are among `flags`."""
    (starts, stops), before = runs(events), np.r_[0, flags.cumsum()]
    return np.asarray(before[stops] - before[starts])


def harmonic_mean(precision: float, recall: float) -> float:
    """The F1 score; 0 if both are."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class AlarmMetric(DetectionMetric):
    """A score from 0 to 1: implement `_agreement`, for true events and at least one alarm.

    Without true events, silence scores 1 and any alarm 0. With them, silence scores 0.
    """

    def _score(self, truth: Flags, predicted: Flags) -> float:
        if truth.any() and predicted.any():
            return self._agreement(truth, predicted)
        return float(not truth.any() and not predicted.any())

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        raise NotImplementedError


class _Count(DetectionMetric):
    """A cell of the confusion matrix of steps.

    References
    ----------
    Fawcett, "An Introduction to ROC Analysis", Pattern Recognition Letters 27, 2006.
    """

    by: Literal["point", "event"] = param("point", "Count steps, or whole runs of them.")

    test_params: ClassVar = ({}, {"by": "event"})

    def _without(self, events: Flags, flags: Flags) -> float:
        """How many steps of `events` are not among `flags`, or how many of its runs hold none."""
        apart = events & ~flags if self.by == "point" else flagged_in_runs(events, flags) == 0
        return float(apart.sum())


class TruePositives(_Count):
    """Anomalous steps that are flagged, or true events with a flag in them."""

    def _score(self, truth: Flags, predicted: Flags) -> float:
        hits = flagged_in_runs(truth, predicted)
        return float(hits.sum() if self.by == "point" else np.sum(hits > 0))


class FalsePositives(_Count):
    """Normal steps that are flagged, or runs of flags that touch no true event."""

    capabilities = frozenset({"lower_is_better"})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        return self._without(predicted, truth)


class FalseNegatives(_Count):
    """Anomalous steps that are not flagged, or true events without a flag."""

    capabilities = frozenset({"lower_is_better"})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        return self._without(truth, predicted)


class TrueNegatives(_Count):
    """Normal steps that are not flagged, or whole normal stretches without a flag."""

    capabilities = frozenset({"needs_length"})

    def _score(self, truth: Flags, predicted: Flags) -> float:
        return self._without(~truth, predicted)


class PointF1(AlarmMetric):
    """The F1 score over steps, with no adjustment.

    References
    ----------
    Fawcett, "An Introduction to ROC Analysis", Pattern Recognition Letters 27, 2006.
    """

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        return float(2 * np.sum(truth & predicted) / (truth.sum() + predicted.sum()))


class PointAdjustedF1(PointF1):
    """The F1 score after a found event counts as flagged throughout.

    It rates random alarms highly, so use it only to compare with papers that do.

    References
    ----------
    Xu and others, "Unsupervised Anomaly Detection via Variational Auto-Encoder for Seasonal KPIs in
    Web Applications", WWW 2018.
    """

    k: float = param(
        0.0,
        "An event is found if more than this percentage of it is flagged.",
        at_least=0,
        at_most=100,
    )
    delay: int | None = param(
        None,
        "An event without an alarm within so many steps of its start is wholly missed.",
        at_least=0,
        at_most=1_000_000,
    )

    test_params = ({}, {"k": 20.0, "delay": 3})

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        (starts, stops), hits = runs(truth), flagged_in_runs(truth, predicted)
        hits = np.where(100 * hits > self.k * (stops - starts), stops - starts, hits)
        if self.delay is not None:
            before = np.r_[0, predicted.cumsum()]
            hits = hits * (before[np.minimum(starts + self.delay + 1, stops)] > before[starts])
        return float(2 * hits.sum() / (truth.sum() + hits.sum() + np.sum(predicted & ~truth)))


class EventF1(AlarmMetric):
    """The harmonic mean of the share of events found and the share of flagged steps that are true.

    Precision is by step, so flagging everything does not score well.

    References
    ----------
    The composite F-score of Garg, Zhang, Samaran, Savitha and Foo, "An Evaluation of Anomaly
    Detection and Diagnosis in Multivariate Time Series", IEEE Transactions on Neural Networks and
    Learning Systems 33, 2022.
    """

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        hits = flagged_in_runs(truth, predicted)
        return harmonic_mean(hits.sum() / predicted.sum(), float(np.mean(hits > 0)))
