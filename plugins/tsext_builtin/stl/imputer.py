"""Imputation from the STL components."""

from typing import Literal

import numpy as np

from tsext.core import (
    BaseImputer,
    FloatArray,
    Record,
    interpolate,
)
from tsext_builtin.stl.base import STLCore


class STLImputer(STLCore, BaseImputer):
    """Take out the fitted season, bridge the gaps in trend and residual, and put it back."""

    seasonal_window: int | Literal["periodic"] | None = 35

    test_params = ({}, {"season_length": 3})

    @property
    def context_length(self) -> int | None:
        return 1

    def _estimate(self, record: Record) -> FloatArray:
        season = self._season(record)
        adjusted = interpolate(self._additive(record) - season)
        return self._original(np.where(np.isnan(adjusted), self.trend_[-1], adjusted) + season)
