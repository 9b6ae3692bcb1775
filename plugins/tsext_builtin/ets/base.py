"""The base of forecasters that smooth a level, a trend and a season in each column."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    FloatArray,
    Forecaster,
    Generators,
    IntArray,
    Lookback,
    Origins,
    Panel,
    Record,
    estimation_widening,
    find_seasons,
    param,
)
from tsext_builtin.ets.columns import Columns
from tsext_builtin.ets.long_seasons import fit_patterns, with_patterns, without_patterns
from tsext_builtin.ets.outlook import Models, Outlook

# Standard deviations by which a value may be rounded or revised, and be the same series'.
_REVISION = 0.05
# With fewer values than this, a series of a panel that has not moved is new and not constant.
_FEWEST_CONSTANT = 16
# Up to this many columns are each searched for their own seasons; more share theirs.
_MOST_SEARCHES = 16


class SmoothingForecaster(Forecaster):
    """Implement `_estimate`, `_filter`, `_restart` and `_extrapolate`.

    Each column of each series has a model, and all of them are handled at once. A state is
    `n_leading` numbers, and then the season from the next step's phase on. That is the shortest
    season; longer ones are taken out first, as fixed patterns. Forecasts are normal, with the
    errors carried forward as in the additive model, and scaled by the season.

    Attributes
    ----------
    models_ : dict of ndarray
        The parameters and the initial state, with a row for each column of each series.
    model_rows_ : ndarray of shape (series, channel)
        Each column's row in `models_`; -1 for a series that has no models.
    """

    n_jobs: int = param(-1, "Threads that fit series; -1 uses all cores.")
    rescale_intervals: bool = param(
        True, "Fit the intervals' width to the series' recent errors, where the model's is off."
    )

    capabilities: ClassVar[frozenset[str]] = frozenset(
        {"local", "probabilistic", "stateful", "missing_values", "components"}
    )
    length_params = ("season_length",)
    #: The numbers in a state before its season.
    n_leading: ClassVar[int]

    season_length = cast(Any, None)
    models_ = cast(Models, {})

    @property
    def given_seasons(self) -> list[int]:
        """The lengths in `season_length`, shortest first."""
        return sorted(set(np.ravel(self.season_length or []).tolist()))

    @property
    def context_length(self) -> int:
        fitted = self.models_["period"].max() if self.models_ else 1
        return int(max([fitted, *self.given_seasons[:1]]))

    @property
    def min_train_length(self) -> int:
        return max(2 * min(self.given_seasons, default=1), 4)

    @property
    def lookback(self) -> Lookback:
        return Lookback(self.context_length)

    @property
    def is_normal(self) -> bool:
        return True

    @property
    def _is_rescaled(self) -> bool:
        # An upgraded model has none, and keeps its intervals.
        return self.rescale_intervals and "widening" in self.models_

    @property
    def component_names(self) -> tuple[str, ...]:
        return ("level", "trend", "season")

    def min_history(self, record: Record) -> int:
        columns = Columns.of([record])
        models = self._models_of(columns)
        is_known = _is_training_series(columns, models) | (models["deviation"] == 0)
        return int(np.where(is_known, 0, models["period"]).max())

    def state_at(self, record: Record, row: int) -> FloatArray | None:
        return self._checkpoint_states(Panel.of([record]), np.array([row]))[0]

    def states_at(self, records: Sequence[Record], rows: IntArray) -> Sequence[Any]:
        panel = Panel.of(records)
        try:
            self.check_values(Record(panel.values))
            return self._checkpoint_states(panel, rows)
        except ValueError:
            return super().states_at(panel, rows)

    def _checkpoint_states(self, panel: Panel, rows: IntArray) -> list[FloatArray | None]:
        """Each series' (column, state) state; None if it has no model, or a column no value yet."""
        found: list[FloatArray | None] = [None] * len(panel)
        is_observed = panel.first_observed.max(axis=1) < rows
        if len(served := np.flatnonzero(self.has_model(panel) & is_observed)):
            origins = Origins(rows[served], np.arange(len(served) + 1))
            states = self._states(panel.take(served), origins, self.context_length)[-1]
            states = states.reshape(-1, len(served), states.shape[1]).swapaxes(0, 1)
            for number, state in zip(served.tolist(), states, strict=True):
                found[number] = state.copy()
        return found

    def _estimate(self, columns: Columns, periods: IntArray, chosen: IntArray) -> Models:
        """Fit the `chosen` columns, given each one's season; the others repeat their last value.

        The result has a row for every column, in "alpha", "beta", "gamma", "phi", "period",
        "is_multiplicative" (the season), "is_relative" (the errors), "has_trend", "variance"
        (the mean squared error), "n_parameters" and "initial" (the state).
        """
        raise NotImplementedError

    def _filter(
        self, columns: Columns, models: Models, initial: FloatArray, ends: Origins, width: int
    ) -> FloatArray:
        """The states at the places `ends`, with `width` phases, from those at the starts."""
        raise NotImplementedError

    def _restart(self, models: Models, nearest: FloatArray, adjusted: FloatArray) -> FloatArray:
        """The leading numbers of the initial state of a series that was not fitted.

        `nearest` is the fitted state nearest in time. `adjusted` holds the series' first values,
        without their season and padded with NaN.
        """
        raise NotImplementedError

    def _extrapolate(
        self, models: Models, states: FloatArray, horizon: int
    ) -> tuple[FloatArray, FloatArray]:
        """The (state, 1) level, and what the trend adds to it at each step."""
        raise NotImplementedError

    @property
    def _takes_ratios(self) -> bool:
        """Whether the long seasons of a positive column are multiplicative."""
        return True

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        panel, columns = Panel.of(records), Columns.of(records)
        is_observed = ~np.isnan(columns.values)
        counts = np.add.reduceat(is_observed, columns.bounds[:-1], dtype=int)
        varies = columns.reduce(np.fmax) > columns.reduce(np.fmin)
        is_new = (~varies & (counts < _FEWEST_CONSTANT)).reshape(-1, len(panel)).all(axis=0)
        is_served = np.tile(~is_new | (self.n_series_ == 1), panel.values.shape[1])
        seasons = [own for own in self._find_seasons(panel) for _ in range(len(panel))]
        chosen, periods = np.flatnonzero(varies), np.array([min(own) for own in seasons])
        with np.errstate(all="ignore"):
            patterns = fit_patterns(columns, seasons, chosen, self._takes_ratios)
            adjusted = without_patterns(columns, patterns)
            models = patterns | self._estimate(adjusted, periods, chosen)
        first = columns.values[columns.starts]
        changes = np.nan_to_num(columns.values - columns.repeat(first))
        mean, square = (columns.reduce(np.add, changes**power) / counts for power in (1, 2))
        widening = estimation_widening(counts, models.pop("n_parameters"))
        # The variance of a drift that was estimated beside a level with this alpha.
        drift = (models["alpha"] ** 2 + 12 * (1 - models["alpha"]) / counts**2) / counts
        models |= {
            "variance": models["variance"] * widening,
            "widening": widening,
            "trend_variance": drift * models["has_trend"],
            "first_value": first,
            "deviation": np.sqrt((square - mean**2).clip(0)),
            "span": np.column_stack([columns.starts, columns.bounds[1:]]) + columns.shifts[:, None],
        }
        ends = Origins(columns.bounds[1:], np.arange(len(columns.bounds)))
        width = models["initial"].shape[1] - self.n_leading
        models["final"] = self._filter(adjusted, models, models["initial"], ends, width)
        self.models_, n_series = models, max(self.n_series_, columns.series.max() + 1)
        self.model_rows_ = np.full((n_series, panel.values.shape[1]), -1)
        self.model_rows_[columns.series, columns.channels] = np.where(
            is_served, np.arange(len(counts)), -1
        )
        self._describe()

    def _describe(self) -> None:
        """Set the attributes that describe `models_` to the user."""
        rates = [self.models_[name].tolist() for name in ("alpha", "beta", "gamma", "phi")]
        self.params_ = self._listed(
            [
                {"alpha": a, "beta": b, "gamma": g, "phi": p}
                for a, b, g, p in zip(*rates, strict=True)
            ]
        )
        self.season_length_ = self._listed(self.models_["period"].tolist())

    def _listed(self, entries: Sequence[Any]) -> Any:
        """An entry for each fitted column: bare if there is one, else by series and then column."""
        varies = [*(self.models_["deviation"] > 0).tolist(), False]
        table = [[entries[row] for row in own if varies[row]] for own in self.model_rows_.tolist()]
        by_series = [row[0] if len(row) == 1 else row for row in table]
        return by_series[0] if len(table) == 1 else by_series

    def _find_seasons(self, panel: Panel) -> list[list[int]]:
        """The seasons of each channel."""
        width = panel.values.shape[1]
        if self.given_seasons or not 1 < width <= _MOST_SEARCHES:
            return [self.given_seasons or find_seasons(panel) or [1]] * width
        channels = (dataclasses.replace(panel, values=panel.values[:, [c]]) for c in range(width))
        return [find_seasons(channel) or [1] for channel in channels]

    def _failed_series(self) -> Sequence[int]:
        return list(np.flatnonzero(self.model_rows_[:, 0] < 0))

    def _was_constant(self, records: Sequence[Record]) -> NDArray[np.bool_]:
        deviations = self.models_["deviation"][self._rows_of(Columns.of(records))]
        return np.asarray(deviations.reshape(-1, len(records)).T == 0)

    def _rows_of(self, columns: Columns) -> IntArray:
        n_series, width = self.model_rows_.shape
        if columns.series.max() >= n_series:
            raise ValueError(
                f"{self.name()} has a model for each training series, and none for a new one. "
                "Call update with update_params=True, or fit again."
            )
        # An upgraded table ends in one entry for all further, constant columns.
        return np.asarray(self.model_rows_[columns.series, np.minimum(columns.channels, width - 1)])

    def _models_of(self, columns: Columns) -> Models:
        rows = self._rows_of(columns)
        return {name: array[rows] for name, array in self.models_.items()}

    def _initial_states(self, columns: Columns, models: Models, others: IntArray) -> FloatArray:
        """For columns that were not fitted: the fitted season in phase around their own level."""
        models = {name: array[others] for name, array in models.items()}
        starts, span, period = columns.starts[others], models["span"], models["period"][:, None]
        steps = starts + columns.shifts[others]
        is_late = steps > span.mean(axis=1)
        nearest = np.where(is_late[:, None], models["final"], models["initial"])
        phases = np.arange(nearest.shape[1] - self.n_leading)
        elapsed = (steps - np.where(is_late, span[:, 1], span[:, 0]))[:, None]
        season = np.take_along_axis(nearest[:, self.n_leading :], (elapsed + phases) % period, 1)
        places = starts[:, None] + phases
        first = columns.values.take(places, mode="clip")
        # `min_history` keeps these values before any origin.
        first[(phases > 0) & (places >= columns.bounds[others, None] + period)] = np.nan
        adjusted = first - season
        np.divide(first, season, out=adjusted, where=models["is_multiplicative"][:, None])
        return np.hstack([self._restart(models, nearest, adjusted), season])

    def _states(
        self, panel: Panel, origins: Origins, width: int
    ) -> tuple[Columns, Models, Origins, FloatArray]:
        """The columns, their models, the origins' places, and the states there."""
        columns = Columns.of(panel)
        models, ends = self._models_of(columns), columns.places(origins)
        initial, is_other = models["initial"], ~_is_training_series(columns, models)
        columns = without_patterns(columns, models)
        checkpoints = panel.checkpoints or ()
        if resumed := [number for number, one in enumerate(checkpoints) if one]:
            own = np.array(resumed)[:, None] + len(panel) * np.arange(panel.values.shape[1])
            rows, states = zip(*filter(None, checkpoints), strict=True)
            columns.starts[own] = columns.bounds[own] + np.array(rows)[:, None]
            initial[own], is_other[own] = np.array(states)[..., : initial.shape[1]], False
        if len(others := np.flatnonzero(is_other)):
            initial[others] = self._initial_states(columns, models, others)
        return columns, models, ends, self._filter(columns, models, initial, ends, width)

    def _outlook(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> Outlook:
        columns, models, ends, states = self._states(
            Panel.of(records), Origins.of(origins), horizon
        )
        models = {name: one[ends.series, None] for name, one in models.items() if one.ndim == 1}
        level, trend = self._extrapolate(models, states, horizon)
        indices, is_ratio = states[:, self.n_leading :], models["is_multiplicative"]
        season = np.where(is_ratio, (level + trend) * (indices - 1), indices)
        factor, rows = np.where(is_ratio, indices, 1.0), self._rows_of(columns)[ends.series]
        steps = (ends.rows + columns.shifts[ends.series])[:, None] + np.arange(horizon)
        is_fitted = steps < self.models_["span"][rows, 1:]
        outlook = Outlook(models, level, trend, season, factor, columns.gaps(ends), is_fitted)
        return with_patterns(outlook, self.models_, rows, steps)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return _by_origin(records, self._outlook(records, origins, horizon).means)

    def _components(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        outlook = self._outlook(records, origins, horizon)
        parts = np.broadcast_arrays(outlook.level, outlook.trend, outlook.season)
        return _by_origin(records, np.stack(parts, axis=-1))

    def _variance(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return _by_origin(records, self._outlook(records, origins, horizon).variance())

    def _expected_squares(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        outlook = self._outlook(records, origins, horizon)
        widening = np.where(outlook.is_fitted, outlook.models["widening"], 1)
        return _by_origin(records, outlook.variance() / widening)

    def _quantiles(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        levels: FloatArray,
    ) -> FloatArray:
        from scipy.special import ndtri

        outlook = self._outlook(records, origins, horizon)
        deviations = np.sqrt(outlook.variance())
        return _by_origin(records, outlook.means[..., None] + deviations[..., None] * ndtri(levels))

    def _sample(
        self,
        records: Sequence[Record],
        origins: Sequence[IntArray],
        horizon: int,
        n_samples: int,
        rngs: Generators,
    ) -> FloatArray:
        outlook = self._outlook(records, origins, horizon)
        width = Panel.of(records).values.shape[1]
        draws = np.stack([rng.normal(size=(1 + horizon, width, n_samples)) for rng in rngs])
        draws = np.moveaxis(draws, 2, 0).reshape(-1, 1 + horizon, n_samples)
        return _by_origin(records, outlook.paths(draws))


def _by_origin(records: Sequence[Record], array: FloatArray) -> FloatArray:
    """Turn (column and origin, step, ...) into (origin, step, column, ...)."""
    width = Panel.of(records).values.shape[1]
    return np.moveaxis(array.reshape(width, -1, *array.shape[1:]), 0, 2)


def _is_training_series(columns: Columns, models: Mapping[str, Any]) -> NDArray[np.bool_]:
    change = np.abs(columns.values.take(columns.starts, mode="clip") - models["first_value"])
    is_aligned = columns.starts + columns.shifts == models["span"][:, 0]
    return np.asarray(is_aligned & (change <= _REVISION * models["deviation"]))
