"""The search for an ARIMA's orders."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from tsext.core import FloatArray, Model, Record, interpolate, param
from tsext_builtin.arima.arima import TOLERANCE, ARIMACore
from tsext_builtin.arima.estimation import Fit, Orders, Problem, difference, regressors
from tsext_builtin.arima.statespace import LARGEST_STATE, state_size
from tsext_builtin.stl import STLTransformer

# Candidates are compared long before their last digits settle.
_SEARCH_TOLERANCE = 5e-3
# A root nearer than this to the unit circle makes forecasts unsteady.
_NEAREST_ROOT = 1.01
# The threshold of Wang, Smith and Hyndman's measure in the forecast package for R.
_STRONG = 0.64
# The tests miss even a straight line in fewer values; there, a fall in variance decides too.
_FEWEST_TO_TEST = 25
# The critical value of the KPSS test at the 5% level.
_KPSS_LIMIT = 0.463
# On fewer steps a search is quick, so every update makes one.
_FEWEST_TO_KEEP = 1000
# The orders are kept until the length, or the errors' variance, changes by this share.
_MOST_CHANGE = 0.1
_STEPS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


class AutoARIMA(ARIMACore):
    """The ARIMA with the best information criterion, after unit-root tests choose the differences.

    Attributes
    ----------
    order_, seasonal_order_ : tuple
        The orders found. The other attributes are those of ARIMA.

    References
    ----------
    Hyndman and Khandakar, "Automatic Time Series Forecasting: The forecast Package for R",
    Journal of Statistical Software 27, 2008.
    """

    method: Literal["stepwise", "full"] = param(
        "stepwise", "Move to better neighbours from a few starts, or fit every candidate."
    )
    criterion: Literal["aic", "aicc", "bic"] = param("aicc", "What the search minimises.")
    d: int | None = param(
        None, "Differences. None asks `test`, for up to 2.", at_least=0, at_most=10
    )
    D: int | None = param(
        None,
        "Seasonal differences. None asks `seasonal_test`, for up to 1.",
        at_least=0,
        at_most=10,
    )
    test: Literal["kpss", "adf", "pp"] = param("kpss", "The unit-root test, at the 5% level.")
    seasonal_test: Literal["auto", "ocsb", "ch"] = param(
        "auto",
        "pmdarima's seasonal unit-root test. 'auto' is OCSB, but also differences a season that "
        "STL finds strong, which OCSB often leaves in.",
    )
    max_p: int = param(5, "The most autoregressive lags.", at_least=0, at_most=1000)
    max_q: int = param(5, "The most moving-average lags.", at_least=0, at_most=1000)
    max_P: int = param(2, "The most seasonal autoregressive lags.", at_least=0, at_most=100)
    max_Q: int = param(2, "The most seasonal moving-average lags.", at_least=0, at_most=100)
    max_order: int = param(
        5, "The largest p + q + P + Q in the full search.", at_least=0, at_most=1000
    )

    requires = {"numba": "numba", "pmdarima": "pmdarima"}  # noqa: RUF012
    length_params = ("d", "D")
    test_params = (
        {"method": "full", "max_order": 1, "d": 1, "criterion": "bic"},
        {"max_p": 1, "max_q": 1},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.season_length is not None:
            self._check_season()

    def _check_season(self) -> None:
        if self.D and self.period == 1:
            raise ValueError(f"AutoARIMA needs a season_length for D={self.D}.")
        if self.period * max(self.D or 0, 1) + 3 > LARGEST_STATE:
            raise ValueError(
                f"AutoARIMA's state is limited to {LARGEST_STATE} numbers, too few for a season of "
                f"{self.period}. Remove the season with STLTransformer."
            )

    @property
    def min_train_length(self) -> int:
        return (self.d or 0) + (self.D or 0) * self.period + 4

    def _fit_model(self, record: Record) -> Model:
        problem, fit = self._search(record)
        model = self._model_of(record, problem, fit)
        if len(record) >= _FEWEST_TO_KEEP:
            variance = problem.regression(fit)[1]
            model["search"] = {"length": len(record), "variance": variance, "free": fit.free}
        return model

    def _refit_model(self, record: Record, earlier: Model) -> Model:
        search = earlier.get("search")
        if search and earlier["period"] == self.period and _is_near(len(record), search["length"]):
            (p, d, q), (big_p, big_d, big_q) = earlier["order"], earlier["seasonal_order"]
            problem = Problem(record, d, big_d, self.period)
            orders = Orders(p, q, big_p, big_q, earlier["has_constant"])
            fit = problem.fit(orders, self.max_iter, TOLERANCE, search["free"])
            # The search saw only the first steps, standardised by their own deviation.
            variance = problem.regression(fit)[1] / np.nanvar(record.values[: search["length"]])
            if fit.has_converged and _is_near(float(variance), search["variance"]):
                return self._model_of(record, problem, fit) | {"search": search}
        return self._fit_model(record)

    def _search(self, record: Record) -> tuple[Problem, Fit]:
        problem = Problem(record, *self._differences(record), self.period)
        fits: dict[Orders, Fit] = {}
        best, lowest = None, math.inf

        def improves(orders: Orders) -> bool:
            nonlocal best, lowest
            if orders in fits or not self._is_allowed(orders, problem):
                return False
            near = best.free if best else ()
            fit = fits[orders] = problem.fit(orders, self.max_iter, _SEARCH_TOLERANCE, near)
            if fit.criteria[self.criterion] < lowest and fit.has_converged and _is_steady(fit):
                best, lowest = fit, fit.criteria[self.criterion]
            return best is fit

        # Without differences the mean stays in, so that a shift of the data changes nothing.
        constants = [[True], [True, False], [False]][min(problem.d + problem.big_d, 2)]
        for orders in self._starts(constants):
            improves(orders)
        while self.method == "stepwise" and best and any(map(improves, _around(best, constants))):
            pass
        estimated = [fit.has_converged for fit in fits.values() if any(fit.orders[:4])]
        if best is None or (estimated and not any(estimated)):
            raise ValueError(
                f"AutoARIMA found no model that converged with a finite {self.criterion} on "
                f"{record.locate(0)}, among {len(fits)} tried on {problem.length} differenced "
                f"steps. Raise max_iter (now {self.max_iter}), or pass a longer series."
            )
        final = problem.fit(best.orders, self.max_iter, TOLERANCE, best.free)
        return problem, min(final, best, key=lambda fit: fit.criteria["aic"])

    def _differences(self, record: Record) -> tuple[int, int]:
        """The orders d and D, from tests of what a regression on the covariates leaves."""
        from pmdarima.arima import nsdiffs

        values, period = interpolate(record.values)[:, 0], self.period
        if record.future is not None:
            table = interpolate(regressors(record, len(record), 0))
            values = values - table @ np.linalg.lstsq(table, values)[0]
        big_d = self.D
        if big_d is None:
            big_d = int(period > 1 and len(values) >= 2 * period + 8)
            if big_d and _varies(difference(values, 0, 1, period)):
                is_strong = self.seasonal_test == "auto" and _strength(values, period) > _STRONG
                test = "ocsb" if self.seasonal_test == "auto" else self.seasonal_test
                big_d = int(is_strong)
                # The test's regression is singular on an exact curve, which has no season.
                with contextlib.suppress(ValueError):
                    big_d = big_d or nsdiffs(values, period, 1, test)
        values, d = difference(values, 0, big_d, period), self.d
        if d is None:
            d = 0
            while d < 2 and _varies(values) and self._has_unit_root(values):
                d, values = d + 1, np.diff(values)
        return d, int(big_d)

    def _has_unit_root(self, values: FloatArray) -> bool:
        from pmdarima.arima import ndiffs

        if 4 <= len(values) < _FEWEST_TO_TEST and np.diff(values).var() < values.var() / 3:
            return True
        if len(values) <= 6:
            return False
        if self.test == "kpss":
            return _kpss(values) > _KPSS_LIMIT
        return bool(ndiffs(values, 0.05, self.test, 1))

    def _starts(self, constants: list[bool]) -> Iterator[Orders]:
        limits = self.max_p, self.max_q, self.max_P, self.max_Q
        if self.period == 1:
            limits = *limits[:2], 0, 0
        if self.method == "full":
            grid = sorted(itertools.product(*(range(limit + 1) for limit in limits)), key=sum)
            for (p, q, big_p, big_q), constant in itertools.product(grid, constants):
                if p + q + big_p + big_q <= self.max_order:
                    yield Orders(p, q, big_p, big_q, constant)
            return
        for start in ((0, 0, 0, 0), (1, 0, 1, 0), (0, 1, 0, 1), (2, 2, 1, 1)):
            p, q, big_p, big_q = map(min, start, limits)
            yield Orders(p, q, big_p, big_q, constants[0])
        yield Orders(0, 0, 0, 0, constants[-1])

    def _is_allowed(self, orders: Orders, problem: Problem) -> bool:
        p, q, big_p, big_q, _ = orders
        length, period = problem.length, self.period
        limits = self.max_p, self.max_q, self.max_P, self.max_Q
        return (
            all(0 <= order <= limit for order, limit in zip(orders, limits, strict=False))
            and max(p, q) <= length // 3
            and max(big_p, big_q)
            <= (period > 1) * (length + problem.big_d * period) // (3 * period)
            and (not big_p or p < period)
            and (not big_q or q < period)
            and state_size((p, problem.d, q), (big_p, problem.big_d, big_q), period)
            <= LARGEST_STATE
        )


def _is_near(value: float, reference: float) -> bool:
    return abs(value - reference) <= _MOST_CHANGE * reference


def _kpss(values: FloatArray) -> float:
    """The statistic for a constant level, with pmdarima's lags; its own takes ten times as long."""
    errors, length = values - values.mean(), len(values)
    reach = int(4 * (length / 100) ** 0.25) + 1
    # Newey and West's long-run variance is that of moving sums.
    long_run = np.square(np.convolve(errors, np.ones(reach))).sum() / (reach * length)
    return float(np.square(errors.cumsum()).sum() / (length**2 * long_run))


def _varies(values: FloatArray) -> bool:
    """Whether standardised values differ by more than rounding."""
    return bool(np.ptp(values) > 1e-9)


def _strength(values: FloatArray, period: int) -> float:
    """The season's share of the variance around the trend."""
    stl = STLTransformer(season_length=period, seasonal_window=11).fit([Record(values[:, None])])
    return float(1 - stl.residual_.var() / (stl.residual_ + stl.seasons_[0]).var())


def _is_steady(fit: Fit) -> bool:
    from tsext_builtin.arima.likelihood import has_roots_beyond

    return all(has_roots_beyond(free, _NEAREST_ROOT) for free in fit.free)


def _around(fit: Fit, constants: list[bool]) -> Iterator[Orders]:
    """The neighbours of a candidate, seasonal ones first."""
    orders = fit.orders
    yield from (orders._replace(P=orders.P + up, Q=orders.Q + over) for up, over in _STEPS)
    yield from (orders._replace(p=orders.p + up, q=orders.q + over) for up, over in _STEPS)
    yield from (orders._replace(constant=constant) for constant in constants)
