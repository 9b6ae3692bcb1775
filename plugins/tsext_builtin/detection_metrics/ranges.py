"""Range precision and recall (Tatbul, Lee, Zdonik, Alam and Gottschlich, NeurIPS 2018)."""

from typing import ClassVar, Literal

import numpy as np

from tsext.core import Flags, param, runs
from tsext_builtin.detection_metrics.counts import AlarmMetric, flagged_in_runs, harmonic_mean


class _RangeMetric(AlarmMetric):
    """A score of the overlap between true and flagged ranges.

    References
    ----------
    Tatbul, Lee, Zdonik, Alam and Gottschlich, "Precision and Recall for Time Series", NeurIPS 2018.
    """

    bias: Literal["flat", "front", "middle", "back"] = param(
        "flat", "Which steps of a range weigh most."
    )
    cardinality: Literal["reciprocal", "one"] = param(
        "reciprocal", "Divide a range's overlap by the number of pieces that it comes in, or don't."
    )

    test_params: ClassVar = ({}, {"bias": "front", "cardinality": "one"})

    def _overlap(self, ranges: Flags, others: Flags) -> float:
        """The mean over `ranges` of the weighted share of each that `others` cover."""
        starts, stops = runs(ranges)
        owners = np.repeat(np.arange(len(starts)), stops - starts)
        rows = np.flatnonzero(ranges)
        rising, falling = rows - starts[owners] + 1, stops[owners] - rows
        weights = {
            "flat": np.ones(len(rows)),
            "front": falling,
            "middle": np.minimum(rising, falling),
            "back": rising,
        }[self.bias]
        shares = np.bincount(owners, weights * others[rows]) / np.bincount(owners, weights)
        if self.cardinality == "reciprocal":
            pieces = np.searchsorted(starts, runs(ranges & others)[0], side="right") - 1
            shares /= np.bincount(pieces, minlength=len(starts)).clip(1)
        return float(shares.mean())


class RangePrecision(_RangeMetric):
    """The mean over the predicted ranges of how much of each is true."""

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        return self._overlap(predicted, truth)


class RangeRecall(_RangeMetric):
    """The mean over the true events of a reward for finding each, and of how much is covered."""

    alpha: float = param(0.2, "The weight of finding an event at all.", at_least=0, at_most=1)

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        found = float(np.mean(flagged_in_runs(truth, predicted) > 0))
        return self.alpha * found + (1 - self.alpha) * self._overlap(truth, predicted)


class RangeF1(RangeRecall):
    """The harmonic mean of range precision and range recall."""

    def _agreement(self, truth: Flags, predicted: Flags) -> float:
        return harmonic_mean(self._overlap(predicted, truth), super()._agreement(truth, predicted))
