"""Choosing between levels and lines, and measuring the noise that a cut must stand out from."""

import math
from typing import NamedTuple

import numpy as np

from tsext.core import FloatArray, IntArray, divide
from tsext_builtin.ruptures.partition import best_cuts, residuals
from tsext_builtin.ruptures.waves import FEWEST_CYCLES, N_HARMONICS, strongest_wave

# A cut between lines costs so many times one between levels, since it brings slopes too.
_SLOPE_FACTOR = 1.5
# However smooth the residuals are, a cut that explains this share of the variance is worth making.
_DECISIVE_SHARE = 0.12
# Readings are clipped to so many standard deviations from the running median.
_CLIP_DEVIATIONS = 4.0
_LEAST_VARIANCE = 1e-6
_MOST_ROUNDS = 8


class Calibration(NamedTuple):
    """A series in units of its noise, the model of a segment, and the best cuts under both."""

    values: FloatArray
    has_slopes: bool
    penalty: float
    cuts: IntArray


class _Fit(NamedTuple):
    cuts: IntArray
    residuals: FloatArray
    #: Each column's long-run variance: that of a long mean, times its length.
    noise: FloatArray


def calibrate(values: FloatArray, penalty: float, shortest: int) -> Calibration:
    """The best cuts of a series, or of what its season leaves if that explains it better."""
    values = _standardized(_without_spikes(values, shortest))
    plain = _levels_or_lines(values, penalty, shortest)
    if len(plain.cuts) < FEWEST_CYCLES:
        return plain
    # Steps would distort the season, so it is fitted beside the cuts that are plain in any case.
    decisive = best_cuts(values, _DECISIVE_SHARE * values.size, shortest, has_slopes=False)
    if (season := strongest_wave(values, decisive)) is None:
        return plain
    adjusted = _levels_or_lines(_standardized(values - season), penalty, shortest)

    # By the AIC, since the BIC's higher price of cuts would take regular steps for a season.
    def aic(fit: Calibration, fitted: FloatArray) -> float:
        left = residuals(fitted, fit.cuts, has_slopes=fit.has_slopes)
        return _criterion(left, fit.cuts, fit.has_slopes, price=2)

    gain = aic(plain, values) - aic(adjusted, values - season)
    is_better = gain > 2 * (1 + 2 * N_HARMONICS * values.shape[1])
    return adjusted if is_better and len(adjusted.cuts) < len(plain.cuts) else plain


def _levels_or_lines(values: FloatArray, penalty: float, shortest: int) -> Calibration:
    """Fit levels and lines, each with the noise that its own residuals show; keep the better."""
    levels = _consistent_fit(values, penalty, shortest, has_slopes=False)
    lines = _consistent_fit(values, penalty, shortest, has_slopes=True)
    noise = np.minimum(levels.noise, lines.noise)
    gain = ((np.square(levels.residuals) - np.square(lines.residuals)) / noise).sum()
    n_more_cuts = _SLOPE_FACTOR * (len(lines.cuts) + 1) - 1 - len(levels.cuts)
    if gain > penalty * n_more_cuts:
        return Calibration(values / np.sqrt(lines.noise), True, _SLOPE_FACTOR * penalty, lines.cuts)
    if (steadied := _with_steady_spread(values, shortest)) is not None:
        values, levels = steadied, _consistent_fit(steadied, penalty, shortest, has_slopes=False)
    return Calibration(values / np.sqrt(levels.noise), False, penalty, levels.cuts)


def _consistent_fit(values: FloatArray, penalty: float, shortest: int, *, has_slopes: bool) -> _Fit:
    """Cuts and noise that agree with each other.

    Too many cuts make correlated noise look faint, and too few make steps look like noise. So
    the search starts from both sides, and the BIC of an autoregression decides.
    """
    length, width = values.shape
    uncut = residuals(values, np.zeros(0, dtype=int), has_slopes=has_slopes).var(axis=0)
    loudest = uncut * max(1, _DECISIVE_SHARE * length * (width + 1) / 2 / penalty)
    price = penalty * (_SLOPE_FACTOR if has_slopes else 1)

    def settled(noise: FloatArray) -> _Fit:
        for _ in range(_MOST_ROUNDS):
            used = noise.clip(max=loudest).clip(min=_LEAST_VARIANCE)
            cuts = best_cuts(values / np.sqrt(used), price, shortest, has_slopes=has_slopes)
            left = residuals(values, cuts, has_slopes=has_slopes)
            correlation = _autocorrelation(left).clip(0, 0.999)
            noise = left.var(axis=0) * (1 + correlation) / (1 - correlation)
            if np.allclose(noise.clip(max=loudest), used, rtol=0.05, atol=_LEAST_VARIANCE):
                break
        return _Fit(cuts, left, used)

    fits = settled(_noise_from_changes(values)), settled(loudest)
    return min(
        fits, key=lambda fit: _criterion(fit.residuals, fit.cuts, has_slopes, math.log(length))
    )


def _criterion(left: FloatArray, cuts: IntArray, has_slopes: bool, price: float) -> float:
    """The misfit of segments with AR(1) residuals, plus `price` for each parameter."""
    length, width = left.shape
    innovations = left[1:] - _autocorrelation(left) * left[:-1]
    n_parameters = len(cuts) * (1 + width * (1 + has_slopes))
    misfit = length * np.log(innovations.var(axis=0) + _LEAST_VARIANCE).sum()
    return float(misfit + n_parameters * price)


def _noise_from_changes(values: FloatArray) -> FloatArray:
    """An autoregression's long-run variance, from changes over one and two steps.

    A few cuts hardly touch those (Chakar, Lebarbier, Lévy-Leduc and Robin, 2017).
    """

    def spread(lag: int) -> FloatArray:
        changes = values[lag:] - values[:-lag]
        sizes = np.abs(changes - np.median(changes, axis=0))
        clipped = np.minimum(sizes, 1.3 * np.quantile(sizes, 0.9, axis=0))
        return np.asarray(np.square(clipped).mean(axis=0))

    near = spread(1)
    correlation = (divide(spread(2), near) - 1).clip(0, 0.9)
    return np.asarray(near / 2 * (1 + correlation) / (1 - correlation) ** 2)


def _autocorrelation(values: FloatArray) -> FloatArray:
    return divide((values[1:] * values[:-1]).sum(axis=0), np.square(values).sum(axis=0))


def _running_median(values: FloatArray, shortest: int) -> FloatArray:
    """It follows a segment of the shortest length, and nothing shorter."""
    from scipy.ndimage import median_filter

    return np.column_stack(
        [median_filter(one, 2 * shortest - 1, mode="mirror") for one in values.T]
    )


def _without_spikes(values: FloatArray, shortest: int) -> FloatArray:
    medians = _running_median(values, shortest)
    # Nine tenths of normal noise lie within 1.64 standard deviations.
    limits = _CLIP_DEVIATIONS / 1.64 * np.quantile(np.abs(values - medians), 0.9, axis=0)
    return np.where(limits > 0, values.clip(medians - limits, medians + limits), values)


def _with_steady_spread(values: FloatArray, shortest: int) -> FloatArray | None:
    """Take the root of columns whose noise grows with the level, as counts' does; None if none."""
    order = np.argsort(_running_median(values, shortest)[1:], axis=0, kind="stable")

    def growth(columns: FloatArray) -> FloatArray:
        """The logarithm of the noise in the top quarter of the levels over that in the bottom."""
        moves = np.take_along_axis(np.abs(np.diff(columns, axis=0)), order, axis=0)
        low, *_, high = (np.quantile(part, 0.75, axis=0) for part in np.array_split(moves, 4))
        return np.asarray(np.log((high + _LEAST_VARIANCE) / (low + _LEAST_VARIANCE)))

    if len(values) < 8 * shortest:
        return None
    roots, before = np.sqrt(values - values.min(axis=0)), growth(values)
    is_steadied = (before > math.log(3)) & (np.abs(growth(roots)) < before / 2)
    return _standardized(np.where(is_steadied, roots, values)) if is_steadied.any() else None


def _standardized(values: FloatArray) -> FloatArray:
    return divide(values - values.mean(axis=0), values.std(axis=0))
