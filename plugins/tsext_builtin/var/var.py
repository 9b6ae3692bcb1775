"""Vector autoregression."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    LocalForecaster,
    Lookback,
    Model,
    Record,
    linear_algebra,
    param,
)


class VAR(LocalForecaster):
    """Regress every column on the last values of all columns, and on the covariates.

    Attributes
    ----------
    order_ : int
        The lags used; a list for a panel.

    References
    ----------
    Lütkepohl, *New Introduction to Multiple Time Series Analysis*, Springer, 2005.
    """

    order: int | None = param(
        None, "Lags. None chooses them by `criterion`.", at_least=1, at_most=1000
    )
    criterion: Literal["aic", "bic", "hqic"] = param(
        "aic", "What the choice of lags minimises.", search=("aic", "bic")
    )
    max_order: int | None = param(
        None,
        "The most lags tried. None is 12 (n / 100)^¼ for n steps. Either is lowered to leave "
        "three steps for each coefficient of an equation.",
        at_least=1,
        at_most=1000,
    )
    trend: bool = param(False, "Regress on time too.")

    capabilities = LocalForecaster.capabilities | {"future_covariates", "joint"}
    state_version = 2
    length_params = ("order",)
    test_params = ({"order": 1}, {"max_order": 2, "criterion": "bic"})

    @property
    def context_length(self) -> int:
        return int(max([self.order or 1, *(model["order"] for model in self.all_models)]))

    @property
    def min_train_length(self) -> int:
        # Enough for two columns; `_fit_model` knows how many there are.
        return self._needed(self.order or 1, 2, self.trend)

    @property
    def lookback(self) -> Lookback:
        return Lookback(self.context_length)

    def min_train_length_for(self, n_channels: int, n_future: int) -> int:
        return self._needed(self.order or 1, max(n_channels, 2), self.trend + n_future)

    def min_history(self, record: Record) -> int:
        return int(max((model["order"] for model in self.models_of(record)), default=1))

    def upgrade_state(self, version: int) -> None:
        # The number of steps was not kept, so these intervals stay as they were.
        self.models_ = [[model | {"n_steps": 0} for model in models] for models in self.models_]

    def _estimation_size(self, model: Model) -> tuple[int, int]:
        return model["n_steps"], len(model["regression"]) + len(model["lags"])

    def _needed(self, order: int, width: int, n_regressors: int) -> int:
        return order + order * width + 1 + n_regressors + width

    def _regressors(self, record: Record, length: int) -> FloatArray:
        known = np.empty((length, 0)) if record.future is None else record.future[:length]
        time = (record.offset + np.arange(length))[:, None] / 1000
        return np.hstack([np.nan_to_num(known), time[:, : int(self.trend)]])

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        super()._fit(records, validation)
        self.order_ = self.collect("order")

    def _fit_model(self, record: Record) -> Model:
        (length, width), table = record.values.shape, self._regressors(record, len(record))
        needed = self._needed(self.order or 1, width, table.shape[1])
        self.check_length(record, length, needed, f"to fit {width} columns")
        _, sizes, directions = np.linalg.svd(record.values, full_matrices=False)
        if sizes[-1] < 1e-7 * sizes[0]:
            names = [*map(str, itertools.compress(record.columns, np.abs(directions[-1]) > 1e-6))]
            raise ValueError(
                f"VAR is singular: in {record.label}, each of the columns {names} is a linear "
                "combination of the others. Drop one."
            )
        most = self.max_order or round(12 * (length / 100) ** 0.25)
        most = max(1, min(most, (length - 3 * (1 + table.shape[1]) - width) // (3 * width + 1)))
        most = min(most, self._longest_varying_lag(record))
        order = self.order or _best_order(record.values, table, most, self.criterion)
        inputs, targets = np.hsplit(_lagged(record.values, table, order), [-width])
        with linear_algebra(*inputs.shape):
            params = np.linalg.lstsq(inputs, targets, rcond=1e-12)[0]
        errors = targets - inputs @ params
        covariance = errors.T @ errors / len(errors)
        sizes, directions = np.linalg.eigh(covariance)
        lags = params[1 + table.shape[1] :]
        return {
            "order": len(lags) // width,
            "regression": params[: 1 + table.shape[1]],
            "lags": lags,
            "n_steps": len(errors),
            "root": directions * np.sqrt(sizes.clip(0)) @ directions.T,
        }

    def _longest_varying_lag(self, record: Record) -> int:
        """The highest order at which no lagged column is constant."""
        moves = np.diff(record.values, axis=0) != 0
        limits = np.minimum(len(moves) - 1 - moves.argmax(0), len(moves) - moves[::-1].argmax(0))
        if limits.min() < (self.order or 1):
            raise ValueError(
                f"VAR is singular: {record.locate(int(limits.argmin()))} varies only at one end, "
                f"too briefly for {self.order or 1} lags. Drop it, or lower order."
            )
        return int(limits.min())

    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        table = self._regressors(record, int(origins.max()) + horizon)
        known = model["regression"][0] + table @ model["regression"][1:]
        recent = record.values[origins[:, None] - 1 - np.arange(model["order"])]
        return _run(model, recent, known[origins[:, None] + np.arange(horizon)])

    def _variances(
        self, model: Model, record: Record, origins: IntArray, horizon: int
    ) -> FloatArray:
        shocks = np.zeros((len(model["root"]), horizon, len(model["root"])))
        shocks[:, 0] = model["root"]
        responses = _run(model, None, shocks)
        of_intercept = np.square(_intercept_error(model) * responses.cumsum(axis=1))
        variances = (np.square(responses).cumsum(axis=1) + of_intercept).sum(axis=0)
        return np.broadcast_to(variances, (len(origins), *variances.shape))

    def _paths(
        self,
        model: Model,
        record: Record,
        origins: IntArray,
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        shape = 1 + horizon, n_samples, len(model["root"])
        draws = np.concatenate([rng.standard_normal(shape).swapaxes(0, 1) for rng in rngs])
        shocks = draws[:, 1:] + _intercept_error(model) * draws[:, :1]
        noise = _run(model, None, shocks @ model["root"]).reshape(len(rngs), n_samples, horizon, -1)
        return self._means(model, record, origins, horizon)[..., None] + np.moveaxis(noise, 1, -1)


def _intercept_error(model: Model) -> float:
    """The deviation of the fitted intercept, in shocks. Its error is repeated at every step."""
    return float(model["n_steps"] and model["n_steps"] ** -0.5)


def _run(model: Model, recent: FloatArray | None, inputs: FloatArray) -> FloatArray:
    """Continue (path, lag, column) values, or zeros, adding (path, step, column) inputs."""
    count, horizon, width = inputs.shape
    # Newest first, as the coefficients are.
    values = np.zeros((count, horizon + model["order"], width))
    values[:, horizon:] = 0 if recent is None else recent
    for step, row in enumerate(reversed(range(horizon))):
        lagged = values[:, row + 1 : row + 1 + model["order"]].reshape(count, -1)
        values[:, row] = inputs[:, step] + lagged @ model["lags"]
    return values[:, :horizon][:, ::-1]


def _lagged(values: FloatArray, table: FloatArray, order: int) -> FloatArray:
    """A row for each step: 1, the regressors, the values at each lag, and last the step's own."""
    lags = [values[order - lag : len(values) - lag] for lag in (*range(1, order + 1), 0)]
    return np.hstack([np.ones((len(values) - order, 1)), table[order:], *lags])


def _best_order(values: FloatArray, table: FloatArray, most: int, criterion: str) -> int:
    """The order with the least criterion, each judged on the steps after the first `most`."""
    count, width = len(values) - most, values.shape[1]
    # The orders are nested, so one factorisation holds the residuals of all: its last rows.
    lagged = _lagged(values, table, most)
    with linear_algebra(*lagged.shape):
        triangle = np.asarray(np.linalg.qr(lagged, mode="r"))
    orders = np.arange(1, most + 1)
    residuals = [triangle[1 + table.shape[1] + order * width :, -width:] for order in orders]
    # Below this floor, a gain is only rounding: the series follows exactly from its past.
    floor = 1e-10 * np.sqrt(count)
    fits = [2 * np.log(np.linalg.svdvals(part).clip(floor)).sum() for part in residuals]
    price = {"aic": 2, "bic": np.log(count), "hqic": 2 * np.log(np.log(count))}[criterion]
    return int(orders[np.argmin(fits + price * orders * width**2 / count)])
