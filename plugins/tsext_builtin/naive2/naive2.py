"""Naive2, the yardstick of the M4 competition."""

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
    interpolate,
    param,
)

# Older steps would slow each forecast, and add little to the indices.
_MOST_STEPS, _MOST_SEASONS = 10_000, 20


class Naive2(Forecaster):
    """Repeat the last value, adjusted by classical seasonal indices if a test finds the season.

    The indices are multiplicative, or additive for a column with a value that is not positive.
    They come from the last 10,000 steps, or 20 seasons if that is more. Gaps are bridged by
    straight lines.

    Attributes
    ----------
    season_length_ : int
        The season that is tested.

    References
    ----------
    Makridakis, Spiliotis and Assimakopoulos, "The M4 Competition: 100,000 Time Series and 61
    Forecasting Methods", International Journal of Forecasting 36, 2020.
    """

    season_length: int | None = param(
        None, "Steps in a season; 1 repeats the last value. None finds it.", at_least=1
    )

    capabilities = frozenset({"missing_values", "multiplicative"})
    test_params = ({}, {"season_length": 7})

    season_length_ = 1

    @property
    def lookback(self) -> Lookback:
        longest = max(_MOST_STEPS, _MOST_SEASONS * self._period)
        return Lookback(longest if self._period > 1 else 1)

    @property
    def can_overfit(self) -> bool:
        return False

    @property
    def _period(self) -> int:
        return self.season_length or self.season_length_

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        self.season_length_ = self.season_length or find_season(records)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        if self._period == 1:
            packed = Origins.of(origins)
            last = Panel.of(records).last_observed(packed.series, packed.rows - 1)
            return last[:, None].repeat(horizon, axis=1)
        return np.array(
            [
                [self._continue(column, horizon) for column in record.values[:row].T]
                for record, rows in zip(records, origins, strict=True)
                for row in rows
            ]
        ).mT

    def _continue(self, column: FloatArray, horizon: int) -> FloatArray:
        period, observed = self._period, np.flatnonzero(~np.isnan(column))
        first = observed.searchsorted(len(column) - self.lookback.steps, side="right") - 1
        observed = observed[max(first, 0) :]
        values = interpolate(column[observed[0] : observed[-1] + 1, None])[:, 0]
        if not self._is_seasonal(values):
            return np.full(horizon, values[-1])
        weights = np.convolve(np.ones(period), np.ones(2 - period % 2))
        trend = np.convolve(values, weights / weights.sum(), "valid")
        rows = np.arange(len(trend)) + period // 2
        remove, restore = (np.divide, np.multiply) if values.min() > 0 else (np.subtract, np.add)
        indices = np.bincount(rows % period, remove(values[rows], trend)) / np.bincount(
            rows % period
        )
        ahead = len(column) - observed[0] + np.arange(horizon)
        level = remove(values[-1], indices[(len(values) - 1) % period])
        return np.asarray(restore(level, indices[ahead % period]))

    def _is_seasonal(self, values: FloatArray) -> bool:
        """The 90% test of the autocorrelation at the season's lag."""
        period = self._period
        if len(values) < 3 * period or not np.ptp(values):
            return False
        centred = values - values.mean()
        products = np.correlate(np.r_[centred, np.zeros(period)], centred)
        correlations = products[1:] / products[0]
        limit = 1.645 * np.sqrt((1 + 2 * np.square(correlations[:-1]).sum()) / len(values))
        return bool(abs(correlations[-1]) > limit)
