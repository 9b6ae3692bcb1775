"""Errors in units of a series' own seasonal changes, as MASE has them."""

from collections.abc import Iterable

import numpy as np

from tsext.core import FloatArray


def naive_errors(histories: Iterable[FloatArray], season_length: int) -> FloatArray:
    """For each series, the mean absolute change over a season; NaN where that can't be a scale.

    As in the Monash archive, a series with no two values a season apart takes the change over
    one step, and one that never changes has no scale.
    """
    scales = []
    for history in histories:
        for lag in (season_length, 1):
            changes = np.abs(history[lag:] - history[:-lag])
            if (changes := changes[~np.isnan(changes)]).size:
                break
        scales.append(changes.mean() if changes.any() else np.nan)
    return np.array(scales)


def observed_mean(values: FloatArray, axis: int | None = None) -> FloatArray:
    """The mean of what is not NaN; NaN if nothing is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / np.sum(~np.isnan(values), axis=axis))
