"""ARIMA, and what it shares with AutoARIMA."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    LocalForecaster,
    Model,
    Record,
    carry_forward,
    find_season,
    param,
)
from tsext_builtin.arima.estimation import Fit, Orders, Problem, polynomials, regressors
from tsext_builtin.arima.gaps import fit_with_gaps
from tsext_builtin.arima.statespace import (
    LARGEST_STATE,
    Filter,
    State,
    split_coefficients,
    state_size,
)

#: A fit ends when twice the log-likelihood gains less than this.
TOLERANCE = 1e-6
# The filter's time grows with the cube of the season, so a longer one has to be asked for.
_LONGEST_FOUND = 60


class ARIMACore(LocalForecaster):
    """Everything but the choice of orders.

    Attributes
    ----------
    order_, seasonal_order_ : tuple, or a list for several series
        The orders that were fitted.
    season_length_ : int
        The season.
    params_, residuals_ : per series
        The coefficients, and the one-step errors in training.
    aic_, aicc_, bic_ : float, or a list for several series
        The information criteria.
    """

    season_length: int | None = param(
        None, f"Steps in a season; 1 is none. None finds one of up to {_LONGEST_FOUND}.", at_least=1
    )
    max_iter: int = param(200, "The most iterations in the fit of one model.", at_least=1)

    capabilities: ClassVar[frozenset[str]] = LocalForecaster.capabilities | {
        "future_covariates",
        "missing_values",
        "stateful",
    }
    requires: ClassVar[Mapping[str, str]] = {"numba": "numba"}
    exposed = ("summary",)
    workers = "threads"

    season_length_ = 1

    @property
    def period(self) -> int:
        """The season's length: the given one, or that which `fit` has found."""
        return self.season_length or self.season_length_

    @property
    def _may_be_seasonal(self) -> bool:
        return True

    @property
    def context_length(self) -> int:
        return max([1, *map(_lost_steps, self.all_models)])

    def min_train_length_for(self, n_channels: int, n_future: int) -> int:
        return self.min_train_length + n_future

    def min_history(self, record: Record) -> int:
        return max(map(_lost_steps, self.models_of(record)), default=1)

    def summary(self, series: int = 0, column: int = 0) -> Any:
        """Statsmodels' table of a model, by its series' number and that of its varying column."""
        if series in getattr(self, "fallback_series_", ()):
            raise ValueError(f"{self.name()} has no model of series {series}, which fell back.")
        if not self.models_[series]:
            raise ValueError(f"{self.name()} has no model of a constant series to summarise.")
        import pandas as pd
        from statsmodels.tsa.statespace.sarimax import SARIMAX

        model = self.models_[series][column]
        found, power = model["params"], _power(model)
        record = Record(model["values"], future=model["covariates"])
        names = ["mean" if power == 0 else "drift"] * (power is not None)
        names += [f"x{number}" for number in np.flatnonzero(model["covariate_moments"][1])]
        table = pd.DataFrame(regressors(record, len(record), power), columns=names)
        params = np.r_[found["constant"], found["covariates"], model["arma"], found["sigma2"]]
        is_seasonal = any(model["seasonal_order"])
        seasonal = (*model["seasonal_order"], model["period"]) if is_seasonal else None
        built = SARIMAX(model["values"][:, 0], table if names else None, model["order"], seasonal)
        return built.smooth(params).summary()

    def _check_season(self) -> None:
        """Refuse a `period` that does not suit the other parameters."""
        raise NotImplementedError

    def _estimation_size(self, model: Model) -> tuple[int, int]:
        return model["n_steps"], len(model["arma"]) + len(model["beta"])

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        is_open = self.season_length is None and self._may_be_seasonal
        self.season_length_ = find_season(records, _LONGEST_FOUND) if is_open else self.period
        self._check_season()
        longest = max(records, key=len)
        self.check_length(longest, len(longest), self.min_train_length, "to fit")
        records = self.without_short_series(records)
        super()._fit(records, validation)
        for record in records:
            for model in self.models_of(record):
                _in_data_units(model, record)
        self.order_, self.seasonal_order_ = self.collect("order"), self.collect("seasonal_order")
        self.aic_, self.aicc_, self.bic_ = map(self.collect, ("aic", "aicc", "bic"))
        self.params_, self.residuals_ = self.collect("params"), self.collect("residuals")

    def _model_of(self, record: Record, problem: Problem, fit: Fit) -> Model:
        (p, q, big_p, big_q, has_constant), (beta, variance) = fit.orders, problem.regression(fit)
        model = {
            "order": (p, problem.d, q),
            "seasonal_order": (big_p, problem.big_d, big_q),
            "period": problem.period,
            "has_constant": has_constant,
            "beta": beta,
            "arma": np.concatenate(polynomials(fit.free)),
            "variance": variance,
            "n_steps": problem.length,
            **fit.criteria,
        }
        if (is_gap := np.isnan(_errors(model, record))).any():
            needed = len(beta) + len(model["arma"]) + _lost_steps(model)
            if (count := int(np.sum(~is_gap))) <= needed:
                raise ValueError(
                    f"{self.name()} needs more than {needed} observed values, but "
                    f"{record.locate(0)} has {count}. Lower the orders."
                )
            values, table = record.values[:, 0], regressors(record, len(record), _power(model))
            n_steps = count - _lost_steps(model)
            model |= fit_with_gaps(model, fit.free, values, table, n_steps, self.max_iter)
        residuals = _filter(model, record, 1).innovations()[0]
        residuals[: _lost_steps(model)] = np.nan
        return model | {"residuals": residuals}

    def _state(self, model: Model, record: Record, row: int) -> State:
        return _filter(model, record, 1).state(row)

    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        known = regressors(record, int(origins[-1]) + horizon, _power(model)) @ model["beta"]
        forecasts = _filter(model, record, horizon).means(origins)
        return np.asarray(forecasts + np.nan_to_num(known)[origins[:, None] + np.arange(horizon)])

    def _variances(
        self, model: Model, record: Record, origins: IntArray, horizon: int
    ) -> FloatArray:
        kalman = _filter(model, record, horizon)
        variances = kalman.variances(origins) + _constant_error(model, kalman) ** 2
        return np.asarray(model["variance"] * variances)

    def _paths(
        self,
        model: Model,
        record: Record,
        origins: IntArray,
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        from scipy.linalg import toeplitz

        kalman = _filter(model, record, horizon)
        response = toeplitz(kalman.response, np.zeros(horizon))
        noise = [
            _constant_error(model, kalman)[:, None] * rng.standard_normal(n_samples)
            + kalman.outlook @ root @ rng.standard_normal((len(root), n_samples))
            + response @ rng.standard_normal((horizon, n_samples))
            for root, rng in zip(kalman.deviations(origins), rngs, strict=True)
        ]
        means = self._means(model, record, origins, horizon)
        return np.asarray(means[..., None] + np.sqrt(model["variance"]) * np.stack(noise))


class ARIMA(ARIMACore):
    """Regression with seasonal ARIMA errors, by exact maximum likelihood.

    Attributes
    ----------
    aic_, aicc_, bic_ : float
        Information criteria. Like all of these, they are listed by series and then by varying
        column where there are several.
    params_ : dict
        The coefficients and the innovation variance, in the data's units.
    season_length_ : int
        The season used.
    residuals_ : ndarray
        One-step errors in training; NaN in gaps, and in the steps that differencing takes.

    References
    ----------
    Box, Jenkins, Reinsel and Ljung, *Time Series Analysis: Forecasting and Control*, Wiley, 2015.

    For the filter: Durbin and Koopman, *Time Series Analysis by State Space Methods*, 2nd edition,
    Oxford University Press, 2012.
    """

    order: tuple[int, ...] | None = param(
        None,
        "(p, d, q): autoregressive lags, differences and moving-average lags. None is (1, 1, 1). "
        "But with no orders at all, a series of two seasons and eight steps or more gets "
        "(1, 0, 1), a seasonal (0, 1, 1) and a drift if those fit it better.",
        at_least=0,
        at_most=1000,
        search=((1, 0, 0), (0, 1, 1), (1, 1, 1), (2, 1, 2)),
    )
    seasonal_order: tuple[int, ...] | None = param(
        None,
        "(P, D, Q): the same, in steps of `season_length`. None is (0, 0, 0).",
        at_least=0,
        at_most=100,
    )
    constant: bool | None = param(
        None, "Fit a mean or, after differences, a drift. None does so only without differences."
    )

    length_params = ("order", "seasonal_order")
    test_params = ({"order": (1, 0, 0)}, {"order": (0, 1, 1), "constant": True})

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self._order) != 3 or len(self._seasonal_order) != 3:
            raise ValueError(
                "ARIMA takes order=(p, d, q) and seasonal_order=(P, D, Q), with the season in "
                f"season_length. Got {self._order} and {self._seasonal_order}."
            )
        if self.season_length is not None or not any(self._seasonal_order):
            self._check_season()

    @property
    def context_length(self) -> int:
        least = self._order[1] + self._seasonal_order[1] * self.period
        return max(super().context_length, least)

    @property
    def min_train_length(self) -> int:
        lost = max(1, self._order[1] + self._seasonal_order[1] * self.period)
        return lost + sum(self._orders) + 2

    @property
    def _order(self) -> tuple[int, ...]:
        return (1, 1, 1) if self.order is None else self.order

    @property
    def _may_be_seasonal(self) -> bool:
        return any(self._seasonal_order) or (self.order is None and self.seasonal_order is None)

    @property
    def _is_centred(self) -> bool:
        return bool(self._orders.constant or self._order[1] or self._seasonal_order[1])

    @property
    def _seasonal_order(self) -> tuple[int, ...]:
        return (0, 0, 0) if self.seasonal_order is None else self.seasonal_order

    @property
    def _orders(self) -> Orders:
        (p, d, q), (big_p, big_d, big_q) = self._order, self._seasonal_order
        return Orders(
            p, q, big_p, big_q, d + big_d == 0 if self.constant is None else self.constant
        )

    def _candidates(self, record: Record) -> list[tuple[Problem, Orders]]:
        given = Problem(record, self._order[1], self._seasonal_order[1], self.period), self._orders
        is_open = self.order is None and self.seasonal_order is None and self.period > 1
        fits = state_size((1, 0, 1), (0, 1, 1), self.period) <= LARGEST_STATE
        if not (is_open and fits and len(record) >= 2 * self.period + 8):
            return [given]
        has_drift = self.constant is None or self.constant
        return [(Problem(record, 0, 1, self.period), Orders(1, 1, 0, 1, has_drift)), given]

    def _check_season(self) -> None:
        order, seasonal = self._order, self._seasonal_order
        reach = max([1, *(order[k] for k in (0, 2) if seasonal[k])])
        if any(seasonal) and self.period <= reach:
            raise ValueError(
                f"ARIMA with order={order} and seasonal_order={seasonal} needs a season_length "
                f"above {reach}. {'Got' if self.season_length else 'The data shows'} {self.period}."
            )
        if (size := state_size(order, seasonal, self.period)) > LARGEST_STATE:
            raise ValueError(
                f"These orders give ARIMA a state of {size} numbers, and its limit is "
                f"{LARGEST_STATE}. Lower seasonal_order, or remove the season with STLTransformer."
            )

    def _fit_model(self, record: Record) -> Model:
        fits = [
            (problem, self._best_fit(problem, one)) for problem, one in self._candidates(record)
        ]
        if not (converged := [(problem, fit) for problem, fit in fits if fit]):
            raise ValueError(
                f"ARIMA did not converge on {record.locate(0)} in max_iter={self.max_iter} "
                "iterations. Raise that, or lower the orders."
            )
        # Other differences leave other steps, so only the criteria for each step compare.
        best = min(converged, key=lambda pair: pair[1].criteria["aic"] / pair[0].length)
        return self._model_of(record, *best)

    def _best_fit(self, problem: Problem, orders: Orders) -> Fit | None:
        """The highest maximum of the likelihood; None if no search converges."""
        settings = self.max_iter, TOLERANCE
        fits = [problem.fit(orders, *settings)]
        # Mixed models have several maxima, so they also start from each of their halves.
        if orders.p and orders.q:
            for half in (orders._replace(p=0), orders._replace(q=0)):
                fits.append(problem.fit(orders, *settings, problem.fit(half, *settings).free))
        has_converged = any(fit.has_converged for fit in fits)
        return min(fits, key=lambda fit: fit.criteria["aic"]) if has_converged else None


def _lost_steps(model: Model) -> int:
    return int(model["order"][1] + model["seasonal_order"][1] * model["period"])


def _power(model: Model) -> int | None:
    return model["order"][1] + model["seasonal_order"][1] if model["has_constant"] else None


def _errors(model: Model, record: Record) -> FloatArray:
    """What the regression leaves; NaN before the covariates start."""
    known = regressors(record, len(record), _power(model))
    return np.asarray(record.values[: len(known), 0] - known @ model["beta"])


def _filter(model: Model, record: Record, horizon: int) -> Filter:
    return Filter(model, _errors(model, record), horizon, record.checkpoint)


def _constant_error(model: Model, kalman: Filter) -> FloatArray:
    """The deviation that the fitted mean or drift adds to each step, for innovations of variance 1.

    Its error acts as the same small innovation at every step.
    """
    return np.asarray(model["has_constant"] * kalman.impulse.cumsum() / np.sqrt(model["n_steps"]))


def _in_data_units(model: Model, record: Record) -> None:
    """Add what users read, and what `summary` needs, to a model of standardised data."""
    (level,), (scale,), (mean, deviation) = (
        model["level"],
        model["scale"],
        model["covariate_moments"],
    )
    varies, has_constant = deviation > 0, int(model["has_constant"])
    slopes = scale * model["beta"][has_constant:] / deviation[varies]
    constant = scale * model["beta"][:has_constant]
    if _power(model) == 0:
        constant = constant + level - slopes @ mean[varies]
    names = "ar", "ma", "seasonal_ar", "seasonal_ma"
    model["params"] = dict(zip(names, split_coefficients(model), strict=True)) | {
        "constant": constant,
        "covariates": slopes,
        "sigma2": model["variance"] * scale**2,
    }
    for name in ("aic", "aicc", "bic"):
        model[name] = float(model[name] + 2 * model["n_steps"] * np.log(scale))
    model["residuals"] = model["residuals"] * scale
    model["values"], model["covariates"] = record.values[:, model["channels"]], None
    if record.future is not None:
        known = record.future[: len(record), varies]
        model["covariates"] = carry_forward(known)
