"""What the distances over all alignments share."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core import Cases, Distance, FloatArray, IntArray, in_threads, param

# A cell of the table costs about this many of DTW's.
_CELL_COST = 4


class SoftDistance(Distance):
    """The base of the distances that sum over all alignments."""

    n_jobs: int = param(-1, "Threads; -1 uses all cores.")

    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    _is_gak: ClassVar[bool]

    def pairwise(self, first: Cases, second: Cases | None = None) -> FloatArray:
        return self._finish(super().pairwise(first, second))

    def nearest(self, queries: Cases, references: Cases, count: int) -> tuple[FloatArray, IntArray]:
        # Ranked before they are finished, since GAK rounds all far distances to 1.
        divergences, numbers = super().nearest(queries, references, count)
        return self._finish(divergences), numbers

    @property
    def _bandwidth(self) -> float:
        raise NotImplementedError

    def _finish(self, divergences: FloatArray) -> FloatArray:
        raise NotImplementedError

    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        """How far each pair's log sum falls short of the mean of each series' with itself."""
        from tsext import lanes
        from tsext_builtin.soft_distances import recurrence

        step, is_square = (self._bandwidth, self._is_gak), first is second
        sums, blocks = np.empty((len(first), len(second))), lanes.Blocks.of(second)

        def fill(rows: IntArray) -> None:
            recurrence.fill_rows(*lanes.flat(first), rows, blocks, *step, is_square, sums)

        def own_sums(cases: Cases, laid: lanes.Blocks) -> FloatArray:
            own = np.empty(len(cases))
            work = _CELL_COST * cases.values.size * cases.usual_length
            in_threads(
                lambda part: recurrence.fill_own(laid, part, *step, own),
                len(laid.numbers),
                self.n_jobs,
                work,
            )
            return own

        in_threads(
            fill, len(first), self.n_jobs, _CELL_COST * first.values.size * len(second.values)
        )
        if not np.isfinite(sums).all():
            raise ValueError(
                f"{self.name()} got differences so large against its smoothing that a float can't "
                "hold their ratio. Change their unit, or smooth more."
            )
        of_rows: FloatArray
        of_columns: FloatArray
        if is_square:
            of_rows = of_columns = sums.diagonal()
        else:
            of_rows, of_columns = own_sums(first, lanes.Blocks.of(first)), own_sums(second, blocks)
        # Rounding can leave a pair of near twins a hair below zero.
        return np.maximum(np.add.outer(of_rows, of_columns) / 2 - sums, 0.0)
