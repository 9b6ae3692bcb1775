"""The Time Series Forest of Deng, Runger, Tuv and Vladimir (Information Sciences 239, 2013)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    FloatArray,
    IntArray,
    RandomState,
    Regressor,
    Settings,
    Supervised,
    divide,
    draw_seed,
    in_threads,
    moments,
    param,
)


class TSForest(Supervised):
    """The parameters and logic that the classifier and the regressor share."""

    n_estimators: int = param(500, "Number of trees.", at_least=1, search=(200, 500))
    n_jobs: int = param(-1, "Threads; -1 uses all cores. The result is the same for any number.")
    random_state: RandomState = param(None, "Seed of the intervals.", at_least=0)

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    test_params: ClassVar[Settings] = ({"n_estimators": 2}, {"n_estimators": 5, "n_jobs": 2})

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        from tsext_builtin.tsforest import trees

        self.length_ = cases.usual_length
        sums = trees.running_sums(self._series(cases))
        # Standard targets let one tolerance for equal gains suit any units.
        self.target_moments_ = (
            np.array([0.0, 1.0]) if self.n_classes_ else moments(targets[:, None])[:, 0]
        )
        scaled = divide(targets - self.target_moments_[0], self.target_moments_[1:])
        seeds = np.random.default_rng(draw_seed(self.random_state)).integers(
            2**31, size=self.n_estimators
        )

        def grow(numbers: IntArray) -> list[tuple[IntArray, FloatArray]]:
            return [trees.grow(sums, scaled, self.n_classes_, seed) for seed in seeds[numbers]]

        parts = in_threads(grow, self.n_estimators, self.n_jobs, 50.0 * sums.size * len(seeds))
        nodes, numbers = zip(*(tree for part in parts for tree in part), strict=True)
        self.roots_ = np.cumsum([0, *map(len, nodes[:-1])])
        self.nodes_, (self.thresholds_, gains) = (
            np.concatenate(nodes),
            np.concatenate(numbers).T.copy(),
        )

        kind, channel, start, stop, _ = self.nodes_[splits := self.nodes_[:, trees.LEFT] > 0].T
        changes = np.zeros((3, self.length_ + 1, cases.n_channels))
        np.add.at(changes, (kind, start, channel), gains[splits])
        np.add.at(changes, (kind, stop, channel), -gains[splits])
        curves = np.maximum(changes.cumsum(axis=1)[:, :-1], 0)
        self.temporal_importance_ = dict(zip(("mean", "deviation", "slope"), curves, strict=True))

    def _predict(self, cases: Cases) -> FloatArray:
        from tsext_builtin.tsforest import trees

        series = self._series(cases)

        def vote(rows: IntArray) -> FloatArray:
            forest = self.nodes_, self.thresholds_, self.roots_
            return trees.vote(series[rows[0] : rows[-1] + 1], *forest, self.n_classes_)

        work = 100.0 * len(cases) * self.n_estimators
        votes = np.concatenate(in_threads(vote, len(cases), self.n_jobs, work))
        mean, deviation = self.target_moments_
        return votes if self.n_classes_ else votes[:, 0] * deviation + mean

    def _series(self, cases: Cases) -> FloatArray:
        return self.standardized(cases).resampled(self.length_)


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
