"""Holt-Winters exponential smoothing, on statsmodels' state-space form."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    LocalForecaster,
    Model,
    Record,
    common_period,
    param,
)
from tsext_builtin.holt_winters.estimation import fit_additive

_RATES = {"alpha": 0.0, "beta": 0.0, "gamma": 0.0, "phi": 1.0}
# A longer season starts from a decomposition, as the optimiser would need minutes for it.
_LONGEST_ESTIMATED_SEASON = 24
# Standard deviations by which a value may be rounded or revised, and be the same series'.
_REVISION = 0.05


class HoltWinters(LocalForecaster):
    """A level, a trend and a season, each smoothed at a rate fitted by maximum likelihood.

    A state is the level, the trend, and the season from its newest phase to its oldest.

    Attributes
    ----------
    params_ : dict
        alpha, beta, gamma and phi of the error-correction form; listed by series and then by
        varying column where there are several.
    """

    trend: Literal["damped", "linear", "none"] = param(
        "damped", "The trend's form.", search=("damped", "linear", "none")
    )
    season_length: int | None = param(
        None, "Steps in a season; 1 is none. None takes each column's dominant period.", at_least=1
    )
    seasonality: Literal["additive", "multiplicative"] = param(
        "additive", "Multiplicative needs positive data, and gives intervals by simulation."
    )

    capabilities = LocalForecaster.capabilities | {"stateful"}
    length_params = ("season_length",)
    test_params = ({"trend": "none", "season_length": 1}, {"trend": "none", "season_length": 2})

    @property
    def context_length(self) -> int:
        return int(max([self.season_length or 1, *(model["period"] for model in self.all_models)]))

    @property
    def min_train_length(self) -> int:
        return max(2 * (self.season_length or 1), 4)

    @property
    def is_normal(self) -> bool:
        return self.seasonality == "additive"

    @property
    def _is_centred(self) -> bool:
        return self.seasonality == "additive"

    def min_history(self, record: Record) -> int:
        needs = [
            0 if _is_training_series(model, self.standardized(model, record)) else model["period"]
            for model in self.models_of(record)
        ]
        return int(max(needs, default=1))

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if self.seasonality == "multiplicative":
            for row, channel in np.argwhere(record.values <= 0)[:1]:
                raise ValueError(
                    "HoltWinters needs positive values for a multiplicative season, but "
                    f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                    f"{record.moment(row)}. Use an additive one."
                )

    def _ets(self, values: FloatArray, period: int, initialization: str = "estimated") -> Any:
        from statsmodels.tsa.exponential_smoothing.ets import ETSModel

        return ETSModel(
            values,
            trend=None if self.trend == "none" else "add",
            damped_trend=self.trend == "damped",
            seasonal=self.seasonality if period > 1 else None,
            seasonal_periods=period if period > 1 else None,
            initialization_method=initialization,
        )

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        super()._fit(records, validation)
        self.params_, self.season_length_ = self.collect("params"), self.collect("period")

    def _fit_model(self, record: Record) -> Model:
        period = self.season_length or common_period([record.values])
        values = record.values[:, 0]
        if self.seasonality == "additive" and period <= _LONGEST_ESTIMATED_SEASON:
            rates, initial, variance = fit_additive(values, period, self.trend)
        else:
            rates, initial, variance = self._fit_by_statsmodels(values, period)
        model = {
            "period": period,
            "params": dict(zip(_RATES, rates.tolist(), strict=True)),
            "initial": initial,
            "variance": float(variance),
            "first_value": record.values[0, 0],
            "span": (record.offset, record.offset + len(record)),
        }
        return model | {"final": self._states(model, record, np.array([len(record)]))[0]}

    def _fit_by_statsmodels(
        self, values: FloatArray, period: int
    ) -> tuple[FloatArray, FloatArray, float]:
        is_long = period > _LONGEST_ESTIMATED_SEASON and len(values) >= 10 + 2 * period
        result = self._ets(values, period, "heuristic" if is_long else "estimated").fit(disp=False)
        rates = np.array([getattr(result, name, absent) for name, absent in _RATES.items()])
        season = result.initial_seasonal[::-1] if period > 1 else [1.0]
        return (
            rates,
            np.r_[result.initial_level, getattr(result, "initial_trend", 0), season],
            result.mse,
        )

    def _initial_state(self, model: Model, record: Record) -> FloatArray:
        """The fitted one or, for other data, the fitted season in phase around its own level."""
        if _is_training_series(model, record):
            return np.asarray(model["initial"])
        nearest = int(record.offset > sum(model["span"]) / 2)
        state = model["final" if nearest else "initial"]
        season = np.roll(state[2:], record.offset - model["span"][nearest])
        first = record.values[: len(season), 0]
        adjusted = first - season[::-1] if self._is_centred else first / season[::-1]
        return np.hstack([adjusted.mean() - state[1] * (len(season) + 1) / 2, state[1], season])

    def _states(self, model: Model, record: Record, origins: IntArray) -> FloatArray:
        """The state before each origin."""
        period = model["period"]
        start, initial = record.checkpoint or (0, self._initial_state(model, record))
        origins = origins - start
        has_trend, rates = self.trend != "none", model["params"]
        is_free = [True, has_trend, period > 1, self.trend == "damped", True, has_trend]
        is_free += [period > 1] * period
        params = np.r_[[*rates.values()], initial][is_free]
        # statsmodels wants two seasons and ten steps, and later values change no earlier state.
        values = np.r_[record.values[start:, 0], np.ones(2 * period + 10)]
        smoothed = self._ets(values, period).smooth(params, return_raw=True)[1]
        levels = np.r_[initial[0], smoothed[:, 0]]
        trends = np.r_[initial[1], smoothed[:, 1]] if has_trend else 0 * levels
        seasons = np.r_[initial[:1:-1], smoothed[:, -1]] if period > 1 else initial[2] + 0 * levels
        newest_first = origins[:, None] + np.arange(period)[::-1]
        return np.column_stack([levels[origins], trends[origins], seasons[newest_first]])

    def _state(self, model: Model, record: Record, row: int) -> FloatArray:
        return np.asarray(self._states(model, record, np.array([row]))[0])

    def _simulate(self, model: Model, states: FloatArray, errors: FloatArray) -> FloatArray:
        """Continue (origin, state) states under (origin, step, path) errors."""
        alpha, beta, gamma, phi = model["params"].values()
        level, trend, *seasons = states.T[..., None]
        values = np.empty(errors.shape)
        for step, error in enumerate(errors.swapaxes(0, 1)):
            base, season = level + phi * trend, seasons.pop()
            if self._is_centred:
                values[:, step], of_level, of_season = base + season + error, error, error
            else:
                values[:, step] = base * season + error
                of_level, of_season = error / season, error / base
            level, trend = base + alpha * of_level, phi * trend + beta * of_level
            seasons.insert(0, season + gamma * of_season)
        return values

    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        states = self._states(model, record, origins)
        return self._simulate(model, states, np.zeros((len(origins), horizon, 1)))

    def _variances(
        self, model: Model, record: Record, origins: IntArray, horizon: int
    ) -> FloatArray:
        impulse = np.eye(horizon, 1)[None]
        response = self._simulate(model, np.zeros((1, len(model["initial"]))), impulse)
        return np.tile(model["variance"] * np.square(response).cumsum(axis=1), (len(origins), 1, 1))

    def _paths(
        self,
        model: Model,
        record: Record,
        origins: IntArray,
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        errors = [rng.normal(0, np.sqrt(model["variance"]), (horizon, n_samples)) for rng in rngs]
        return self._simulate(model, self._states(model, record, origins), np.stack(errors))


def _is_training_series(model: Model, record: Record) -> bool:
    change = abs(record.values[0, 0] - model["first_value"])
    return bool(record.offset == model["span"][0] and change < _REVISION)
