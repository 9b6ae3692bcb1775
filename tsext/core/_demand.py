"""Series that can't be negative."""

import functools

import numpy as np
from numpy.typing import NDArray

from tsext.core._past_errors import observed_mean
from tsext.core._record import FloatArray

# A value is near zero up to this share of the mean, or up to the usual change in a step.
_NEAR = 0.25
# Often is this share of the values, or this many zeros, or both early and late.
_OFTEN, _ZEROS = 1 / 3, 3
# In standard deviations; a forecast of zero still leaves three tenths of the chance to sales.
_LOWEST_CENTRE = -0.5


def looks_like_demand(windows: FloatArray) -> NDArray[np.bool_]:
    """Whether (window, time, channel) values are never negative, and often at or near zero.

    A series that has only just come down to zero, as a falling temperature does, is not demand.
    NaN is skipped. The result has the shape (window, channel).
    """
    change = observed_mean(np.abs(np.diff(windows, axis=1)), axis=1)
    is_near = windows <= np.maximum(_NEAR * observed_mean(windows, axis=1), change)[:, None]
    ranks = np.cumsum(~np.isnan(windows), axis=1)
    is_early = 2 * ranks <= ranks[:, -1:]
    is_often = (
        (is_near.sum(axis=1) > _OFTEN * ranks[:, -1])
        | ((windows == 0).sum(axis=1) >= _ZEROS)
        | ((is_near & is_early).any(axis=1) & (is_near & ~is_early).any(axis=1))
    )
    return np.asarray(is_often & ~(windows < 0).any(axis=1))


def intermittency(windows: FloatArray) -> FloatArray:
    """For (window, time, channel) values: 0 without zeros, up to 1 if a fifth or more are zero."""
    is_zero = np.where(np.isnan(windows), np.nan, windows == 0)
    return np.minimum(5 * observed_mean(is_zero, axis=1), 1)


def mean_keeping_shift(means: FloatArray, deviations: FloatArray) -> FloatArray:
    """How far to move a bell-shaped distribution, so that a floor at 0 leaves its mean as it is."""
    ratios = np.divide(means, deviations, out=np.zeros(means.shape), where=deviations > 0)
    floored_means, centres = _floored_normal_means()
    shifts = np.interp(ratios, floored_means, centres - floored_means, right=0)
    return np.asarray(deviations * (shifts + (floored_means[0] - ratios).clip(0)))


@functools.cache
def _floored_normal_means() -> tuple[FloatArray, FloatArray]:
    """The mean of max(0, X) for a normal X of deviation 1, and the centres of X."""
    from scipy.special import ndtr

    centres = np.linspace(_LOWEST_CENTRE, 6, 500)
    return centres * ndtr(centres) + np.exp(-(centres**2) / 2) / np.sqrt(2 * np.pi), centres
