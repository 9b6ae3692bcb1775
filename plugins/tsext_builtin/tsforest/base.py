"""What forests of any kind of tree share."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    FloatArray,
    IntArray,
    RandomState,
    Settings,
    Supervised,
    divide,
    draw_by_weight,
    draw_seed,
    in_threads,
    moments,
    param,
)

#: A tree's nodes as rows of integers, and a row of floats for each node.
Tree = tuple[IntArray, FloatArray]


class Forest(Supervised):
    """Trees that are grown in threads, each from a seed of its own, and that vote.

    Attributes
    ----------
    nodes_, roots_ : ndarray
        The nodes of all trees, and where each tree starts.
    target_moments_ : ndarray
        The mean and deviation of a regressor's targets.
    """

    n_estimators: int = param(500, "Number of trees.", at_least=1, search=(200, 500))
    n_jobs: int = param(-1, "Threads; -1 uses all cores. The result is the same for any number.")
    random_state: RandomState = param(None, "Seed of the trees.", at_least=0)

    capabilities: ClassVar[frozenset[str]] = frozenset({"sample_weight"})
    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    test_params: ClassVar[Settings] = ({"n_estimators": 2}, {"n_estimators": 5, "n_jobs": 2})

    def grow_trees(
        self,
        grow: Callable[[NDArray[np.uint32], FloatArray, int], Tree],
        targets: NDArray[Any],
        weights: FloatArray | None,
        work: float,
    ) -> FloatArray:
        """Set `nodes_` and `roots_`, and return the floats of all nodes.

        `grow` takes the numbers of a tree's cases, sorted by target, all cases' targets and a seed.
        It costs about `work` operations.
        """
        # Standard targets let one tolerance for equal gains suit any units.
        self.target_moments_ = (
            np.array([0.0, 1.0]) if self.n_classes_ else moments(targets[:, None])[:, 0]
        )
        scaled = divide(targets - self.target_moments_[0], self.target_moments_[1:])
        rng = np.random.default_rng(draw_seed(self.random_state))
        seeds = rng.integers(2**31, size=self.n_estimators)

        order = np.argsort(targets, kind="stable").astype(np.uint32)

        def members(seed: int) -> NDArray[np.uint32]:
            if weights is None:
                return order
            return order[
                draw_by_weight(weights[order], targets[order], np.random.default_rng(seed))
            ]

        def grow_some(numbers: IntArray) -> list[Tree]:
            return [grow(members(seed), scaled, seed) for seed in seeds[numbers]]

        parts = in_threads(grow_some, len(seeds), self.n_jobs, work * len(seeds))
        nodes, floats = zip(*(tree for part in parts for tree in part), strict=True)
        self.roots_ = np.cumsum([0, *map(len, nodes[:-1])])
        self.nodes_ = np.concatenate(nodes)
        return np.concatenate(floats)

    def collect_votes(
        self, vote: Callable[[IntArray], FloatArray], n_cases: int, work: float
    ) -> FloatArray:
        """The prediction, from `vote` on runs of cases that cost `work` operations each."""
        votes = np.concatenate(in_threads(vote, n_cases, self.n_jobs, work * n_cases))
        mean, deviation = self.target_moments_
        return votes if self.n_classes_ else votes[:, 0] * deviation + mean
