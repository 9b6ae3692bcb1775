"""Fitting candidate orders to one differenced series."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsext.core import FloatArray, IntArray, Record, interpolate


class Orders(NamedTuple):
    """The ARMA orders of a candidate, and whether it has a mean or a drift."""

    p: int
    q: int
    P: int
    Q: int
    constant: bool


@dataclasses.dataclass(frozen=True)
class Fit:
    """A candidate at its maximum; `free` has an array for each of the four polynomials."""

    orders: Orders
    free: list[FloatArray]
    criteria: dict[str, float]
    has_converged: bool


def polynomials(free: Sequence[FloatArray]) -> list[FloatArray]:
    """The coefficients of AR, MA, seasonal AR and seasonal MA, with statsmodels' signs."""
    from tsext_builtin.arima.likelihood import coefficients

    return [sign * coefficients(part) for sign, part in zip((1, -1, 1, -1), free, strict=True)]


def regressors(record: Record, length: int, power: int | None) -> FloatArray:
    """The covariates, after the power of time that differencing turns into a constant."""
    known = np.empty((length, 0)) if record.future is None else record.future[:length]
    if power is None:
        return known
    return np.column_stack([(record.skipped + np.arange(length, dtype=float)) ** power, known])


def difference(values: FloatArray, d: int, big_d: int, period: int) -> FloatArray:
    """Ordinary and seasonal differences along the first axis."""
    for lag in [1] * d + [period] * big_d:
        values = values[lag:] - values[:-lag]
    return values


def information_criteria(log_likelihood: float, n_parameters: int, length: int) -> dict[str, float]:
    """AIC, AICc and BIC; the innovation variance is a parameter too."""
    aic, spare = 2 * (n_parameters - log_likelihood), length - n_parameters - 1
    return {
        "aic": aic,
        "aicc": aic + 2 * n_parameters * (n_parameters + 1) / spare if spare > 0 else math.inf,
        "bic": n_parameters * math.log(length) - 2 * log_likelihood,
    }


class Problem:
    """One series with its differences chosen. Gaps are bridged, for a start and for the search."""

    def __init__(self, record: Record, d: int, big_d: int, period: int) -> None:
        self.d, self.big_d, self.period = d, big_d, period
        table = np.hstack([regressors(record, len(record), d + big_d), record.values])
        self._data = np.ascontiguousarray(difference(interpolate(table), d, big_d, period).T)
        self.length = self._data.shape[1]

    def fit(
        self, orders: Orders, max_iter: int, tolerance: float, near: Sequence[FloatArray] = ()
    ) -> Fit:
        """Maximise the likelihood, from zero or from the `free` of a neighbouring fit."""
        from tsext_builtin.arima.likelihood import maximize

        start = [np.zeros(order) for order in orders[:4]]
        for new, old in zip(start, near, strict=False):
            # Far out, tanh is too flat to come back from.
            new[: len(old)] = old[: len(new)].clip(-2, 2)
        sizes, data = self._arguments(orders)
        free, deviance, has_converged = maximize(
            np.concatenate(start), sizes, data, max_iter, tolerance / self.length
        )
        criteria = information_criteria(
            -deviance * self.length / 2, len(free) + len(data), self.length
        )
        bounds = itertools.pairwise(itertools.accumulate(orders[:4], initial=0))
        return Fit(orders, [free[first:stop] for first, stop in bounds], criteria, has_converged)

    def regression(self, fit: Fit) -> tuple[FloatArray, float]:
        """The regressors' coefficients and the innovation variance."""
        from tsext_builtin.arima.likelihood import whiten

        errors = whiten(np.concatenate(fit.free), *self._arguments(fit.orders))[0]
        beta = np.linalg.lstsq(errors[:-1].T, errors[-1], rcond=1e-9)[0]
        return beta, float(np.mean(np.square(errors[-1] - beta @ errors[:-1])))

    def _arguments(self, orders: Orders) -> tuple[IntArray, FloatArray]:
        return np.array([*orders[:4], self.period]), self._data[0 if orders.constant else 1 :]
