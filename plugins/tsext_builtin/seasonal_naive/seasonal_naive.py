"""The seasonal naive forecast."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Forecaster, IntArray, Record, carry_forward, param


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

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        lags = np.arange(horizon) % self.season_length - self.season_length
        forecasts = []
        for record, starts in zip(records, origins, strict=True):
            values = record.values
            forecast = values[starts[:, None] + lags]
            if np.isnan(forecast).any():
                forecast = self._carry_by_phase(values)[starts[:, None] + lags]
                last = carry_forward(values)[starts[:, None] - 1]
                forecast = np.where(np.isnan(forecast), last, forecast)
            forecasts.append(forecast)
        return np.concatenate(forecasts)

    def _carry_by_phase(self, values: FloatArray) -> FloatArray:
        n_channels = values.shape[1]
        padded = np.pad(values, ((0, -len(values) % self.season_length), (0, 0)))
        seasons = padded.reshape(-1, self.season_length * n_channels)
        return carry_forward(seasons, leading=np.nan).reshape(-1, n_channels)
