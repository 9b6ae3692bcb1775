"""A seasonal forecast that one odd week can't spoil."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Forecaster, IntArray, Lookback, Record, param


class SeasonalMedian(Forecaster):
    """Forecast each step by the median of the last few seasons at the same phase."""

    season_length: int = param(1, "Steps in a season.", at_least=1)
    n_seasons: int = param(5, "Seasons that the median is taken of.", at_least=1, search=(3, 5, 9))

    length_params = ("season_length", "n_seasons")
    test_params = ({"n_seasons": 3}, {"season_length": 2, "n_seasons": 2})

    @property
    def context_length(self) -> int:
        return self.season_length * self.n_seasons

    @property
    def lookback(self) -> Lookback:
        return Lookback(self.context_length)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        lags = np.arange(-self.context_length, 0).reshape(self.n_seasons, self.season_length)
        pairs = zip(records, origins, strict=True)
        seasons = np.concatenate([one.values[rows[:, None, None] + lags] for one, rows in pairs])
        return np.asarray(np.median(seasons, axis=1)[:, np.arange(horizon) % self.season_length])
