"""QUANT as a classifier and a regressor."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    FloatArray,
    IntArray,
    Regressor,
    check_memory,
    draw_seed,
    param,
)
from tsext_builtin.quant.quantiles import interval_quantiles
from tsext_builtin.tsforest import Forest, Tree

# Features are computed for series with about this many values at once.
_VALUES_AT_ONCE = 2**15


class QUANT(Forest):
    """The parameters and logic that the classifier and the regressor share.

    Attributes
    ----------
    n_features_ : int
        The number of quantiles.
    length_ : int
        The length that series are resampled to.
    is_ragged_ : bool
        Whether the training series differed in length.
    thresholds_ : ndarray
        The value at which each node splits.

    References
    ----------
    Dempster, Schmidt and Webb, QUANT, Data Mining and Knowledge Discovery 38, 2024.
    """

    n_estimators: int = 200
    interval_depth: int = param(
        6,
        "Levels of intervals: the whole series, its halves, their halves and so on.",
        at_least=1,
        at_most=20,
    )
    quantile_divisor: int = param(
        4, "An interval has a quantile for this many of its steps.", at_least=1, search=(2, 4, 8)
    )
    max_features: float = param(
        0.1, "The share of the features that a node tries.", above=0, at_most=1, search=(0.03, 0.1)
    )

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from tsext.lanes import LANES
        from tsext_builtin.quant import trees

        self.length_, self.is_ragged_ = cases.usual_length, bool(np.ptp(cases.lengths))
        self.n_features_ = next(self._features(cases, np.arange(1)))[1].shape[1]
        n_blocks = math.ceil(self.n_features_ / LANES)
        purpose = f"for {self.n_features_:,} features of {len(cases):,} series"
        size = 8 * len(cases) * self.n_features_
        check_memory(self.name(), size, purpose, "Raise quantile_divisor.")

        shuffled = np.random.default_rng(draw_seed(self.random_state)).permutation(self.n_features_)
        shuffled = np.resize(shuffled, n_blocks * LANES)
        blocks = np.empty((n_blocks, len(cases), LANES))
        for numbers, features in self._features(cases, np.arange(len(cases))):
            blocks[:, numbers] = features[:, shuffled.reshape(-1, LANES)].swapaxes(0, 1)
        n_tried = math.ceil(self.max_features * n_blocks)

        def grow(members: NDArray[np.uint32], scaled: FloatArray, seed: int) -> Tree:
            return trees.grow(blocks, members, scaled, self.n_classes_ > 0, n_tried, seed)

        work = 10 * self.max_features * blocks.size
        self.thresholds_ = self.grow_trees(grow, targets, cases.weights, work)
        self.nodes_[:, trees.FEATURE] = shuffled[self.nodes_[:, trees.FEATURE]]

    def _predict(self, cases: Cases) -> FloatArray:
        from tsext_builtin.quant import trees

        def vote(numbers: IntArray) -> FloatArray:
            forest = self.nodes_, self.thresholds_, self.roots_, self.n_classes_
            parts = self._features(cases, numbers)
            return np.concatenate([trees.vote(features, *forest) for _, features in parts])

        return self.collect_votes(vote, len(cases), 100.0 * (self.n_estimators + self.n_features_))

    def _features(self, cases: Cases, numbers: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """The features of some cases, a part at a time, with the numbers of each part."""
        size = max(_VALUES_AT_ONCE // (self.length_ * cases.n_channels), 1)
        for start in range(0, len(numbers), size):
            part = numbers[start : start + size]
            standard = self.standardized(cases.take(part))
            series = standard.as_array(self.length_, with_padded=self.is_ragged_).mT.copy()
            yield part, interval_quantiles(series, self.interval_depth, self.quantile_divisor)


class QUANTClassifier(QUANT, Classifier):
    """Extremely randomised trees on the quantiles of fixed intervals."""


class QUANTRegressor(QUANT, Regressor):
    """QUANT with the fall in variance as its gain."""
