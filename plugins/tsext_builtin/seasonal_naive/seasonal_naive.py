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
    find_season,
    param,
)


class SeasonalNaive(Forecaster):
    """Repeat the last season.

    A missing value is replaced by the latest one at the same phase or, if that phase was never
    observed, by the last value before the forecast.

    Attributes
    ----------
    season_length_ : int
        The season used.

    References
    ----------
    Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, 2nd edition, OTexts, 2018.
    """

    season_length: int | None = param(
        None, "Steps in a season; 1 repeats the last value. None finds it.", at_least=1
    )

    capabilities = frozenset({"missing_values"})
    length_params = ("season_length",)
    test_params = ({}, {"season_length": 3})

    season_length_ = 1

    @property
    def context_length(self) -> int:
        return self.season_length or self.season_length_

    @property
    def lookback(self) -> Lookback:
        return Lookback(self.context_length, period=self.context_length)

    @property
    def can_overfit(self) -> bool:
        return False

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        self.season_length_ = self.season_length or find_season(records)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        panel, packed, period = Panel.of(records), Origins.of(origins), self.context_length
        series, rows = packed.series[:, None], packed.rows[:, None]
        lags = np.arange(min(horizon, period)) - period
        season = panel.last_observed(series, rows + lags, period)
        if np.isnan(season).any():
            season = np.where(np.isnan(season), panel.last_observed(series, rows - 1), season)
        return season[:, np.arange(horizon) % period]
