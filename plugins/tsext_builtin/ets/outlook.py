"""Forecasts of smoothing models, and their normal distribution."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsext.core import FloatArray, IntArray

#: Arrays with a row for each model.
Models = dict[str, NDArray[Any]]


class Outlook(NamedTuple):
    """Forecasts in parts that add up, as arrays that broadcast to (forecast, step).

    An error moves later steps as it does in the additive model, with a multiplicative season taken
    out of it and put back in. That is exact without ratios, and right to first order with them.

    Attributes
    ----------
    models : dict
        Each forecast's parameters.
    factor : ndarray
        What a multiplicative season scales the level and the trend by.
    gaps : ndarray of shape (forecast,)
        The missing values just before each forecast, whose errors are as unknown as later ones.
    is_fitted : ndarray
        Whether a step lies in the training data's time.
    """

    models: Models
    level: FloatArray
    trend: FloatArray
    season: FloatArray
    factor: FloatArray
    gaps: IntArray
    is_fitted: NDArray[np.bool_]

    @property
    def means(self) -> FloatArray:
        """The point forecasts."""
        return self.level + self.trend + self.season

    def variance(self) -> FloatArray:
        """The variance at each step."""
        sizes, response, lasting = self._errors()
        own = sizes**2
        # The transform's rounding could leave less than a step's own error.
        return self.factor**2 * (np.maximum(_convolve(own, response**2), own) + lasting**2)

    def paths(self, draws: FloatArray) -> FloatArray:
        """Paths from (forecast, 1 + step, path) standard normal draws; the first one lasts."""
        sizes, response, lasting = (part[..., None] for part in self._errors())
        errors = _convolve(sizes * draws[:, 1:], response) + lasting * draws[:, :1]
        return self.means[..., None] + self.factor[..., None] * errors

    def _errors(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each step's error, its effect after each lag, and the lasting error at each step.

        That is the error of the fitted trend, and of the state after a gap.
        """
        models, horizon = self.models, self.season.shape[1]
        units = (
            np.where(models["is_relative"], np.abs(self.means), models.get("unit", 1.0))
            / self.factor
        )
        sizes = np.sqrt(models["variance"]) * units
        response, slope = _response(models, horizon)
        lasting = models["trend_variance"] * slope**2
        for gap in np.unique(self.gaps[self.gaps > 0]).tolist():
            rows = np.flatnonzero(self.gaps == gap)
            own = {name: array[rows] for name, array in models.items()}
            longer, slope = _response(own, gap + horizon)
            totals = np.cumsum(longer**2, axis=1)
            unseen = totals[:, gap:] - totals[:, :horizon]
            lasting[rows] = unseen + own["trend_variance"] * slope[:, gap:] ** 2
        return sizes, response, sizes[:, :1] * np.sqrt(lasting)


def _response(models: Models, length: int) -> tuple[FloatArray, FloatArray]:
    """An error's effect after each lag, and how many times the trend has been added by then."""
    lags = np.arange(length)
    slope = np.cumsum(models["phi"] ** lags, axis=1, dtype=float) - 1
    is_in_phase = lags % models["period"] == 0
    response = models["alpha"] + models["beta"] * slope + models["gamma"] * is_in_phase
    response[:, 0] = 1
    return response, slope


def _convolve(errors: FloatArray, response: FloatArray) -> FloatArray:
    from scipy import fft

    horizon = errors.shape[1]
    size = fft.next_fast_len(2 * horizon, real=True)
    spectrum = fft.rfft(errors, size, axis=1) * fft.rfft(response, size, axis=1)
    return np.asarray(fft.irfft(spectrum, size, axis=1)[:, :horizon])
