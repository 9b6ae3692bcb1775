"""Seeding and restarts, which the clusterers share."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core import Clusterer, FloatArray, IntArray, RandomState, draw_seed, param

# A later start has to gain more than rounding can, or the clusters' order would be left to chance.
_LEAST_GAIN = 1e-6


class Solution(NamedTuple):
    """Centres, or the numbers of the series that serve as them, and their inertia."""

    centers: NDArray[Any]
    inertia: float


class RestartedClusterer(Clusterer):
    """A local search from several k-means++ starts, of which the best is kept.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (cluster, time, channel)
        The centres. One that is shorter than the others ends in NaN.
    labels_ : ndarray of shape (series,)
        The cluster of each training series.
    inertia_ : float
        The training series' summed distances to their centres.
    """

    n_init: int = param(
        10, "Starts, of which the one with the least inertia wins.", at_least=1, at_most=10_000
    )
    max_iter: int = param(50, "The most passes over the series from each start.", at_least=1)
    random_state: RandomState = param(None, "Seed of the starts.", at_least=0)

    def best_solution(
        self,
        n_cases: int,
        distances_to: Callable[[IntArray], FloatArray],
        improve: Callable[[IntArray], Solution],
    ) -> Solution:
        """The best that `improve` makes of `n_init` sets of seeds, which are numbers of cases.

        `distances_to` gives a row of distances to all cases for each of some cases.
        """
        rng = np.random.default_rng(draw_seed(self.random_state))
        best = None
        for _ in range(self.n_init):
            solution = improve(self._draw_seeds(n_cases, distances_to, rng))
            if best is None or solution.inertia < best.inertia * (1 - _LEAST_GAIN):
                best = solution
        assert best is not None
        return best

    def _draw_seeds(
        self, n_cases: int, distances_to: Callable[[IntArray], FloatArray], rng: np.random.Generator
    ) -> IntArray:
        """Greedy k-means++ (Arthur and Vassilvitskii, SODA 2007)."""
        seeds = rng.integers(n_cases, size=1)
        nearest, n_tries = distances_to(seeds)[0].clip(0), 2 + int(math.log(self.n_clusters))
        while len(seeds) < self.n_clusters:
            nearest[seeds] = 0
            odds = nearest if nearest.any() else ~np.isin(np.arange(n_cases), seeds)
            candidates = rng.choice(n_cases, n_tries, p=odds / odds.sum())
            outcomes = np.minimum(nearest, distances_to(candidates).clip(0))
            totals = outcomes.sum(axis=1)
            best = np.argmax(totals <= totals.min() * (1 + _LEAST_GAIN))
            seeds, nearest = np.append(seeds, candidates[best]), outcomes[best]
        return seeds
