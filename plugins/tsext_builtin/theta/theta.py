"""The Theta method: exponential smoothing with part of the series' straight line."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tsext.core import FloatArray, IntArray, Origins, in_threads, param
from tsext_builtin.ets import Columns, Models, SmoothingForecaster

# Whether theta is optimised, and whether the line is dynamic.
_VARIANTS = {
    "standard": (False, False),
    "optimized": (True, False),
    "dynamic": (False, True),
    "dynamic_optimized": (True, True),
}
# The basic operations that a fit takes for each value.
_WORK = 200


class Theta(SmoothingForecaster):
    """Exponential smoothing that drifts along a regression line, on seasonally adjusted data.

    Attributes
    ----------
    method_ : str
        The chosen variant. Like the next two, it is listed by series and then by varying column
        where there are several.
    params_ : dict
        alpha and theta.
    season_length_ : int
        The shortest season's length; 1 if the test did not find it.

    References
    ----------
    Fiorucci, Pellegrini, Louzada, Petropoulos and Koehler, "Models for optimising the theta method
    and their relationship to state space models", International Journal of Forecasting 32, 2016.
    """

    season_length: int | Sequence[int] | None = param(
        None, "Steps in a season, or in each of several; 1 is none. None finds them.", at_least=1
    )
    method: Literal["auto", "standard", "optimized", "dynamic", "dynamic_optimized"] = param(
        "auto",
        "Standard has theta = 2 and one line; optimized fits theta; dynamic revises the line at "
        "each step. Auto takes the best fit, with a penalty for parameters.",
        search=("standard", "dynamic_optimized"),
    )

    capabilities = SmoothingForecaster.capabilities | {"multiplicative"}
    requires = {"numba": "numba"}  # noqa: RUF012
    test_params = ({"season_length": 1}, {"season_length": 3, "method": "dynamic"})
    n_leading = 6

    def _estimate(self, columns: Columns, periods: IntArray, chosen: IntArray) -> Models:
        from tsext_builtin.theta.estimation import fit_best_variant

        names = list(_VARIANTS) if self.method == "auto" else [self.method]
        variants = np.array([_VARIANTS[name] for name in names])
        fits = np.tile([1.0, 0, 0, 0, 1, 0, 0, 0], (len(periods), 1))
        longest = min(periods.max(), np.diff(columns.bounds).max())
        initial = np.zeros((len(periods), self.n_leading + longest))
        initial[:, 0] = columns.values[columns.starts]

        def fit(part: IntArray) -> None:
            for column in chosen[part].tolist():
                values, period = columns.observed(column), int(periods[column])
                fit_best_variant(values, period, variants, fits[column], initial[column])

        if len(chosen):
            in_threads(fit, len(chosen), self.n_jobs, _WORK * len(columns.values))
        alpha, weight, is_dynamic, is_optimized, period, is_ratio, is_relative, variance = fits.T
        return {
            "alpha": alpha,
            "beta": np.zeros(len(fits)),
            "gamma": np.zeros(len(fits)),
            "phi": np.ones(len(fits)),
            "weight": weight,
            "is_dynamic": is_dynamic > 0,
            "is_optimized": is_optimized > 0,
            "period": period.astype(int),
            "is_multiplicative": is_ratio > 0,
            "is_relative": is_relative > 0,
            "has_trend": weight > 0,
            "variance": variance,
            "n_parameters": 2 + period + is_optimized - is_dynamic,
            "initial": initial[:, : self.n_leading + int(period.max())],
        }

    def _filter(
        self, columns: Columns, models: Models, initial: FloatArray, ends: Origins, width: int
    ) -> FloatArray:
        from tsext_builtin.theta.recursion import filter_states

        states = np.empty((len(ends.rows), self.n_leading + width))
        filter_states(
            columns.values,
            columns.starts,
            ends.rows,
            ends.bounds,
            np.ascontiguousarray(initial),
            models["period"],
            models["is_multiplicative"],
            _parameters(models),
            states,
        )
        return states

    def _restart(self, models: Models, nearest: FloatArray, adjusted: FloatArray) -> FloatArray:
        first, weight = adjusted[:, 0], models["weight"]
        slope = np.where(models["is_dynamic"], 0, nearest[:, 3])
        level = first - weight * (first + slope)
        return np.column_stack([level, np.ones(len(first)), first, slope, 0 * first, first])

    def _extrapolate(
        self, models: Models, states: FloatArray, horizon: int
    ) -> tuple[FloatArray, FloatArray]:
        from tsext_builtin.theta.recursion import extrapolate

        forecasts = extrapolate(states, _parameters(models), horizon)
        level = forecasts[:, :1] - models["weight"] * states[:, 3:4]
        return level, forecasts - level

    def _describe(self) -> None:
        super()._describe()
        models, names = self.models_, np.array(list(_VARIANTS))
        with np.errstate(divide="ignore"):
            pairs = zip(
                models["alpha"].tolist(), (1 / (1 - models["weight"])).tolist(), strict=True
            )
        self.params_ = self._listed([{"alpha": alpha, "theta": theta} for alpha, theta in pairs])
        self.method_ = self._listed(
            names[models["is_optimized"] + 2 * models["is_dynamic"]].tolist()
        )


def _parameters(models: Models) -> FloatArray:
    return np.column_stack([models["alpha"], models["weight"], models["is_dynamic"]])
