"""The base of forecasters that fit forms of the error, trend and season family."""

from typing import ClassVar, NamedTuple

import numpy as np

from tsext.core import FloatArray, IntArray, Origins, Record, in_threads
from tsext_builtin.ets.base import SmoothingForecaster
from tsext_builtin.ets.columns import Columns
from tsext_builtin.ets.outlook import Models

RATES = "alpha", "beta", "gamma", "phi"
# The basic operations that fitting one form takes for each value.
_WORK = 2000


class Form(NamedTuple):
    """A member of the family, in the words of the parameters; `seasonality` may be "none"."""

    error: str
    trend: str
    seasonality: str

    @property
    def flags(self) -> tuple[bool, ...]:
        """The form as the estimation takes it."""
        return (
            self.error == "multiplicative",
            self.trend != "none",
            self.trend in ("damped", "reverting"),
            self.seasonality != "none",
            self.seasonality == "multiplicative",
            self.trend == "reverting",
        )


class ETSForecaster(SmoothingForecaster):
    """Fits each of `forms` by maximum likelihood, and keeps the one with the lowest AICc.

    References
    ----------
    Hyndman, Koehler, Ord and Snyder, *Forecasting with Exponential Smoothing: The State Space
    Approach*, Springer, 2008.
    """

    n_leading = 3
    #: A longer season's initial values come from a decomposition, and are not searched.
    longest_fitted_season: ClassVar[int] = 24

    def forms(self, period: int) -> list[Form]:
        """The forms to try on a column with this season; 1 is none."""
        raise NotImplementedError

    def check_positive(self, record: Record, part: str) -> None:
        """Refuse values that a multiplicative `part` can't take."""
        if (is_refused := record.values <= 0).any():
            row, channel = np.argwhere(is_refused)[0]
            raise ValueError(
                f"{self.name()} needs positive values for a multiplicative {part}, but "
                f"{record.locate(channel)} has {record.values[row, channel]:g} at "
                f"{record.moment(row)}. Use an additive one."
            )

    def _estimate(self, columns: Columns, periods: IntArray, chosen: IntArray) -> Models:
        from tsext_builtin.ets.estimation import fit_best_form

        periods = np.where(2 * periods > columns.bounds[1:] - columns.starts, 1, periods)
        forms = {
            period: np.array([form.flags for form in self.forms(period)])
            for period in np.unique(periods).tolist()
        }
        # Where no form is fitted, the last value is repeated.
        fits = np.tile([-1.0, 1, 0, 0, 1, 0, 0], (len(periods), 1))
        initial = np.zeros((len(periods), self.n_leading + periods.max()))
        initial[:, 0], initial[:, 2] = columns.values[columns.starts], np.inf

        flags = np.zeros((len(periods), len(Form("", "", "").flags)), dtype=bool)

        def fit(part: IntArray) -> None:
            for column in chosen[part].tolist():
                period, own = int(periods[column]), fits[column]
                settings = period, forms[period], self.longest_fitted_season
                with np.errstate(all="ignore"):
                    fit_best_form(columns.observed(column), *settings, own, initial[column])
                if own[0] >= 0:
                    flags[column] = forms[period][int(own[0])]

        if len(chosen):
            work = _WORK * max(map(len, forms.values())) * len(columns.values)
            in_threads(fit, len(chosen), self.n_jobs, work)
        periods = np.where(flags[:, 3], periods, 1)
        return dict(zip((*RATES, "variance", "n_parameters"), fits.T[1:], strict=True)) | {
            "period": periods,
            "is_relative": flags[:, 0],
            "has_trend": flags[:, 1] & ~flags[:, 5],
            "is_multiplicative": flags[:, 4],
            "initial": initial[:, : self.n_leading + periods.max()],
            "restart_count": np.zeros(len(periods)),
        }

    def _filter(
        self, columns: Columns, models: Models, initial: FloatArray, ends: Origins, width: int
    ) -> FloatArray:
        from tsext_builtin.ets.recursion import filter_states

        states = np.empty((len(ends.rows), self.n_leading + width))
        with np.errstate(all="ignore"):
            filter_states(
                columns.values,
                columns.starts,
                ends.rows,
                ends.bounds,
                np.ascontiguousarray(initial),
                models["period"],
                np.ascontiguousarray(models["is_multiplicative"]),
                np.column_stack([models[name] for name in RATES]),
                states,
            )
        return states

    def _restart(self, models: Models, nearest: FloatArray, adjusted: FloatArray) -> FloatArray:
        trend = nearest[:, 1] * models["has_trend"]
        levels = adjusted - trend[:, None] * np.arange(1, adjusted.shape[1] + 1)
        return np.column_stack([np.nanmean(levels, axis=1), trend, models["restart_count"]])

    def _extrapolate(
        self, models: Models, states: FloatArray, horizon: int
    ) -> tuple[FloatArray, FloatArray]:
        slope = np.cumsum(models["phi"] ** np.arange(1, horizon + 1), axis=1)
        return states[:, :1], states[:, 1:2] * slope
