"""The study's preprocessing and its reversal, from the transformer plugins."""

import dataclasses
import functools

import numpy as np

from tsext.core import FloatArray, Record, divide
from tsext_builtin.power_transforms import LogTransformer
from tsext_builtin.simple_transforms import CountPostprocessor, MeanNormalizer
from tsext_builtin.stl import STLTransformer

# Older seasons would slow each forecast, and tell little about the next.
_MOST_SEASONS = 50
_FEWEST_STEPS = 2500
# In a series longer than that, the season is estimated anew after so many.
_SEASONS_BETWEEN_ESTIMATES = 5
# No value exceeds the largest so far by more than this factor: heavy tails in logarithms would.
_MOST_GROWTH = 100


def longest_history(period: int) -> int:
    """The steps that a forecast's mean and season need; a longer series gives up to twice these."""
    return max(_FEWEST_STEPS, (_MOST_SEASONS + _SEASONS_BETWEEN_ESTIMATES) * period)


def known_steps(length: int, period: int) -> int:
    """The steps to take a forecast's mean and season from; neighbouring origins share them."""
    is_long = length > _MOST_SEASONS * period > _MOST_SEASONS
    return length - length % (_SEASONS_BETWEEN_ESTIMATES * period) if is_long else length


class Recipe:
    """Divide a series by its mean, take the logarithm, and remove a fixed season.

    The mean and the season come from the first `n_known` steps. `adjusted` holds the result.
    """

    def __init__(self, record: Record, n_known: int, period: int) -> None:
        record = Record(record.values, label=record.label, columns=record.columns)
        self.counts = CountPostprocessor().fit([record])
        self.mean = MeanNormalizer().fit([record.head(n_known)])
        scaled = dataclasses.replace(record, values=self.mean.transform(record))
        self.log = LogTransformer().fit([scaled])
        self.adjusted = self.log.transform(scaled)
        self.ceiling = np.nanmax(self.adjusted, axis=0) + np.log(_MOST_GROWTH)
        low, high = np.nanmin(record.values, axis=0), np.nanmax(record.values, axis=0)
        self.constants = np.where(low == high, low, np.nan)

        start = max(n_known - _MOST_SEASONS * period, 0)
        recent = self.adjusted[start:n_known]
        season = np.roll(_season(recent.tobytes(), recent.shape[1], period), start, axis=0)
        self.adjusted = self.adjusted - season[np.arange(len(record)) % period]
        self.next_season = np.roll(season, -len(record), axis=0)

    def reverse(self, forecast: FloatArray) -> FloatArray:
        """Bring a (step, channel, ...) forecast after the series back to the data's units."""
        # Time and any further axes go first, as the transformers want columns last.
        season = self.next_season[np.arange(len(forecast)) % len(self.next_season)]
        values = np.moveaxis(forecast, 1, -1) + np.expand_dims(
            season, (*range(1, forecast.ndim - 1),)
        )
        rows = np.minimum(values.reshape(-1, values.shape[-1]), self.ceiling)
        for step in (self.log, self.mean, self.counts):
            rows = step.inverse_transform(Record(rows), Record(rows))
        rows = np.where(np.isnan(self.constants), rows, self.constants)
        return np.moveaxis(rows.reshape(values.shape), -1, 1)


@functools.lru_cache(maxsize=1)
def _season(data: bytes, n_channels: int, period: int) -> FloatArray:
    """One period of STL's fixed season, shrunk by the share of it that noise would explain."""
    values = np.frombuffer(data).reshape(-1, n_channels)
    n_seasons = (~np.isnan(values)).sum(axis=0) / period
    if period == 1 or n_seasons.min() < 2:
        return np.zeros((period, values.shape[1]))
    stl = STLTransformer(season_length=period, seasonal_window="periodic").fit([Record(values)])
    season = stl.seasons_[0, :period]
    noise = np.nanvar(stl.residual_, axis=0) / (n_seasons - 1)
    return np.asarray(season * (1 - divide(noise, season.var(axis=0))).clip(0))
