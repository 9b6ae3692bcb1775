"""Bringing windows and covariates to unit scale, in float64."""

from typing import Literal, NamedTuple

import numpy as np

from tsext.core._gaps import carry_forward
from tsext.core._quiet import quietly
from tsext.core._ragged import batches_of
from tsext.core._record import FloatArray, IntArray

Normalization = Literal["auto", "standard", "mean", "trend", "none"]

# A flat window gets this share of the quietest training series' deviation as its scale.
_FLAT_WINDOW_SCALE = 0.01
#: A window is quiet if its deviation is below this share of its series'.
QUIET_SHARE = 0.15
# A window this many times larger or smaller than any in training is from another size of series.
_OTHER_SIZE = 3.0
_ROWS_PER_BATCH = 2**16


class Normalized(NamedTuple):
    """Normalised windows; ``values * scale + level`` is in the data's units."""

    values: FloatArray
    level: FloatArray
    scale: FloatArray


def moments(values: FloatArray) -> FloatArray:
    """Mean and deviation of each column, ignoring NaN; exactly 0 deviation if constant."""
    if not np.isnan(values).any():
        low, high, mean, deviation = values.min(0), values.max(0), values.mean(0), values.std(0)
    else:
        with quietly():
            low, high, mean, deviation = (
                reduce(values, axis=0) for reduce in (np.nanmin, np.nanmax, np.nanmean, np.nanstd)
            )
    return np.stack([np.where(high > low, mean, low), np.where(high > low, deviation, 0.0)])


def divide(values: FloatArray, scale: FloatArray) -> FloatArray:
    """Divide by `scale`, giving 0 where it is 0: a constant carries no information."""
    inverse = np.divide(1.0, scale, out=np.zeros(scale.shape), where=scale > 0)
    return values * inverse


def series_deviations(values: FloatArray, bounds: IntArray) -> FloatArray:
    """The (series, column) deviations that `moments` gives, for series that lie end to end."""
    parts = []
    for batch in batches_of(np.diff(bounds), _ROWS_PER_BATCH):
        own = bounds[batch.start : batch.stop + 1]
        rows, starts = values[own[0] : own[-1]], own[:-1] - own[0]
        is_observed = ~np.isnan(rows)
        with np.errstate(all="ignore"):
            counts = np.add.reduceat(is_observed, starts, dtype=float)
            means = np.add.reduceat(np.where(is_observed, rows, 0), starts) / counts
            centred = np.where(is_observed, rows - means.repeat(np.diff(own), axis=0), 0)
            deviations = np.sqrt(np.add.reduceat(centred**2, starts) / counts)
        varies = np.fmax.reduceat(rows, starts) > np.fmin.reduceat(rows, starts)
        parts.append(np.where(varies, deviations, 0.0))
    return np.concatenate(parts)


def training_statistics(values: FloatArray, bounds: IntArray) -> FloatArray:
    """Rows of pooled mean, pooled deviation and the scale of a flat window."""
    deviations = series_deviations(values, bounds)
    quietest = deviations.min(axis=0, where=deviations > 0, initial=np.inf)
    floor = np.where(np.isfinite(quietest), _FLAT_WINDOW_SCALE * quietest, 0.0)
    return np.vstack([moments(values), floor])


def normalize(windows: FloatArray, method: str, statistics: FloatArray) -> Normalized:
    """Normalise (batch, time, channel) windows.

    NaN at the start is padding: it counts for neither, and becomes 0.
    """
    mean, scale, floor = statistics
    length = count = windows.shape[1]
    padding = np.isnan(windows) if np.isnan(windows[:, 0]).any() else None
    if padding is not None:
        count = length - padding.sum(axis=1, keepdims=True)
        changes = np.nansum(windows - windows[:, -1:], axis=1, keepdims=True)
        windows = np.where(padding, windows[:, -1:] + changes / count, windows)
    if method == "none":
        level = mean
    else:
        weights = np.full(length, 1 / length)
        if method == "trend":
            # The least-squares line, evaluated at the last step.
            weights += (np.arange(length) - (length - 1) / 2) * 6 / (length * (length + 1))
        # Measuring from the last value keeps the level of a constant window exact.
        level = windows[:, -1:] + weights[None] @ (windows - windows[:, -1:])
    centred = windows - level if padding is None else np.where(padding, 0.0, windows - level)
    if method == "standard":
        scale = np.sqrt(np.einsum("btc,btc->bc", centred, centred)[:, None] / count + floor**2)
    return Normalized(divide(centred, scale), level, scale)


def size_range(values: FloatArray, length: int) -> FloatArray:
    """The lowest and highest root mean square of each channel's windows of `length` steps."""
    sums = np.cumsum(np.square(np.nan_to_num(carry_forward(values))), axis=0)
    windows = np.vstack([sums[length - 1 : length], sums[length:] - sums[:-length]])
    return np.stack([np.sqrt(one(windows, axis=0) / length) for one in (np.min, np.max)])


def size_ratios(windows: FloatArray, sizes: FloatArray) -> FloatArray:
    """The factors by which (batch, time, channel) windows lie far outside a `size_range`, or 1."""
    own = np.sqrt(np.einsum("btc,btc->bc", windows, windows)[:, None] / windows.shape[1])
    ratios = divide(own, own.clip(*sizes))
    is_far = (ratios > _OTHER_SIZE) | ((ratios > 0) & (ratios < 1 / _OTHER_SIZE))
    return np.where(is_far, ratios, 1.0)


def rescale_quiet(normalized: Normalized, history: FloatArray) -> Normalized:
    """Measure quiet windows in the deviation of their (batch, time, channel) longer history.

    In their own scale, no forecast could leave their level. NaN in the history is padding.
    """
    values, level, scale = normalized
    changes = history - history[:, -1:]
    count = (~np.isnan(changes)).sum(axis=1, keepdims=True)
    changes = np.nan_to_num(changes, copy=False)
    squares = np.einsum("btc,btc->bc", changes, changes)[:, None] / count
    deviation = np.sqrt((squares - np.square(changes.sum(axis=1, keepdims=True) / count)).clip(0))
    is_quiet = scale * values.std(axis=1, keepdims=True) < QUIET_SHARE * deviation
    wider = np.where(is_quiet, np.maximum(deviation, scale), scale)
    return Normalized(values * divide(scale, wider), level, wider)
