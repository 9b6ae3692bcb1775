"""The STL transformer."""

import warnings
from collections.abc import Sequence

import numpy as np

from tsext.core import (
    FloatArray,
    Record,
)
from tsext_builtin.stl.base import STLCore


class STLTransformer(STLCore):
    """Remove the season, found by STL or, for several, by MSTL; the inverse puts it back.

    Only `fit` decomposes, and it reads both sides of each training step. Later data gets the
    last fitted season, in phase, so nothing leaks from it.
    """

    capabilities = frozenset({"components", "dateless", "invertible", "missing_values"})
    test_params = ({"season_length": (2, 3), "seasonal_window": "periodic"}, {"season_length": 3})

    def components(self) -> dict[str, FloatArray]:
        """Trend, seasons and residual of the training series; factors, if multiplicative."""
        names = [f"season_{period}" for period in self.periods_]
        seasons = dict(zip(["season"] if len(names) == 1 else names, self.seasons_, strict=True))
        parts = {"trend": self.trend_, **seasons, "residual": self.residual_}
        return {name: self._original(part) for name, part in parts.items()}

    def _fit(self, records: Sequence[Record]) -> None:
        super()._fit(records)
        if not self.periods_:
            warnings.warn(
                f"STLTransformer found no period in {records[0].label}, and leaves it as it is. "
                "Set season_length if it has a season.",
                stacklevel=2,
            )

    def _transform(self, record: Record) -> FloatArray:
        return self._add(record, -self._season(record))

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return self._add(record, self._season(record))

    def _add(self, record: Record, season: FloatArray) -> FloatArray:
        is_additive = self.seasonality == "additive"
        return record.values + season if is_additive else record.values * np.exp(season)
