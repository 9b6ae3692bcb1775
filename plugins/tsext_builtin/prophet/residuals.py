"""Carrying a curve's last errors on into the forecast."""

from typing import Any

import numpy as np

from tsext.core import FloatArray, IntArray, Model, divide

_SMOOTHING = (1.0, 0.5, 0.25, 0.1, 0.03)
# The smoothing is chosen for this many steps ahead, or for this many seasons.
_STEPS_AHEAD, _SEASONS_AHEAD = 12, 2
# The level's wander is read from the errors' means over this many stretches of the series.
_STRETCHES = 12

#: The smoothed errors of the last season; and for each season ahead, the share of them that lasts
#: and the share of the errors' variance which that explains. The last of each holds from there on.
Pattern = dict[str, Any]


def fit_patterns(
    errors: FloatArray, periods: list[int], *, holds_level: bool = False
) -> list[Pattern]:
    """What lasts of the errors at each period, in turn.

    With `holds_level`, what lasts for one step at the period 1 lasts for good.
    """
    patterns, errors = [], np.nan_to_num(errors)
    for period in periods:
        if len(errors) >= 3 * period:
            pattern, errors = _fit_pattern(errors, period)
            if holds_level and period == 1:
                pattern["shares"] = pattern["shares"][:1]
            patterns.append(pattern)
    return patterns


def carried(patterns: list[Pattern], ahead: IntArray) -> FloatArray:
    """The expected error some steps after training; 0 within it, where `ahead` is 0."""
    total = np.zeros(ahead.shape)
    for pattern in patterns:
        total += _at(pattern, "shares", ahead) * pattern["last"].take(ahead - 1, mode="wrap")
    return total


def describe_noise(errors: FloatArray) -> dict[str, float]:
    """The errors' deviation and correlation, and the deviation of a step of the level's wander."""
    known = errors[~np.isnan(errors)]
    span = max(1, len(known) // _STRETCHES)
    totals = np.r_[0, known[len(known) // 2 :].cumsum()]
    means = (totals[span:] - totals[:-span]) / span
    return {
        # The errors of a growing series grow too.
        "noise": np.sqrt(np.average(known**2, weights=np.arange(1, len(known) + 1))),
        "correlation": max(known[1:] @ known[:-1] / (known @ known or 1), 0),
        # Around its own line, a random walk keeps about a sixth of the variance that it adds.
        "wander": np.sqrt(6 * np.mean(means**2) / span),
    }


def draw_errors(
    model: Model, noise: float, ahead: IntArray, n_samples: int, rng: np.random.Generator
) -> FloatArray:
    """(step, path) errors around the curve and what is carried, for consecutive steps."""
    errors, correlation = rng.normal(0, noise, (len(ahead), n_samples)), model["correlation"]
    if not model["wander"]:
        return errors
    for step in range(1, len(errors)):
        errors[step] = correlation * errors[step - 1] + np.sqrt(1 - correlation**2) * errors[step]
    deviations = model["wander"] * np.sqrt(np.diff(ahead, prepend=0))[:, None]
    walk = (deviations * rng.spawn(1)[0].standard_normal(errors.shape)).cumsum(axis=0)
    return np.asarray(errors * np.sqrt(_unexplained(model["patterns"], ahead))[:, None] + walk)


def _unexplained(patterns: list[Pattern], ahead: IntArray) -> FloatArray:
    """The share of the errors' variance that `carried` leaves."""
    share = np.ones(ahead.shape)
    for pattern in patterns:
        share *= 1 - _at(pattern, "explained", ahead)
    return share


def _at(pattern: Pattern, name: str, ahead: IntArray) -> FloatArray:
    seasons = (ahead - 1) // len(pattern["last"])
    return np.asarray((ahead > 0) * pattern[name].take(seasons, mode="clip"))


def _fit_pattern(errors: FloatArray, period: int) -> tuple[Pattern, FloatArray]:
    """Exponential smoothing of each phase, damped by regressing later errors on it."""
    from scipy.signal import fftconvolve, lfilter

    table = np.r_[np.zeros(-len(errors) % period), errors].reshape(-1, period)
    count, n_judged = len(table), _STEPS_AHEAD if period == 1 else _SEASONS_AHEAD

    def fit(smoothing: float) -> tuple[FloatArray, FloatArray, FloatArray]:
        smoothed = lfilter([smoothing], [1, smoothing - 1], table, axis=0)
        products = fftconvolve(table, smoothed[::-1], axes=0).sum(axis=1)[count:]
        squares = np.square(smoothed).sum(axis=1).cumsum()[-2::-1]
        shares = np.minimum.accumulate(divide(products, squares).clip(0, 1))[: count // 2 + 1]
        gains = shares * (2 * products[: len(shares)] - shares * squares[: len(shares)])
        return gains, smoothed, shares

    gains, smoothed, shares = max(map(fit, _SMOOTHING), key=lambda one: one[0][:n_judged].sum())
    left = np.vstack([table[:1], table[1:] - shares[0] * smoothed[:-1]]).ravel()[-len(errors) :]
    shares = np.trim_zeros(shares, "b")
    explained = divide(gains[: len(shares)], np.square(table).sum(keepdims=True)[0]).clip(0, 1)
    return {
        "last": smoothed[-1],
        "shares": np.r_[shares, 0],
        "explained": np.r_[explained, 0],
    }, left
