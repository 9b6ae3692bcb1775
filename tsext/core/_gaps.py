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
    # All channels end to end, so that one pass serves them all.
    length, flat, gaps = len(values), values.T.flatten(), np.flatnonzero(missing.T)
    late = np.flatnonzero(missing[0])
    if leading is None:
        flat[late * length] = values[missing[:, late].argmin(axis=0), late]
    else:
        flat[late * length] = np.broadcast_to(leading, values.shape[1])[late]
    # With every first step settled, each other gap takes the step before its run of gaps.
    gaps = np.delete(gaps, np.searchsorted(gaps, late * length))
    flat[gaps] = flat[np.maximum.accumulate((gaps - 1) * (np.diff(gaps, prepend=-1) > 1))]
    return flat.reshape(-1, length).T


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


def end_to_end(values: FloatArray, before: int, after: int, fill: float) -> FloatArray:
    """All channels in one row, each with padding, so that one sliding window serves them all."""
    flat = np.full((values.shape[1], before + len(values) + after), fill)
    flat[:, before : before + len(values)] = values.T
    return flat.ravel()


def nan_median(rows: FloatArray) -> FloatArray:
    """The median of each row's observed values; quicker than numpy's on long rows and on many."""
    ordered, width = np.sort(rows, axis=1), rows.shape[1]
    median: FloatArray = (ordered[:, (width - 1) // 2] + ordered[:, width // 2]) / 2
    # Sorting puts NaN last.
    gapped = np.flatnonzero(np.isnan(ordered[:, -1]))
    count = width - np.isnan(ordered[gapped]).sum(axis=1)
    median[gapped] = (ordered[gapped, (count - 1) // 2] + ordered[gapped, count // 2]) / 2
    return median
