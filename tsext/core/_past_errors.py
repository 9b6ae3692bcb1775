"""The size and the correlation of a forecast's errors, from earlier forecasts of its series."""

import dataclasses
import functools
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core._batches import Batch, Predictor
from tsext.core._quiet import quietly
from tsext.core._record import FloatArray, IntArray
from tsext.core._scaling import divide

#: The earlier forecasts behind each forecast's distribution.
N_EARLIER = 48
# The previous step's size, grown by a step, counts as this many errors.
_SMOOTHING = 4.0
# With fewer errors than this, the first step's size leans on the prior.
_ENOUGH_ERRORS = 16
# With fewer errors than this at a step, paths go on as random walks.
_FEWEST_TO_CORRELATE = 4
# A size from n independent errors is widened by this over n + 2.
_SMALL_SAMPLE = 0.7
# The bounds of a size, in mean sizes: a forecast near 0 may itself be what is wrong.
_LEVEL_EFFECT = 0.6, 3.0
# The mean size of a standard normal error, and that size's squared coefficient of variation.
_NORMAL_SIZE, _NORMAL_SPREAD = np.sqrt(2 / np.pi), np.pi / 2 - 1
# A quiet spell leaves a distribution at least this share of its width.
_NARROWEST = 0.2
# In rescaling, no error counts for more than this many times the usual one.
_WILDEST = 10


class Prior(NamedTuple):
    """What is assumed where errors are few: the first step's size, times ``step ** growth``."""

    size: FloatArray
    growth: FloatArray | float = 0.5


def observed_mean(values: FloatArray, axis: int) -> FloatArray:
    """The mean of the values that are not NaN; 0 where there is none."""
    return divide(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))


def blend(
    totals: FloatArray, counts: IntArray, prior: FloatArray, weight: FloatArray
) -> FloatArray:
    """The mean size of some errors, with a prior that counts as `weight` of them.

    While the prior has weight, errors that are all 0 tell nothing: the series has yet to move.
    """
    return divide(totals + weight * prior, counts * (totals > 0) + weight)


@dataclasses.dataclass(frozen=True, eq=False)
class PastErrors:
    """For each origin, earlier forecasts of its series and their errors as far as they are known.

    Attributes
    ----------
    lags : ndarray of shape (origin, earlier forecast)
        The steps by which each started before the origin.
    forecasts, errors : ndarray of shape (origin, earlier forecast, step, channel)
        An error is NaN if there is no such forecast, or its target is missing or yet to come.
    """

    lags: IntArray
    forecasts: FloatArray
    errors: FloatArray

    @classmethod
    def of(cls, predict: Predictor, batch: Batch, spans: IntArray) -> Self:
        """Forecast from rows up to `spans` before each origin, more densely near it.

        The rows don't depend on the horizon, and so a step's distribution doesn't either.
        """
        ranks = np.arange(1, N_EARLIER + 1)
        lags = ranks + (spans[:, None] - N_EARLIER).clip(0) * ranks**2 // N_EARLIER**2
        exists = lags <= spans[:, None]
        forecasts = np.full((*lags.shape, *batch.shape[1:]), np.nan)
        if exists.any():
            # The origins of a backtest share most of their earlier forecasts.
            width = int(batch.origins.rows.max())
            places = (batch.origins.series * width + batch.origins.rows)[:, None] - lags
            unique, inverse = np.unique(places[exists], return_inverse=True)
            forecasts[exists] = predict(batch.at(*np.divmod(unique, width)))[inverse]
        errors = batch.known_values(np.arange(batch.horizon) - lags[..., None]) - forecasts
        errors[np.isinf(errors)] = np.nan
        return cls(lags, forecasts, errors)

    @functools.cached_property
    def counts(self) -> IntArray:
        """The (origin, step, channel) number of known errors."""
        return np.asarray(np.sum(~np.isnan(self.errors), axis=1))

    def sizes(self, prior: Prior, points: FloatArray) -> FloatArray:
        """The (origin, step, channel) absolute error to expect of the forecasts `points`."""
        counts, totals = self.counts, np.nansum(np.abs(self.errors), axis=1)
        sizes = np.empty(totals.shape)
        expected, weight = prior.size, (_ENOUGH_ERRORS - counts[:, 0]).clip(0) / 5
        for step in range(sizes.shape[1]):
            sizes[:, step] = blend(totals[:, step], counts[:, step], expected, weight)
            expected = sizes[:, step] * ((step + 2) / (step + 1)) ** prior.growth
            weight = np.full(weight.shape, _SMOOTHING)
        allowance_for_few = 1 + _SMALL_SAMPLE / (self._n_independent() + 2)
        return np.asarray(sizes * allowance_for_few * self._effect_of_level(points))

    def factors(self, deviations: FloatArray) -> FloatArray:
        """The (origin, step, channel) size of the errors, over that of normal ones.

        `deviations` has one for each error. A step pools the errors from half as far ahead on, and
        a factor is shrunk to 1 by as much as chance explains it.
        """
        ratios = np.nan_to_num(divide(np.abs(self.errors), deviations))
        # After a few zeros, a model of relative errors has a deviation of almost 0.
        with quietly():
            usual = np.nanmedian(np.where(np.isnan(self.errors), np.nan, ratios), axis=1)
        sizes = np.minimum(ratios, _WILDEST * np.fmax(usual, 1)[:, None]).sum(axis=1)
        steps = np.arange(1, sizes.shape[1] + 1)

        def pooled(values: NDArray[Any]) -> FloatArray:
            totals = np.cumsum(values, axis=1)
            return np.asarray(totals - (totals - values)[:, (steps - 1) // 2])

        logs = np.log(divide(pooled(sizes), _NORMAL_SIZE * pooled(self.counts)).clip(_NARROWEST))
        evidence = logs**2 * self._n_independent() / _NORMAL_SPREAD
        return np.asarray(np.exp(logs * (1 - 1 / evidence.clip(1))))

    def correlated_normals(self, origin: int, n_paths: int, rng: np.random.Generator) -> FloatArray:
        """(step, channel, path) standard normal draws that are correlated as the errors were.

        Each path is a random sum of the earlier forecasts' errors.
        """
        errors = np.nan_to_num(self.errors[origin])
        norms = np.linalg.norm(errors, axis=0)
        weights = rng.standard_normal((N_EARLIER, n_paths))
        draws = np.tensordot(divide(errors, norms), weights, axes=(0, 0))
        is_unknown = (self.counts[origin] < _FEWEST_TO_CORRELATE) | (norms == 0)
        for step in np.flatnonzero(is_unknown.any(axis=1)):
            walk = np.sqrt(step) * draws[step - 1] + rng.standard_normal(draws.shape[1:])
            draws[step, is_unknown[step]] = walk[is_unknown[step]] / np.sqrt(step + 1)
        return draws

    def _n_independent(self) -> FloatArray:
        """Like `counts`, but the errors of overlapping forecasts count less."""
        steps = np.arange(1, self.errors.shape[2] + 1)[:, None]
        gaps = np.diff(self.lags, prepend=0)[..., None, None]
        return np.asarray(np.sum(np.minimum(gaps / steps, 1) * ~np.isnan(self.errors), axis=1))

    def _effect_of_level(self, points: FloatArray) -> FloatArray:
        """The factor for errors that are larger where the forecast is higher.

        It is a regression over all steps so far, shrunk by its squared t statistic.
        """
        forecasts = np.where(np.isnan(self.errors), np.nan, self.forecasts)
        usual, sizes = observed_mean(forecasts, axis=1), np.abs(self.errors)
        x = np.nan_to_num(forecasts - usual[:, None])
        y = np.nan_to_num(divide(sizes, observed_mean(sizes, axis=1)[:, None]) - 1)
        xx, xy, yy = (
            np.einsum("oksc,oksc->osc", *pair).cumsum(axis=1) for pair in ((x, x), (x, y), (y, y))
        )
        evidence = divide(xy**2, xx * yy) * self.counts[:, :1]
        slope = divide(xy, xx).clip(0) * evidence / (evidence + 1)
        return np.asarray((1 + slope * (points - usual) * (self.counts > 0)).clip(*_LEVEL_EFFECT))
