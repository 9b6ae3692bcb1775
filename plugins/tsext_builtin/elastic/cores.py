"""The cores of the elastic distances."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core import Cases, Distance, FloatArray, IntArray, in_threads, param
from tsext_builtin.elastic.rule import Rule

_MOST_PATH_CELLS = 10**8


class Elastic(Distance):
    """Base of the distances that come from the best alignment within a band."""

    window: float | None = param(
        None,
        "How far an alignment may stray from the diagonal, as a share of the shorter length. "
        "None sets no limit.",
        at_least=0,
        at_most=1,
        search=(0.05, 0.1, 0.2, None),
    )
    n_jobs: int = param(-1, "Threads; -1 uses all cores.")

    capabilities = frozenset({"path"})
    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    test_params = ({}, {"window": 0.2})

    @property
    def _rule(self) -> Rule:
        return Rule(1.0 if self.window is None else float(self.window))

    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        from tsext import lanes
        from tsext_builtin.elastic import search

        distances = np.empty((len(first), len(second)))
        blocks, is_square = lanes.Blocks.of(second), first is second

        def fill(rows: IntArray) -> None:
            search.fill_rows(*lanes.flat(first), rows, blocks, self._rule, is_square, distances)

        in_threads(fill, len(first), self.n_jobs, self._work(first, second))
        return distances

    def _nearest(
        self, queries: Cases, references: Cases, count: int
    ) -> tuple[FloatArray, IntArray]:
        from tsext import lanes
        from tsext_builtin.elastic import search

        if self._rule.epsilon >= 0:
            # A count of matches can still grow at any step, so there is nothing to prune by.
            return super()._nearest(queries, references, count)
        distances = np.full((len(queries), count), np.inf)
        numbers = np.full((len(queries), count), len(references))
        values, bounds = lanes.flat(references)
        blocks = lanes.Blocks.of(references)

        def fill(rows: IntArray) -> None:
            search.find_nearest(
                *lanes.flat(queries),
                rows,
                values,
                bounds,
                blocks,
                self._rule,
                distances,
                numbers,
            )

        in_threads(fill, len(queries), self.n_jobs, self._work(queries, references))
        return distances, numbers

    def _path(self, first: Cases, second: Cases) -> IntArray:
        from tsext import lanes
        from tsext_builtin.elastic import search

        if len(first.values) * len(second.values) > _MOST_PATH_CELLS:
            raise ValueError(
                f"A warping path needs a table of {len(first.values)} by {len(second.values)} "
                f"steps, more than the limit of {_MOST_PATH_CELLS:,} cells. Shorten the series."
            )
        table = search.table(lanes.flat(first)[0], lanes.Blocks.of(second), self._rule)
        i, j, pairs = len(first.values), len(second.values), []
        while i and j:
            pair, move = self._step_back(table, i, j, first.values[i - 1] - second.values[j - 1])
            pairs += [(i - 1, j - 1)] * pair
            i, j = i - move[0], j - move[1]
        return np.array(pairs[::-1], dtype=int).reshape(-1, 2)

    def _step_back(
        self, table: FloatArray, i: int, j: int, difference: FloatArray
    ) -> tuple[bool, tuple[int, int]]:
        """Whether the path holds this cell, and the move that led to it."""
        return True, min((1, 1), (1, 0), (0, 1), key=lambda move: table[i - move[0], j - move[1]])

    def _work(self, first: Cases, second: Cases) -> float:
        return first.values.size * len(second.values) * min(1, 2 * self._rule.window + 0.02)


class DTW(Elastic):
    """Dynamic time warping: the least sum of squared differences over an alignment, with no root.

    All channels share one alignment.
    """


class DDTW(Elastic):
    """DTW of the series' slopes, which have two steps fewer."""

    def _prepare(self, first: Cases, second: Cases) -> tuple[Cases, Cases]:
        first, second = super()._prepare(first, second)
        slopes = _slopes(first)
        return slopes, slopes if second is first else _slopes(second)

    def _path(self, first: Cases, second: Cases) -> IntArray:
        return super()._path(first, second) + 1


class WDTW(Elastic):
    """DTW whose costs grow along a logistic curve with the distance from the diagonal."""

    g: float = param(
        0.05, "Steepness of the curve; 0 gives half of DTW.", at_least=0, search=(0.01, 0.05, 0.2)
    )

    @property
    def _rule(self) -> Rule:
        return super()._rule._replace(steepness=float(self.g))


class LCSS(Elastic):
    """One minus the share of the shorter series in the longest common subsequence."""

    epsilon: float = param(
        1.0, "Steps match within this Euclidean distance.", at_least=0, search=(0.2, 0.5, 1.0)
    )

    @property
    def _rule(self) -> Rule:
        return super()._rule._replace(epsilon=float(self.epsilon))

    def _step_back(
        self, table: FloatArray, i: int, j: int, difference: FloatArray
    ) -> tuple[bool, tuple[int, int]]:
        if table[i, j] and np.linalg.norm(difference) <= self.epsilon:
            return True, (1, 1)
        return False, (1, 0) if table[i - 1, j] >= table[i, j - 1] else (0, 1)


def _slopes(cases: Cases) -> Cases:
    lengths = np.maximum(cases.lengths - 2, 1)
    bounds = np.r_[0, np.cumsum(lengths)]
    before = np.arange(bounds[-1]) + np.repeat(cases.bounds[:-1] - bounds[:-1], lengths)
    # A series of one or two steps repeats its last, to have one slope.
    last = np.repeat(cases.bounds[1:] - 1, lengths)
    first, middle, after = (cases.values[np.minimum(before + step, last)] for step in range(3))
    return Cases((middle - first) / 2 + (after - first) / 4, bounds)
