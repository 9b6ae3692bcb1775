"""The distance task."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from tsext.core._base import Core
from tsext.core._cases import Cases
from tsext.core._hooks import hook
from tsext.core._memory import check_memory
from tsext.core._record import FloatArray, IntArray

_PAIRS_AT_ONCE = 2**20


class Distance(Core):
    """Base of symmetric distances between series: implement `_pairwise`.

    Cases may differ in length, and come without NaN: trailing NaN is padding and is dropped, and
    other gaps are bridged by straight lines.
    """

    task: ClassVar[str] = "distance"
    suffixes: ClassVar[Mapping[str, str]] = {"sktime": "Distance", "darts": "_distance"}
    capability_words: ClassVar[Mapping[str, str]] = {"path": "Aligns series: implements `_path`."}

    @classmethod
    def public_name(cls, host: str) -> str:
        return super().public_name(host) if host == "sktime" else cls._snake_name() + "_distance"

    def pairwise(self, first: Cases, second: Cases | None = None) -> FloatArray:
        """The distance from each of `first` to each of `second`, by default `first` again."""
        second = first if second is None else second
        purpose = f"for {len(first):,} by {len(second):,} distances"
        check_memory(self.name(), 8 * len(first) * len(second), purpose, "Pass fewer series.")
        return self._pairwise(*self._prepare(first, second))

    def nearest(self, queries: Cases, references: Cases, count: int) -> tuple[FloatArray, IntArray]:
        """Each query's distances to its nearest references, and their numbers; first wins ties."""
        return self._nearest(*self._prepare(queries, references), count)

    def path(self, first: Cases, second: Cases) -> IntArray:
        """The (pair, 2) steps of one series in each that the distance matches up."""
        if "path" not in self.capabilities:
            raise ValueError(f"{self.name()} has no single warping path. Use DTW for one.")
        if len(first) > 1 or len(second) > 1:
            raise ValueError("A warping path joins one series to one other, but got several.")
        size = len(first.values) * len(second.values)
        check_memory(self.name(), size, "for a warping path", "Pass shorter series.")
        return self._path(*self._prepare(first, second))

    @hook
    def _pairwise(self, first: Cases, second: Cases) -> FloatArray:
        """The matrix of distances; `second` is the same object if it may be taken as symmetric."""
        raise NotImplementedError(f"{type(self).__name__} must implement _pairwise.")

    @hook
    def _nearest(
        self, queries: Cases, references: Cases, count: int
    ) -> tuple[FloatArray, IntArray]:
        """What `nearest` returns. Override it to prune the search."""
        distances, numbers = [], []
        n_parts = min(len(queries), 1 + len(queries) * len(references) // _PAIRS_AT_ONCE)
        for part in np.array_split(np.arange(len(queries)), n_parts):
            matrix = self._pairwise(queries.take(part), references)
            numbers.append(matrix.argsort(axis=1, kind="stable")[:, :count].copy())
            distances.append(np.take_along_axis(matrix, numbers[-1], axis=1))
        return np.concatenate(distances), np.concatenate(numbers)

    @hook
    def _path(self, first: Cases, second: Cases) -> IntArray:
        """The (pair, 2) steps that the distance matches up between two single series."""
        raise NotImplementedError(f"{type(self).__name__} must implement _path.")

    @hook
    def _preprocess(self, cases: Cases) -> Cases:
        """What to compare in place of the cleaned cases, such as their slopes."""
        return cases

    def _prepare(self, first: Cases, second: Cases) -> tuple[Cases, Cases]:
        if first.n_channels != second.n_channels:
            raise ValueError(
                f"{self.name()} compares series with the same channels, but got "
                f"{first.n_channels} and {second.n_channels}."
            )
        cleaned = first.cleaned(self.name(), fill=True)
        both = cleaned, cleaned if second is first else second.cleaned(self.name(), fill=True)
        size = max(max(cases.values.max(), -cases.values.min()) for cases in both)
        if size and not 1e-150 < size < 1e150:
            raise ValueError(
                f"{self.name()} got values of size {size:.0e}, whose squares a float can't hold. "
                "Change their unit."
            )
        prepared = self._preprocess(cleaned)
        return prepared, prepared if second is first else self._preprocess(both[1])
