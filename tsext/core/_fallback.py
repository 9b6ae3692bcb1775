"""Forecasts for the series of a panel that the model can't serve."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tsext.core._batches import Batch
from tsext.core._panel import Origins, Panel
from tsext.core._past_errors import PastErrors, Prior, blend, observed_mean
from tsext.core._record import FloatArray, Record
from tsext.core._scaling import divide

# The level is a mean of this many last values, with weights that fall by `_DECAY` a step.
_RECENT, _DECAY = 32, 0.8
# The panel's errors are measured this many steps ahead.
_STEPS_AHEAD = 8
# With fewer values than this, a series' changes are mixed with the panel's errors.
_ENOUGH_VALUES = 16


class Fallback(NamedTuple):
    """A series' own recent level, times the panel's seasonal indices, with the panel's errors.

    Attributes
    ----------
    indices : ndarray of shape (phase, channel)
        Multiplicative; phase 0 is the start of training.
    relative_error, absolute_error : ndarray of shape (channel,)
        The median series' error one step ahead, as a share of its level and in the data's units.
        The share is 0 where the values have both signs.
    growth : ndarray of shape (channel,)
        The power of the step with which errors grow.
    """

    indices: FloatArray
    relative_error: FloatArray
    absolute_error: FloatArray
    growth: FloatArray

    @classmethod
    def fit(cls, records: Sequence[Record], period: int) -> Self:
        """Learn from a panel's longer series."""
        panel = Panel.of(records)
        is_positive = ~(panel.values < 0).any(axis=0)
        indices = np.where(is_positive, _seasonal_indices(records, period), 1.0)
        unknown = np.zeros(panel.values.shape[1])
        fallback = cls(indices, unknown, unknown, unknown)
        batch = Batch(panel, Origins(panel.lengths, np.arange(len(panel) + 1)), _STEPS_AHEAD)
        errors = PastErrors.of(fallback.predict, batch, panel.lengths - 1).errors
        first, *_, last = observed_mean(np.abs(errors), axis=1).swapaxes(0, 1)
        levels = np.array([observed_mean(record.values, axis=0) for record in records])
        ratios = _positive_median(divide(last, first)).clip(1)
        return cls(
            indices,
            _positive_median(divide(first, levels)) * is_positive,
            _positive_median(first),
            (np.log(ratios) / np.log(_STEPS_AHEAD)).clip(0.1, 0.75),
        )

    def predict(self, batch: Batch) -> FloatArray:
        """(origin, step, channel) point forecasts."""
        series, rows = batch.origins.series, batch.origins.rows
        recent = batch.recent_values(_RECENT)
        n_recent = recent.shape[1]
        steps = (batch.panel.offsets[series] + rows)[:, None] + np.arange(-n_recent, batch.horizon)
        before, ahead = np.split(self.indices[steps % len(self.indices)], [n_recent], axis=1)
        weights = _DECAY ** np.arange(n_recent)[::-1, None] * ~np.isnan(recent)
        total = (weights * before).sum(axis=1)
        levels = divide(np.nansum(weights * recent, axis=1), total)
        levels = np.where(total > 0, levels, batch.panel.last_observed(series, rows - 1))
        return np.asarray(levels[:, None] * ahead)


def prior_errors(batch: Batch, fallback: Fallback | None) -> Prior:
    """What to expect of a model that has made few forecasts: the series' own changes.

    A series with few values also gets the panel's errors, brought to its level.
    """
    recent = batch.recent_values(_RECENT)
    changes = np.abs(np.diff(recent, axis=1))
    if fallback is None:
        return Prior(observed_mean(changes, axis=1))
    relative = fallback.relative_error * np.abs(observed_mean(recent, axis=1))
    borrowed = np.where(relative > 0, relative, fallback.absolute_error)
    counts = np.sum(~np.isnan(changes), axis=1)
    weights = (_ENOUGH_VALUES - counts).clip(0) / 4
    return Prior(blend(np.nansum(changes, axis=1), counts, borrowed, weights), fallback.growth)


def _seasonal_indices(records: Sequence[Record], period: int) -> FloatArray:
    """Each phase's mean ratio to the moving average around it, over all series."""
    totals, counts = np.zeros((2, period, records[0].values.shape[1]))
    for record in (record for record in records if len(record) > period):
        is_known = ~np.isnan(record.values)
        sums, sizes = (part.cumsum(axis=0) for part in (np.nan_to_num(record.values), is_known))
        trend = divide(sums[period:] - sums[:-period], sizes[period:] - sizes[:-period])
        rows = np.arange(len(trend)) + (period + 1) // 2
        ratios = divide(np.nan_to_num(record.values[rows]), trend)
        np.add.at(totals, (record.offset + rows) % period, ratios)
        np.add.at(counts, (record.offset + rows) % period, is_known[rows] & (trend > 0))
    # A little weight on 1 keeps every index positive, also that of a phase without values.
    indices = (totals.clip(0) + 0.1) / (counts + 0.1)
    return np.asarray(indices / indices.mean(axis=0))


def _positive_median(values: FloatArray) -> FloatArray:
    """The median of each column's positive values; 0 where there is none."""
    return np.array([np.median(one[one > 0]) if (one > 0).any() else 0.0 for one in values.T])
