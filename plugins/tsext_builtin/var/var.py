"""Vector autoregression."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal, cast

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    LocalForecaster,
    Lookback,
    Model,
    Record,
    find_seasons,
    linear_algebra,
    param,
)
from tsext_builtin.var.estimation import best_order, direct_effects, lagged, without_explosion

# Lags reach back over a season only if an equation then has at most this many.
_MOST_SEASONAL_INPUTS = 256


class VAR(LocalForecaster):
    """Regress every column on the last values of all columns, and on the covariates.

    Attributes
    ----------
    order_ : int
        The lags used; a list for a panel.
    seasons_ : list of int
        The seasons that the choice of lags allowed for.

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
        "The most lags tried. None is 12 (n / 100)^¼ for n steps, or one more than a season of the "
        "data. Either is lowered to leave three steps for each coefficient of an equation.",
        at_least=1,
        at_most=1000,
    )
    trend: bool = param(False, "Regress on time too.")
    covariate_effect: Literal["auto", "direct", "carried"] = param(
        "auto",
        "Whether a covariate moves only its own step, or the lags carry its effect on. Auto takes "
        "the one with smaller errors.",
    )

    capabilities = LocalForecaster.capabilities | {"future_covariates", "joint"}
    state_version = 2
    length_params = ("order",)
    test_params = ({"order": 1}, {"max_order": 2, "criterion": "bic"})

    seasons_ = cast(Sequence[int], ())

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
        parts = model["regression"], model["lags"], model.get("effects", ())
        return model["n_steps"], sum(map(len, parts))

    def _needed(self, order: int, width: int, n_regressors: int) -> int:
        return order + order * width + 1 + n_regressors + width

    def _regressors(self, record: Record, length: int) -> FloatArray:
        known = np.empty((length, 0)) if record.future is None else record.future[:length]
        time = (record.offset + np.arange(length))[:, None] / 1000
        return np.hstack([np.nan_to_num(known), time[:, : int(self.trend)]])

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        is_open = not (self.order or self.max_order) and any(map(_may_span_season, records))
        self.seasons_ = find_seasons(records) if is_open else []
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
        most = self._most_lags(length, width, table.shape[1])
        most = min(most, self._longest_varying_lag(record))
        carried, carried_error = self._least_squares(record.values, table, most)
        n_covariates = table.shape[1] - self.trend
        if not n_covariates or self.covariate_effect == "carried":
            return carried
        covariates, time = np.hsplit(table, [n_covariates])
        effects = direct_effects(record.values, covariates, carried["order"])
        model, error = self._least_squares(record.values - covariates @ effects, time, most)
        if self.covariate_effect == "auto" and carried_error <= error:
            return carried
        return model | {"effects": effects}

    def _least_squares(
        self, values: FloatArray, table: FloatArray, most: int
    ) -> tuple[Model, float]:
        """A model of at most `most` lags, and its mean absolute error after that many steps."""
        order = self.order or best_order(values, table, most, self.criterion)
        inputs, targets = np.hsplit(lagged(values, table, order), [-values.shape[1]])
        with linear_algebra(*inputs.shape):
            params = np.linalg.lstsq(inputs, targets, rcond=1e-12)[0]
            if self.order is None:
                params = without_explosion(params, inputs, targets, order)
        errors = targets - inputs @ params
        sizes, directions = np.linalg.eigh(errors.T @ errors / len(errors))
        return {
            "order": order,
            "regression": params[: 1 + table.shape[1]],
            "lags": params[1 + table.shape[1] :],
            "n_steps": len(errors),
            "root": directions * np.sqrt(sizes.clip(0)) @ directions.T,
        }, float(np.abs(errors[max(most - order, 0) :]).mean())

    def _most_lags(self, length: int, width: int, n_regressors: int) -> int:
        affordable = _affordable_lags(length, width, n_regressors)
        limit = min(affordable, _MOST_SEASONAL_INPUTS // width)
        seasonal = [season + 1 for season in self.seasons_ if season < limit]
        wanted = self.max_order or max([_usual_lags(length), *seasonal])
        return max(1, min(wanted, affordable))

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
        effects = model.get("effects", np.empty((0, len(model["root"]))))
        covariates, table = np.hsplit(table, [len(effects)])
        direct = covariates @ effects
        known = model["regression"][0] + table @ model["regression"][1:]
        before = origins[:, None] - 1 - np.arange(model["order"])
        ahead = origins[:, None] + np.arange(horizon)
        rest = _run(model, record.values[before] - direct[before], known[ahead])
        return np.asarray(rest + direct[ahead])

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


def _usual_lags(length: int) -> int:
    return round(12 * math.pow(length / 100, 0.25))


def _affordable_lags(length: int, width: int, n_regressors: int) -> int:
    return (length - 3 * (1 + n_regressors) - width) // (3 * width + 1)


def _may_span_season(record: Record) -> bool:
    """Whether a season could raise the most lags above the usual ones."""
    width = max(1, int(np.count_nonzero(np.ptp(record.values, axis=0))))
    limit = min(_affordable_lags(len(record), width, 0), _MOST_SEASONAL_INPUTS // width)
    return limit > _usual_lags(len(record))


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
