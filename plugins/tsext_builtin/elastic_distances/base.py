"""What the elastic distances share."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core import Cases, Distance, FloatArray, IntArray, in_threads, param
from tsext_builtin.elastic_distances.rule import Rule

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
        from tsext_builtin.elastic_distances import search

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
        from tsext_builtin.elastic_distances import search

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
        from tsext_builtin.elastic_distances import search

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
