"""Products of all pairs of windows, advanced along the diagonals of their matrix."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import FloatArray, compiled

# A window whose squares sum to less than this, in a standardised series, is flat.
_FLAT = 1e-14


class WindowTerms(NamedTuple):
    """What the recurrence needs of each window of a series, as (channel, window) arrays.

    The product of windows i and j is that of i - 1 and j - 1, plus ``halves[i] * sums[j] +
    sums[i] * halves[j]``. This form loses no digits to the level (Zimmerman et al., 2019).
    """

    columns: FloatArray
    means: FloatArray
    halves: FloatArray
    sums: FloatArray
    #: Bring a window, less its mean, to a deviation of 1; or to 0 if it is flat.
    scales: FloatArray
    #: The squared length of each scaled window, over all channels.
    energies: FloatArray

    @classmethod
    def of(cls, values: FloatArray, window: int, *, normalize: bool = True) -> Self:
        """The terms of a (time, channel) series. Without `normalize`, windows stay as they are."""
        columns = np.ascontiguousarray(values.T)
        means, squares = _moments(columns, window, normalize)
        halves, sums = np.zeros(means.shape), np.zeros(means.shape)
        halves[:, 1:] = (columns[:, window:] - columns[:, :-window]) / 2
        sums[:, 1:] = columns[:, window:] - means[:, 1:] + columns[:, :-window] - means[:, :-1]
        scales = np.ones(means.shape)
        if normalize:
            scales = np.where(squares > _FLAT, np.sqrt(window / np.maximum(squares, _FLAT)), 0.0)
        return cls(columns, means, halves, sums, scales, (squares * scales**2).sum(axis=0))

    def products_with_first(self, other: Self) -> FloatArray:
        """The product of each of these windows with the first of `other`, less their means."""
        window = self.columns.shape[1] - self.means.shape[1] + 1
        first = other.columns[:, :window] - other.means[:, :1]
        return np.asarray(
            np.einsum("cjw,cw->cj", sliding_window_view(self.columns, window, 1), first)
        )


@compiled
def _moments(columns: FloatArray, window: int, centre: bool) -> tuple[FloatArray, FloatArray]:
    """Each window's mean and sum of squares about it. Running sums would blur flat windows."""
    count = columns.shape[1] - window + 1
    means, squares = np.zeros((len(columns), count)), np.zeros((len(columns), count))
    for channel, column in enumerate(columns):
        mean, square = means[channel], squares[channel]
        if centre:
            for lag in range(window):
                shifted = column[lag:]
                for start in range(count):
                    mean[start] += shifted[start] - column[start]
            for start in range(count):
                mean[start] = column[start] + mean[start] / window
        for lag in range(window):
            shifted = column[lag:]
            for start in range(count):
                square[start] += (shifted[start] - mean[start]) ** 2
    return means, squares


@compiled
def add_likeness(
    likeness: FloatArray,
    products: FloatArray,
    diagonal: int,
    query: WindowTerms,
    row: int,
    reference: WindowTerms,
    start: int,
) -> None:
    """Add the scaled products of query window `row` with the reference windows from `start` on.

    ``products[:, diagonal:]`` holds those of the windows one step earlier, and is advanced.
    """
    for channel in range(len(products)):
        own_half, own_sum = query.halves[channel, row], query.sums[channel, row]
        own_scale, lagged = query.scales[channel, row], products[channel, diagonal:]
        halves, sums = reference.halves[channel, start:], reference.sums[channel, start:]
        scales = reference.scales[channel, start:]
        for k in range(len(likeness)):
            lagged[k] += own_half * sums[k] + own_sum * halves[k]
            likeness[k] += lagged[k] * own_scale * scales[k]
