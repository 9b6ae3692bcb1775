"""Distances over all alignments at once."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext import hookimpl
from tsext.core import Cases, Distance, FloatArray, IntArray, in_threads, param

# A cell of the table costs about this many of DTW's.
_CELL_COST = 4


class _AllAlignments(Distance):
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


class SoftDTW(_AllAlignments):
    """The soft-DTW divergence: soft-DTW of a pair, less the mean of each with itself."""

    gamma: float = param(1.0, "Smoothing; towards 0 this becomes DTW.", above=0, search=(0.1, 1.0))

    test_params = ({}, {"gamma": 0.1})
    _is_gak = False

    @property
    def _bandwidth(self) -> float:
        return float(self.gamma)

    def _finish(self, divergences: FloatArray) -> FloatArray:
        return self.gamma * divergences


class GAK(_AllAlignments):
    """One minus the normalised global alignment kernel."""

    sigma: float = param(
        10.0,
        "The bandwidth. A good one is the usual gap between two values times the root of the "
        "length; a much smaller one puts every distance at 1.",
        above=0,
        search=(3.0, 10.0, 30.0),
    )

    test_params = ({}, {"sigma": 3.0})
    _is_gak = True

    @property
    def _bandwidth(self) -> float:
        return 2.0 * self.sigma * self.sigma

    def _finish(self, divergences: FloatArray) -> FloatArray:
        return -np.expm1(-divergences)


@hookimpl
def register_estimators() -> list[type]:
    """Offer the distances."""
    return [SoftDTW, GAK]
