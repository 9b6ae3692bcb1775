"""The seasonal naive forecast."""

from collections.abc import Sequence

import numpy as np

from tsext.core import (
    FloatArray,
    Forecaster,
    IntArray,
    Lookback,
    Origins,
    Panel,
    Record,
    param,
)


class SeasonalNaive(Forecaster):
    """Repeat the last season.

    A missing value is replaced by the latest one at the same phase or, if that phase was never
    observed, by the last value before the forecast.
    """

    season_length: int = param(1, "Steps in a season; 1 repeats the last value.", at_least=1)

    capabilities = frozenset({"missing_values"})
    length_params = ("season_length",)
    test_params = ({}, {"season_length": 3})

    @property
    def context_length(self) -> int:
        return self.season_length

    @property
    def lookback(self) -> Lookback:
        return Lookback(self.season_length, period=self.season_length)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        panel, packed = Panel.of(records), Origins.of(origins)
        series, rows = packed.series[:, None], packed.rows[:, None]
        lags = np.arange(min(horizon, self.season_length)) - self.season_length
        season = panel.last_observed(series, rows + lags, self.season_length)
        if np.isnan(season).any():
            season = np.where(np.isnan(season), panel.last_observed(series, rows - 1), season)
        return season[:, np.arange(horizon) % self.season_length]
