"""What the training series are like, as far as it decides how a windowed model learns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tsext.core._panel import Panel
from tsext.core._ragged import batches_of, bounds_of, ranges
from tsext.core._record import FloatArray, Record
from tsext.core._scaling import divide, series_deviations

# Demand in fewer than three of four steps, as in Syntetos and Boylan's classification.
_SHARE_OF_ZEROS = 0.25
# A window wakes up if most of the next steps lie this many of its deviations from its mean.
_LEAP = 20.0
_SHARE_OF_LEAPS, _WINDOWS_SAMPLED = 0.005, 2048
_SERIES_SAMPLED, _ROWS_PER_BATCH = 512, 2**16


def is_intermittent(records: Sequence[Record]) -> NDArray[np.bool_]:
    """The (series, channel) flags of values that are never negative, and often but not always 0.

    Their median is too often 0 to be summed, so a forecast of them should be a mean.
    """
    panel = Panel.of(records)
    values, starts = panel.values, panel.bounds[:-1]
    if not (is_zero := values == 0).any():
        return np.zeros((len(panel), values.shape[1]), dtype=bool)
    zeros, positives = (
        np.add.reduceat(flags, starts, dtype=np.int32) for flags in (is_zero, values > 0)
    )
    is_sparse = (zeros > _SHARE_OF_ZEROS * (zeros + positives)) & (positives > 0)
    return np.asarray(is_sparse & ~np.logical_or.reduceat(values < 0, starts))


def has_intermittent_series(records: Sequence[Record]) -> bool:
    """Whether so many series are intermittent, a tenth, that a model of all should suit them."""
    return bool(is_intermittent(records).mean() >= 0.1)


def naive_errors(panel: Panel, lag: int) -> FloatArray:
    """The (series, channel) mean absolute change over `lag` steps; NaN if none is observed."""
    parts = []
    for batch in batches_of(panel.lengths, _ROWS_PER_BATCH):
        own = panel.bounds[batch.start : batch.stop + 1]
        rows, starts = panel.values[own[0] : own[-1]], own[:-1] - own[0]
        changes = np.empty_like(rows)
        changes[lag:] = np.abs(rows[lag:] - rows[:-lag])
        changes[ranges(starts, np.minimum(np.diff(own), lag))] = np.nan
        is_observed = ~np.isnan(changes)
        totals = np.add.reduceat(np.where(is_observed, changes, 0), starts)
        with np.errstate(invalid="ignore"):
            parts.append(totals / np.add.reduceat(is_observed, starts, dtype=float))
    return np.concatenate(parts)


def repeats_better(panel: Panel, season: int, horizon: int) -> bool:
    """Whether, for most series, the last season forecasts a horizon better than the last value."""
    if season == 1:
        return False
    some = _sample(panel)
    lags = np.unique(np.linspace(1, max(horizon, 2), 5).round().astype(int))
    of_last = np.mean([naive_errors(some, lag) for lag in lags.tolist()], axis=0)
    of_season = naive_errors(some, season)
    return bool((of_season < of_last).sum() >= (of_season > of_last).sum())


def largest_jump(panel: Panel) -> float:
    """The largest change in one step, as a multiple of its series' mean change."""
    some = _sample(panel)
    largest = np.fmax.reduceat(_changes(some), some.bounds[:-1])
    return float(np.nan_to_num(divide(largest, naive_errors(some, 1))).max())


def wakes_up(panel: Panel, length: int, horizon: int) -> bool:
    """Whether series that vary have flat spells, or quiet ones that end in a leap."""
    counts = (panel.lengths - length - horizon + 1).clip(0)
    if not counts.any() or length < 4:
        return False
    ends, size = counts.cumsum(), max(1, _WINDOWS_SAMPLED // panel.values.shape[1])
    chosen = np.random.default_rng(0).choice(ends[-1], min(size, ends[-1]), replace=False)
    series = ends.searchsorted(chosen, side="right")
    starts = panel.bounds[series] + chosen - (ends - counts)[series]
    windows = np.lib.stride_tricks.sliding_window_view(panel.values, length + horizon, axis=0)
    windows = np.ascontiguousarray(windows[starts])
    # Measuring from the last value keeps a flat window exactly flat.
    windows -= windows[..., [length - 1]]
    before, after = np.split(windows, [length], axis=-1)
    after -= before.mean(axis=-1, keepdims=True)
    leaps = np.median(np.abs(after, out=after), axis=-1, overwrite_input=True)
    extremes = [reduce.reduceat(panel.values, panel.bounds[:-1]) for reduce in (np.fmin, np.fmax)]
    is_flat = ~before.any(axis=-1) & np.less(*extremes)[series]
    return bool(np.mean(is_flat | (leaps > _LEAP * before.std(axis=-1))) >= _SHARE_OF_LEAPS)


def sleeps_in_tails(panel: Panel, heads: Panel) -> bool:
    """Whether most validation tails are quiet, so that they would favour a model that is too."""
    held = np.flatnonzero(lengths := panel.lengths - heads.lengths)
    values = panel.values[ranges(panel.bounds[held] + heads.lengths[held], lengths[held])]
    of_tails = series_deviations(values, bounds_of(lengths[held]))
    # The changes, since a trend makes the whole series' deviation far larger than any tail's.
    of_changes = series_deviations(_changes(heads), heads.bounds)[held]
    return bool(lengths.max() > 3 and np.mean(of_tails < 0.5 * of_changes) > 0.5)


def _sample(panel: Panel) -> Panel:
    if len(panel) <= _SERIES_SAMPLED:
        return panel
    return panel.take(np.linspace(0, len(panel) - 1, _SERIES_SAMPLED).astype(int))


def _changes(panel: Panel) -> FloatArray:
    """The size of the change from each row to the next; NaN at the end of a series."""
    changes = np.abs(np.diff(panel.values, axis=0, append=np.nan))
    changes[panel.bounds[1:] - 1] = np.nan
    return changes
