"""Prophet (Taylor and Letham, 2018), on the prophet package."""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tsext.core import (
    FloatArray,
    Generators,
    IntArray,
    LocalForecaster,
    Lookback,
    Model,
    Record,
    calendar_periods,
    find_seasons,
    param,
    step_in_days,
)
from tsext_builtin.prophet.posterior import Backend
from tsext_builtin.prophet.residuals import carried, describe_noise, draw_errors, fit_patterns
from tsext_builtin.prophet.table import holiday_columns, listed_dates, make_table, mean_season

if TYPE_CHECKING:
    import pandas as pd


# From this many days in a step, Prophet's yearly waves outnumber the steps of a year.
_LONG_STEP = 27
# Standard deviations by which a value may be rounded or revised, and be the same series'.
_REVISION = 0.05
# Independent errors of the size that Prophet has fitted.
_PLAIN_ERRORS: Model = {
    "patterns": [],
    "size": (0, 0),
    "noise": None,
    "correlation": 0.0,
    "wander": 0.0,
}


class Prophet(LocalForecaster):
    """A piecewise linear trend, Fourier seasons, holidays and regressors.

    It is a curve of time for the series that it was fitted on: new values change a forecast only
    through a new fit, and another series is refused. `predict_components` gives the trend, the
    season, the holidays, each covariate's effect, and the last errors that are carried on.

    Attributes
    ----------
    seasons_ : list of int
        The seasons that the training data shows, in steps; see `tsext.core.find_seasons`.
    effect_names_ : list of str
        The covariates' names in `predict_components`.

    References
    ----------
    Taylor and Letham, "Forecasting at Scale", The American Statistician 72, 2018.
    """

    trend: Literal["linear", "flat"] = param("linear", "The trend between change points.")
    seasonality: Literal["auto", "additive", "multiplicative"] = param(
        "auto",
        "How seasons, holidays and regressors act on the trend. 'auto' multiplies if the series "
        "is positive and its season grows with its level.",
        search=("additive", "multiplicative"),
    )
    calendar: bool = param(
        True,
        "With a datetime index, add the daily, weekly and yearly seasons that the data spans.",
    )
    season_length: float | tuple[float, ...] | None = param(
        None,
        "Steps in each extra season; they need not be whole. None finds those that the calendar's "
        "waves don't cover, and 1 adds none.",
        at_least=1,
    )
    fourier_order: int = param(
        6, "Pairs of waves in an extra season, at most.", at_least=1, at_most=1000
    )
    country_holidays: str | None = param(
        None, "A country's code, such as 'DE' or 'DE-BY', for its holidays."
    )
    holidays: Any = param(
        None,
        "A DataFrame with the columns 'holiday' and 'ds', and optionally 'lower_window' and "
        "'upper_window', for past and future dates.",
    )
    n_changepoints: int = param(
        25, "Places at which the trend may turn.", at_least=0, at_most=10_000
    )
    changepoint_prior_scale: float = param(
        0.05, "How freely it turns.", above=0, search=(0.005, 0.05, 0.5)
    )
    seasonality_prior_scale: float = param(10.0, "How strong seasons may be.", above=0)
    holidays_prior_scale: float = param(10.0, "How strong holidays and regressors may be.", above=0)
    carry_errors: bool = param(
        True,
        "Add to the forecast what lasts of the curve's last errors, in level and by season; not "
        "in the paper.",
    )

    state_version = 2
    capabilities = LocalForecaster.capabilities | {
        "components",
        "curve",
        "future_covariates",
        "missing_values",
        "multiplicative",
        "reads_dates",
    }
    requires = {"prophet": "prophet"}  # noqa: RUF012
    test_params = (
        {"trend": "flat", "calendar": False},
        {"trend": "flat", "calendar": False, "season_length": 7, "fourier_order": 1},
    )

    def upgrade_state(self, version: int) -> None:
        self.seasons_: list[int] = []
        count = max((model["covariate_moments"].shape[1] for model in self.all_models), default=0)
        self.effect_names_ = [f"effect_future_{number}" for number in range(count)]
        plain: Model = {
            "seasons": [],
            "profile": (),
            "holidays": [],
            "country": None,
            "dates": {},
            "step": 1.0,
        }
        self.models_ = [[plain | _PLAIN_ERRORS | one for one in some] for some in self.models_]

    @property
    def component_names(self) -> tuple[str, ...]:
        return ("trend", "season", "holidays", "recent_errors", *self.effect_names_)

    @property
    def min_train_length(self) -> int:
        return 2

    @property
    def is_normal(self) -> bool:
        return False

    @property
    def lookback(self) -> Lookback:
        return Lookback(1)

    def min_history(self, record: Record) -> int:
        return 0 if self.models_of(record) else 1

    @property
    def _is_centred(self) -> bool:
        # Prophet's priors are relative to the largest value.
        return False

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        self.seasons_ = find_seasons(records)
        self.effect_names_ = [f"effect_{name}" for name in records[0].covariate_names("future")]
        super()._fit(records, validation)

    def _fit_model(self, record: Record) -> Model:
        model, values = self._regressors(record), record.values[:, 0]
        table = make_table(model, record, np.arange(len(record))).assign(y=values)
        with _quiet():
            from prophet.serialize import model_to_json

            prophet = self._build(model, values, table.columns.drop(["ds", "y"]))
            prophet.fit(table)
            errors, is_known = values.copy(), ~np.isnan(values)
            scaled = prophet.stan_backend.errors.take(_ranks(table[is_known]), mode="clip")
            errors[is_known] = prophet.y_scale * scaled
            # Forecasts don't need the history.
            prophet.history, prophet.history_dates = prophet.history[:1], prophet.history_dates[:1]
            model |= {"json": model_to_json(prophet), "offset": record.offset, "values": values}
        if not self.carry_errors:
            return model | _PLAIN_ERRORS
        # On long steps the trend bends to the data, so the errors only seem to fade.
        periods, is_long = [*sorted(self.seasons_, reverse=True), 1], model["step"] > 1.5
        patterns = fit_patterns(errors, periods, holds_level=is_long)
        size = int(is_known.sum()), prophet.params["beta"].size + 2
        return model | {"patterns": patterns, "size": size, **describe_noise(errors)}

    def _estimation_size(self, model: Model) -> tuple[int, int]:
        n_observations, n_parameters = model["size"]
        # The priors keep a short series from losing all its degrees of freedom.
        return n_observations, min(n_parameters, n_observations // 3)

    def _regressors(self, record: Record) -> Model:
        """Which seasons and holidays `make_table` adds, and which are left to Prophet."""
        times = None if record.times is None else record.times[: len(record)]
        if times is None and (self.country_holidays or self.holidays is not None):
            raise ValueError(f"Prophet needs dates for holidays, but {record.label} has none.")
        step = 1.0 if times is None else step_in_days(times)
        has_waves = times is not None and self.calendar
        periods = np.atleast_1d(self.season_length or self.seasons_).tolist()
        if self.season_length is None:
            has_waves = has_waves and step < _LONG_STEP
            # Prophet has no waves for a minute or an hour.
            own = calendar_periods(times) if times is not None and has_waves else []
            periods = [
                p for p in periods if (p not in own or p * step < 0.3) and 2 * p <= len(record)
            ]
        # Prophet's own holidays fall on a step only if their dates are equal.
        is_listed = self.holidays is not None and step > 1.5
        model: Model = {
            "has_dates": times is not None,
            "has_waves": has_waves,
            "step": step,
            "seasons": [(p, int(min(self.fourier_order, p // 2))) for p in periods if p >= 2],
            "profile": mean_season(record, max(self.seasons_, default=1))
            if self.season_length is None
            else (),
            "country": self.country_holidays,
            "dates": listed_dates(self.holidays) if is_listed else {},
        }
        return model | {"holidays": [] if times is None else list(holiday_columns(model, times))}

    def _build(self, model: Model, values: FloatArray, regressors: Sequence[str]) -> Any:
        import prophet

        calendar, seasonality = model["has_waves"] and "auto", self.seasonality
        if seasonality == "auto":
            grows = _season_grows(values, max(self.seasons_[:1], default=1))
            seasonality = "multiplicative" if grows else "additive"
        built = prophet.Prophet(
            growth=self.trend,
            seasonality_mode=seasonality,
            holidays=None if self.holidays is None or model["dates"] else self.holidays.copy(),
            n_changepoints=self.n_changepoints,
            changepoint_prior_scale=self.changepoint_prior_scale,
            seasonality_prior_scale=self.seasonality_prior_scale,
            holidays_prior_scale=self.holidays_prior_scale,
            uncertainty_samples=0,
            **{f"{name}_seasonality": calendar for name in ("daily", "weekly", "yearly")},
        )
        built.stan_backend = Backend()
        for name in regressors:
            prior = self.seasonality_prior_scale if name[0] == "s" else self.holidays_prior_scale
            built.add_regressor(name, prior, standardize=name[0] == "x" and "auto")
        return built

    def _curve(self, model: Model, record: Record, rows: IntArray) -> tuple[Any, "pd.DataFrame"]:
        """The fitted Prophet, and its table with a row for each of `rows`, flattened."""
        _check_same_series(model, record)
        unique, inverse = np.unique(rows, return_inverse=True)
        with _quiet():
            from prophet.serialize import model_from_json

            prophet, table = model_from_json(model["json"]), make_table(model, record, unique)
            return prophet, prophet.predict(table).iloc[_ranks(table)[inverse.ravel()]]

    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        rows = origins[:, None] + np.arange(horizon)
        curve = np.reshape(self._curve(model, record, rows)[1]["yhat"], rows.shape)
        return np.asarray(curve + carried(model["patterns"], _steps_ahead(model, record, rows)))

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        # The trend is the rest of the forecast, which also serves constant columns.
        forecasts = self._predict(records, origins, horizon)
        parts, start = np.zeros((*forecasts.shape, len(self.component_names))), 0
        for record, firsts in zip(records, origins, strict=True):
            rows = firsts[:, None] + np.arange(horizon)
            for model in self.models_of(record):
                own = self._parts(model, self.standardized(model, record), rows) * model["scale"]
                parts[start : start + len(rows), :, model["channels"][0], 1:] = own
            start += len(rows)
        parts[..., 0] = forecasts - parts.sum(axis=-1)
        return parts

    def _parts(self, model: Model, record: Record, rows: IntArray) -> FloatArray:
        """The components but the trend, on a last axis."""
        prophet, curve = self._curve(model, record, rows)

        def total(names: Iterable[str]) -> FloatArray:
            terms = curve[[name for name in names if name in curve]].sum(axis=1)
            is_share = prophet.seasonality_mode == "multiplicative"
            return np.reshape(terms * curve["trend"] if is_share else terms, rows.shape)

        def added(kind: str) -> list[str]:
            return [name for name in prophet.extra_regressors if name[0] == kind]

        # Covariates that were constant in training have no column.
        varies = model["covariate_moments"][1] > 0
        effects = [
            total([f"x{k}"] * bool(one)) for k, one in zip(varies.cumsum() - 1, varies, strict=True)
        ]
        season, holidays = (
            total([*prophet.seasonalities, *added("s")]),
            total(["holidays", *added("h")]),
        )
        recent = carried(model["patterns"], _steps_ahead(model, record, rows))
        return np.stack([season, holidays, recent, *effects], axis=-1)

    def _paths(
        self,
        model: Model,
        record: Record,
        origins: IntArray,
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        # Prophet's own sampler draws from numpy's global generator, so its model is redone here:
        # beyond training, the slope turns as often and as much as it did within.
        rows, length = origins[:, None] + np.arange(horizon), len(model["values"])
        prophet, curve = self._curve(model, record, rows)
        means, seasons = (
            np.reshape(curve[name], rows.shape) for name in ("yhat", "multiplicative_terms")
        )
        chance = (self.trend == "linear") * len(prophet.changepoints_t) / (length - 1)
        size = prophet.y_scale * np.abs(prophet.params["delta"]).mean() / (length - 1)
        noise = model["noise"] or prophet.y_scale * prophet.params["sigma_obs"].item()
        beyond = _steps_ahead(model, record, rows)
        means = means + carried(model["patterns"], beyond)
        paths = np.empty((*rows.shape, n_samples))
        for number, (steps, rng) in enumerate(zip(beyond, rngs, strict=True)):
            (when, how, around), shape = rng.spawn(3), (steps[-1] + 1, n_samples)
            turns = (when.random(shape) < chance) * how.laplace(0, size, shape)
            turns[0] = 0
            drift = turns.cumsum(axis=0).cumsum(axis=0)[steps] * (1 + seasons[number, :, None])
            paths[number] = drift + draw_errors(model, noise, steps, n_samples, around)
        return np.asarray(means[..., None] + paths)


def _ranks(table: "pd.DataFrame") -> IntArray:
    """Each row's place in Prophet's results: it sorts by time, and clock changes repeat an hour."""
    return np.asarray(table["ds"].rank(method="first").to_numpy(int) - 1)


def _steps_ahead(model: Model, record: Record, rows: IntArray) -> IntArray:
    """How far some rows lie beyond the last of training; 0 within it."""
    return np.asarray((rows + record.offset - model["offset"] - len(model["values"]) + 1).clip(0))


def _season_grows(values: FloatArray, period: int) -> bool:
    """Whether a positive series' spread within a season is nearer to proportional than constant."""
    if period == 1 or len(values) < 3 * period or np.nanmin(values) <= 0:
        return False
    seasons = values[len(values) % period :].reshape(-1, period)
    levels, spreads = np.nanmean(seasons, axis=1), np.nanstd(seasons, axis=1)
    is_usable = spreads > 0
    logs = np.log([spreads[is_usable], (spreads / levels)[is_usable]])
    return bool(is_usable.sum() > 2 and logs[1].var() < logs[0].var())


def _check_same_series(model: Model, record: Record) -> None:
    steps = record.offset - model["offset"] + np.arange(len(record))
    shared = (steps >= 0) & (steps < len(model["values"]))
    changes = np.abs(record.values[shared, 0] - model["values"][steps[shared]])
    is_other = np.sum(changes > _REVISION) > np.sum(changes <= _REVISION)
    if is_other or model["has_dates"] != (record.times is not None):
        raise ValueError(
            f"Prophet's curve belongs to the series that it was fitted on, but {record.locate(0)} "
            "is another one. Fit a model to it."
        )


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Drop what prophet and cmdstanpy log, and leave their loggers as they were."""
    loggers = [*map(logging.getLogger, ("prophet", "prophet.models", "prophet.plot", "cmdstanpy"))]

    def drop(record: logging.LogRecord) -> bool:
        return False

    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)
