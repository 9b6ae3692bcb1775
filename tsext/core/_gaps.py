"""Filling NaN along the time axis, which is the last but one."""

import numpy as np

from tsext.core._record import FloatArray, IntArray


def carry_forward(values: FloatArray, leading: FloatArray | float | None = None) -> FloatArray:
    """Fill each NaN of a (time, channel) array with the last value before it.

    NaN at the start becomes `leading`, or else the channel's first value. Complete input is
    returned as it is, not copied.
    """
    missing = np.isnan(values)
    if not missing.any():
        return values
    filled, channels = values.copy(), np.arange(values.shape[1])
    firsts = (
        values[missing.argmin(axis=0), channels]
        if leading is None
        else np.full(len(channels), leading)
    )
    for column, gaps, first in zip(filled.T, missing.T, firsts, strict=True):
        rows = np.flatnonzero(gaps)
        # Each gap row takes the row before its run of gaps.
        source = np.maximum.accumulate(np.where(gaps[rows - 1] & (rows > 0), -1, rows - 1))
        column[rows] = np.where(source < 0, first, column[source])
    return filled


def interpolate(values: FloatArray) -> FloatArray:
    """Join the observed values of (..., time, channel) by straight lines, and hold both ends.

    A channel with no value stays NaN. Complete input is returned as it is, not copied.
    """
    missing = np.isnan(values)
    if not missing.any():
        return values
    # All channels end to end, so that one pass serves them all.
    length = values.shape[-2]
    flat, gaps = values.swapaxes(-1, -2).flatten(), np.flatnonzero(missing.swapaxes(-1, -2))
    before, after = _neighbours(gaps, length)
    has_before, has_after = before >= gaps - gaps % length, after < gaps - gaps % length + length
    before = np.where(has_before, before, np.where(has_after, after, gaps))
    after = np.where(has_after, after, before)
    share = (gaps - before) / np.maximum(after - before, 1)
    flat[gaps] = flat[before] + share * (flat[after] - flat[before])
    return flat.reshape(missing.swapaxes(-1, -2).shape).swapaxes(-1, -2)


def _neighbours(gaps: IntArray, length: int) -> tuple[IntArray, IntArray]:
    """For sorted positions, the ones just before and after each one's run within its channel."""
    starts_run = np.r_[True, (np.diff(gaps) > 1) | (gaps[1:] % length == 0)]
    run = np.cumsum(starts_run) - 1
    return gaps[starts_run][run] - 1, gaps[np.r_[starts_run[1:], True]][run] + 1
