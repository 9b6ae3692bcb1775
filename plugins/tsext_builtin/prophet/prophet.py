"""Prophet (Taylor and Letham, 2018), on the prophet package."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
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
    param,
)

if TYPE_CHECKING:
    import pandas as pd


_HOUR, _DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
# Standard deviations by which a value may be rounded or revised, and be the same series'.
_REVISION = 0.05


class Prophet(LocalForecaster):
    """A piecewise linear trend, Fourier seasons, holidays and regressors.

    It is a curve of time for the series that it was fitted on: new values change a forecast only
    through a new fit, and another series is refused.

    References
    ----------
    Taylor and Letham, "Forecasting at Scale", The American Statistician 72, 2018.
    """

    trend: Literal["linear", "flat"] = param("linear", "The trend between change points.")
    seasonality: Literal["additive", "multiplicative"] = param(
        "additive",
        "How seasons, holidays and regressors act on the trend.",
        search=("additive", "multiplicative"),
    )
    calendar: bool = param(
        True,
        "With a datetime index, add the daily, weekly and yearly seasons that the data spans.",
    )
    season_length: float | tuple[float, ...] | None = param(
        None, "Steps in each extra season; they need not be whole.", at_least=2
    )
    fourier_order: int = param(6, "Pairs of waves in an extra season, at most.", at_least=1)
    country_holidays: str | None = param(None, "A country's code, such as 'DE', for its holidays.")
    holidays: Any = param(
        None,
        "A DataFrame with the columns 'holiday' and 'ds', and optionally 'lower_window' and "
        "'upper_window', for past and future dates.",
    )
    n_changepoints: int = param(25, "Places at which the trend may turn.", at_least=0)
    changepoint_prior_scale: float = param(
        0.05, "How freely it turns.", above=0, search=(0.005, 0.05, 0.5)
    )
    seasonality_prior_scale: float = param(10.0, "How strong seasons may be.", above=0)
    holidays_prior_scale: float = param(10.0, "How strong holidays and regressors may be.", above=0)

    capabilities = LocalForecaster.capabilities | {
        "curve",
        "future_covariates",
        "missing_values",
        "multiplicative",
        "reads_dates",
    }
    requires = {"prophet": "prophet"}  # noqa: RUF012
    # Stan runs in a process of its own.
    workers = "threads"
    test_params = (
        {"trend": "flat", "calendar": False},
        {"trend": "flat", "calendar": False, "season_length": 7, "fourier_order": 1},
    )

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

    def _fit_model(self, record: Record) -> Model:
        has_dates = record.times is not None
        if not has_dates and (self.country_holidays or self.holidays is not None):
            raise ValueError(f"Prophet needs dates for holidays, but {record.label} has none.")
        table = _table(record, np.arange(len(record))).assign(y=record.values[:, 0])
        step = (table["ds"].iloc[-1] - table["ds"].iloc[0]) / (len(table) - 1) / _DAY
        with _quiet(), tempfile.TemporaryDirectory() as folder:
            from prophet.serialize import model_to_json

            prophet = self._build(has_dates, step, table.columns.drop(["ds", "y"]))
            prophet.fit(table, seed=0, output_dir=folder)
            # Forecasts need neither the history nor the fitted trend at each of its steps.
            prophet.history, prophet.history_dates = prophet.history[:1], prophet.history_dates[:1]
            prophet.params.pop("trend", None)
            return {
                "json": model_to_json(prophet),
                "has_dates": has_dates,
                "offset": record.offset,
                "values": record.values[:, 0],
            }

    def _build(self, has_dates: bool, step: float, covariates: Sequence[str]) -> Any:
        import prophet

        calendar = "auto" if self.calendar and has_dates else False
        model = prophet.Prophet(
            growth=self.trend,
            seasonality_mode=self.seasonality,
            holidays=None if self.holidays is None else self.holidays.copy(),
            n_changepoints=self.n_changepoints,
            changepoint_prior_scale=self.changepoint_prior_scale,
            seasonality_prior_scale=self.seasonality_prior_scale,
            holidays_prior_scale=self.holidays_prior_scale,
            uncertainty_samples=0,
            **{f"{name}_seasonality": calendar for name in ("daily", "weekly", "yearly")},
        )
        for length in np.atleast_1d(() if self.season_length is None else self.season_length):
            order = int(min(self.fourier_order, length // 2))
            model.add_seasonality(f"season_{length}", length * step, order)
        if self.country_holidays:
            try:
                model.add_country_holidays(self.country_holidays)
            except AttributeError as error:
                raise ValueError(
                    f"Prophet knows no holidays for country_holidays={self.country_holidays!r}. "
                    "Give an ISO code, such as 'US' or 'DE'."
                ) from error
        for name in covariates:
            model.add_regressor(name)
        return model

    def _curve(self, model: Model, record: Record, rows: IntArray) -> tuple[Any, "pd.DataFrame"]:
        """The fitted Prophet, and its table with a row for each of `rows`, flattened."""
        _check_same_series(model, record)
        unique, inverse = np.unique(rows, return_inverse=True)
        with _quiet():
            from prophet.serialize import model_from_json

            prophet, table = model_from_json(model["json"]), _table(record, unique)
            # Prophet sorts by time, and a clock change repeats an hour.
            places = table["ds"].rank(method="first").to_numpy(int) - 1
            return prophet, prophet.predict(table).iloc[places[inverse.ravel()]]

    def _means(self, model: Model, record: Record, origins: IntArray, horizon: int) -> FloatArray:
        _, curve = self._curve(model, record, origins[:, None] + np.arange(horizon))
        return np.asarray(curve["yhat"]).reshape(len(origins), horizon)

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
        noise = prophet.y_scale * prophet.params["sigma_obs"].item()
        beyond = (rows + record.offset - model["offset"] - length + 1).clip(0)
        paths = np.empty((*rows.shape, n_samples))
        for number, (steps, rng) in enumerate(zip(beyond, rngs, strict=True)):
            (when, how, around), shape = rng.spawn(3), (steps[-1] + 1, n_samples)
            turns = (when.random(shape) < chance) * how.laplace(0, size, shape)
            turns[0] = 0
            drift = turns.cumsum(axis=0).cumsum(axis=0)[steps] * (1 + seasons[number, :, None])
            paths[number] = drift + around.normal(0, noise, drift.shape)
        return np.asarray(means[..., None] + paths)


def _table(record: Record, rows: IntArray) -> "pd.DataFrame":
    """Times and covariates, as Prophet takes them. A series without dates gets an hour a step."""
    import pandas as pd

    counted = np.datetime64("2000-01-01T00", "s") + (record.offset + rows) * _HOUR
    known = (
        np.empty((len(rows), 0)) if record.future is None else np.nan_to_num(record.future[rows])
    )
    table = pd.DataFrame(known).add_prefix("x")
    return table.assign(ds=counted if record.times is None else record.times[rows])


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
