"""Forecast distributions that are known by their quantiles at a few levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsext.core._record import FloatArray
from tsext.core._scaling import divide

# Moments are sums over these normal scores.
_SCORES = np.linspace(-4, 4, 65)
_MASSES = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


class QuantileGrid(NamedTuple):
    """Between and beyond the levels, quantiles are linear in those of the normal distribution.

    Attributes
    ----------
    levels : ndarray of shape (level,)
        Two or more, rising, between 0 and 1.
    values : ndarray of shape (origin, step, channel, level)
        Quantiles that don't cross.
    """

    levels: FloatArray
    values: FloatArray

    def quantiles(self, levels: FloatArray) -> FloatArray:
        """The (origin, step, channel, level) quantiles at any levels."""
        from scipy.special import ndtri

        return self._at(ndtri(np.clip(levels, 1e-9, 1 - 1e-9)))

    def mean(
        self, floor: FloatArray | float = -np.inf, ceiling: FloatArray | float = np.inf
    ) -> FloatArray:
        """The (origin, step, channel) means, after clipping the values to two limits."""
        return np.asarray(self._at(_SCORES).clip(floor, ceiling) @ _MASSES)

    def variance(self) -> FloatArray:
        """The (origin, step, channel) variances."""
        values = self._at(_SCORES)
        return np.asarray(np.square(values - (values @ _MASSES)[..., None]) @ _MASSES)

    def paths(self, n_samples: int, rngs: Sequence[np.random.Generator]) -> FloatArray:
        """(origin, step, channel, path) samples, each origin's from its own generator.

        Steps are correlated as in the linear model whose intervals widen in the same way: an
        error persists by as much as the variance grows from one step to the next.
        """
        from scipy.signal import fftconvolve

        _, horizon, n_channels, _ = self.values.shape
        shocks = np.stack([rng.standard_normal((horizon, n_channels, n_samples)) for rng in rngs])
        widths = np.maximum.accumulate(np.diff(self._at(np.array([-1.0, 1.0]))), axis=1)
        responses = np.sqrt(np.diff(widths**2, axis=1, prepend=0))
        errors = fftconvolve(shocks, responses, axes=1)[:, :horizon]
        # Where the middle of the distribution is one value, only its tails vary.
        return self._at(np.where(widths > 0, divide(errors, widths), shocks))

    def _at(self, scores: FloatArray) -> FloatArray:
        """The values at normal scores, whose last axis takes the place of the levels."""
        from scipy.special import ndtri

        knots = ndtri(self.levels)
        scores = scores.reshape((1,) * (self.values.ndim - scores.ndim) + scores.shape)
        left = np.searchsorted(knots[1:-1], scores)
        low, high = (np.take_along_axis(self.values, left + step, axis=-1) for step in (0, 1))
        return np.asarray(low + (scores - knots[left]) / np.diff(knots)[left] * (high - low))
