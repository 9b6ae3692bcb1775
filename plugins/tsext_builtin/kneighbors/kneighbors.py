"""Nearest neighbours under any registered distance."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    Distance,
    FloatArray,
    IntArray,
    Regressor,
    Settings,
    Supervised,
    param,
)
from tsext_builtin.elastic_distances import DTW
from tsext_builtin.kneighbors.metric import named_distance

_WINDOWS = np.r_[0:21, 25, 30, 40, 50, 100] / 100
_MOST_LEFT_OUT = 1000
# However light the series, at most this many stand in for one neighbour.
_MOST_VOTERS = 100


class KNeighbors(Supervised):
    """The parameters and logic that the classifier and the regressor share.

    Attributes
    ----------
    window_ : int, float or None
        The warping window that is used.
    values_, bounds_ : ndarray
        The training series end to end, and where each starts.
    targets_, case_weights_, positions_ : ndarray
        Each one's target, weight and place in the training data.

    References
    ----------
    For LB_Keogh: Keogh, "Exact Indexing of Dynamic Time Warping", VLDB 2002.
    """

    n_neighbors: int = param(1, "Neighbours that vote.", at_least=1, search=(1, 3, 5, 9))
    weights: Literal["uniform", "distance"] = param(
        "uniform", "Equal votes, or votes by inverse distance.", search=("uniform", "distance")
    )
    metric: str = param(
        "dtw",
        "'euclidean', or the name of any registered distance, in either case. For 'euclidean', "
        "other lengths are resampled to the training series' usual one.",
        search=("dtw", "ddtw", "wdtw", "euclidean"),
    )
    window: float | Literal["auto"] | None = param(
        None,
        "The band of an elastic distance, as a share of the length. 'auto' takes the narrowest "
        "with the best leave-one-out score on the training data.",
        at_least=0,
        at_most=1,
        search=(0.05, 0.1, 0.2, None),
    )
    metric_params: dict[str, Any] | None = param(None, "The distance's other parameters.")
    n_jobs: int = param(-1, "Threads; -1 uses all cores.")

    capabilities = frozenset({"sample_weight"})
    state_version = 2
    exposed: ClassVar[tuple[str, ...]] = ("kneighbors",)
    requires: ClassVar[Mapping[str, str]] = DTW.requires
    test_params: ClassVar[Settings] = (
        {"metric": "euclidean"},
        {"n_neighbors": 3, "weights": "distance", "window": 0.2},
    )

    def kneighbors(
        self, cases: Cases, n_neighbors: int | None = None
    ) -> tuple[FloatArray, IntArray]:
        """The distances to each series' nearest training series, and their positions.

        Both arrays have the shape (series, n_neighbors). The earlier training series wins a tie.
        """
        count = self._checked_count(self.n_neighbors if n_neighbors is None else n_neighbors)
        distances, numbers = self._nearest(cases, count)
        return distances, self.positions_[numbers]

    def fit(self, cases: Cases, targets: NDArray[Any], classes: Sequence[Any] = ()) -> Self:
        super().fit(cases, targets, classes)
        # Series of no weight are dropped, but keep their place in the user's numbering.
        has_weight = np.ones(len(cases)) if cases.weights is None else cases.weights
        self.positions_: IntArray = np.flatnonzero(has_weight)
        return self

    def upgrade_state(self, version: int) -> None:
        self.positions_ = np.arange(len(self.targets_))
        self.case_weights_: FloatArray = np.ones(len(self.targets_))

    @property
    def _is_euclidean(self) -> bool:
        return self.metric.lower() == "euclidean"

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        self.case_weights_ = np.ones(len(cases)) if cases.weights is None else cases.weights.copy()
        if self._is_euclidean:
            cases = Cases.of(cases.resampled(cases.usual_length))
        self.values_, self.bounds_, self.targets_ = (
            cases.values.copy(),
            cases.bounds,
            targets.copy(),
        )
        self._checked_count(self.n_neighbors)
        self.window_ = self._best_window(cases) if isinstance(self.window, str) else self.window
        self._distance(self.window_)

    def _predict(self, cases: Cases) -> FloatArray:
        return self._vote(*self._nearest(cases, self._n_voters()))

    def _nearest(self, cases: Cases, count: int) -> tuple[FloatArray, IntArray]:
        references, distance = Cases(self.values_, self.bounds_), self._distance(self.window_)
        if self._is_euclidean:
            cases = Cases.of(cases.resampled(references.usual_length))
        distances, numbers = distance.nearest(cases, references, count)
        return np.sqrt(distances) if self._is_euclidean else distances, numbers

    def _n_voters(self) -> int:
        """The most neighbours that it takes for their weights to add up to `n_neighbors`."""
        enough = np.searchsorted(np.cumsum(np.sort(self.case_weights_)), self.n_neighbors) + 1
        return min(int(enough), len(self.targets_), _MOST_VOTERS * self.n_neighbors)

    def _vote(self, distances: FloatArray, numbers: IntArray) -> FloatArray:
        """Neighbours vote in order of distance, until their weights add up to `n_neighbors`."""
        totals = np.cumsum(self.case_weights_[numbers], axis=1).clip(max=self.n_neighbors)
        weights = np.diff(totals, prepend=0)
        if self.weights == "distance":
            # Relative to the nearest, so that exact matches share all the weight.
            np.divide(weights * distances[:, :1], distances, out=weights, where=distances > 0)
        weights /= weights.sum(axis=1, keepdims=True)
        if not self.n_classes_:
            return np.asarray((weights * self.targets_[numbers]).sum(axis=1))
        votes = np.zeros((len(numbers), self.n_classes_))
        np.add.at(votes, (np.arange(len(numbers))[:, None], self.targets_[numbers]), weights)
        return votes

    def _best_window(self, cases: Cases) -> float:
        self._checked_count(self.n_neighbors + 1)
        count = min(self._n_voters() + 1, len(cases))
        rows = np.linspace(0, len(cases) - 1, min(len(cases), _MOST_LEFT_OUT)).round().astype(int)
        queries, truth = cases.take(rows), self.targets_[rows]

        def loss(window: float) -> float:
            distances, numbers = self._distance(window).nearest(queries, cases, count)
            others = np.argsort(numbers == rows[:, None], axis=1, kind="stable")[:, :-1]
            votes = self._vote(
                np.take_along_axis(distances, others, 1), np.take_along_axis(numbers, others, 1)
            )
            errors = votes.argmax(1) != truth if self.n_classes_ else (votes - truth) ** 2
            return float(errors @ self.case_weights_[rows])

        distinct = np.unique(np.floor(_WINDOWS * cases.usual_length + 1e-9), return_index=True)[1]
        return float(min(_WINDOWS[distinct], key=loss))

    def _distance(self, window: float | None) -> Distance:
        return named_distance(self.name(), self.metric, window, self.metric_params, self.n_jobs)

    def _checked_count(self, count: int) -> int:
        if not 1 <= count <= len(self.targets_):
            raise ValueError(
                f"KNeighbors needs {count} neighbours, but has {len(self.targets_)} training "
                "series. Change n_neighbors."
            )
        return count


class KNeighborsClassifier(KNeighbors, Classifier):
    """The vote of the nearest training series, by DTW or any other registered distance."""


class KNeighborsRegressor(KNeighbors, Regressor):
    """The mean target of the nearest training series, by DTW or any other registered distance."""

    n_neighbors: int = 5
