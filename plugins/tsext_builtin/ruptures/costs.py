"""ruptures' Gaussian costs from running sums, so that a segment's length adds no time."""

from typing import Self

import numpy as np
from ruptures.base import BaseCost

from tsext.core import FloatArray

# Added to each variance, of columns scaled by their noise, so that flat stretches stay finite.
_RIDGE = 1e-3


class RunningCost(BaseCost):  # type: ignore[misc]
    """Minus twice a segment's log-likelihood, with its own mean, and covariance or slope."""

    model = "running"
    min_size = 2

    def __init__(self, *, with_covariance: bool, has_slopes: bool) -> None:
        self.with_covariance, self.has_slopes = with_covariance, has_slopes

    def fit(self, signal: FloatArray) -> Self:
        self.signal = signal
        rows = np.vstack([0 * signal[0], signal])
        squares = rows[:, None] * rows[..., None] if self.with_covariance else (rows**2).sum(axis=1)
        self._sums, self._squares = rows.cumsum(axis=0), squares.cumsum(axis=0)
        self._moments = (rows.T * np.arange(-1, len(signal))).T.cumsum(axis=0)
        return self

    def error(self, start: int, end: int) -> float:
        total, count = self._sums[end] - self._sums[start], end - start
        squares = self._squares[end] - self._squares[start]
        if self.has_slopes:
            tilt = self._moments[end] - self._moments[start] - total * (start + end - 1) / 2
            squares -= 12 * (tilt @ tilt) / (count * (count**2 - 1.0))
        if not self.with_covariance:
            return float(squares - total @ total / count)
        covariance = (squares - np.outer(total, total) / count) / count
        return float(count * np.linalg.slogdet(covariance + _RIDGE * np.eye(len(total)))[1])
