"""The Time Series Forest of Deng, Runger, Tuv and Vladimir (Information Sciences 239, 2013)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, Classifier, FloatArray, IntArray, Regressor
from tsext_builtin.tsforest.base import Forest, Tree

# A tree stays in the processor's cache while this many series pass through it.
_CASES_AT_ONCE = 128


class TSForest(Forest):
    """The logic that the classifier and the regressor share.

    Attributes
    ----------
    length_ : int
        The length to which series are brought.
    thresholds_ : ndarray
        The value at which each node splits.

    References
    ----------
    Deng, Runger, Tuv and Vladimir, "A Time Series Forest for Classification and Feature
    Extraction", Information Sciences 239, 2013.
    """

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from tsext_builtin.tsforest import trees

        self.length_ = cases.usual_length
        sums = self._running_sums(cases)

        def grow(members: NDArray[np.uint32], scaled: FloatArray, seed: int) -> Tree:
            return trees.grow(sums, members, scaled, self.n_classes_, seed)

        floats = self.grow_trees(grow, targets, cases.weights, 50.0 * sums.size)
        self.thresholds_, gains = floats.T.copy()

        kind, channel, start, stop, _ = self.nodes_[splits := self.nodes_[:, trees.LEFT] > 0].T
        changes = np.zeros((3, self.length_ + 1, cases.n_channels))
        np.add.at(changes, (kind, start, channel), gains[splits])
        np.add.at(changes, (kind, stop, channel), -gains[splits])
        curves = np.maximum(changes.cumsum(axis=1)[:, :-1], 0)
        self.temporal_importance_ = dict(zip(("mean", "deviation", "slope"), curves, strict=True))

    def _predict(self, cases: Cases) -> FloatArray:
        from tsext_builtin.tsforest import trees

        def vote(rows: IntArray) -> FloatArray:
            forest = self.nodes_, self.thresholds_, self.roots_
            parts = np.array_split(rows, math.ceil(len(rows) / _CASES_AT_ONCE))
            sums = (self._running_sums(cases.take(part)) for part in parts)
            return np.concatenate([trees.vote(one, *forest, self.n_classes_) for one in sums])

        return self.collect_votes(vote, len(cases), 100.0 * self.n_estimators)

    def _running_sums(self, cases: Cases) -> FloatArray:
        from tsext_builtin.tsforest.features import running_sums

        return running_sums(self.standardized(cases).resampled(self.length_))


class TSForestClassifier(TSForest, Classifier):
    """Trees that split on the mean, deviation or slope of intervals drawn anew at each node.

    Attributes
    ----------
    temporal_importance_ : dict
        For "mean", "deviation" and "slope", a (time, channel) array of the summed gains of the
        splits whose interval holds each step.
    """


class TSForestRegressor(TSForest, Regressor):
    """The Time Series Forest with the fall in variance as its gain.

    Attributes
    ----------
    temporal_importance_ : dict
        For "mean", "deviation" and "slope", a (time, channel) array of the summed gains of the
        splits whose interval holds each step.
    """
