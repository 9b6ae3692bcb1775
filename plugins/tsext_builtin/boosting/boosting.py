"""One LightGBM model for all series and all steps ahead."""

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from tsext.core import (
    CovariateWindowForecaster,
    FloatArray,
    IntArray,
    Normalized,
    Panel,
    RandomState,
    Record,
    TrainingWindows,
    WindowInputs,
    check_memory,
    divide,
    draw_seed,
    encode_static,
    observable_cycles,
    param,
    worker_count,
)
from tsext_builtin.boosting.demand import least_scales, scale_demand
from tsext_builtin.boosting.features import Layout, Table, make_table
from tsext_builtin.boosting.linear_start import fit_linear_start, linear_start

_OBJECTIVES = {"huber": "huber", "mae": "l1", "mse": "l2", "tweedie": "tweedie"}
_TWEEDIE_POWER = 1.2
# In a window's scale, the error at which Huber's loss turns from squared to absolute.
_HUBER_THRESHOLD = 0.3
# Where the rows must be sampled, a window gives at least this many.
_FEWEST_STEPS = 4
# A leaf holds at least this many distinct targets, each of which is in a row for several steps.
_TARGETS_PER_LEAF = 10
_MOST_HISTOGRAM_MEGABYTES = 128
_RESOLUTION = 1024
# The window holds this many cycles of each season, up to a length.
_N_CYCLES, _LONGEST_WINDOW = 4, 800


class Examples(NamedTuple):
    """The training rows, with targets in the scale of their windows."""

    table: Table
    steps: IntArray
    targets: FloatArray
    weights: FloatArray
    #: How far along its series each row's window is, from 0 to 1.
    progress: FloatArray


class Boosting(CovariateWindowForecaster):
    """Gradient-boosted trees on lags, rolling statistics, the calendar and covariates.

    One model forecasts every step of a chunk directly, with the step as a feature.

    Attributes
    ----------
    loss_ : str
        The loss that was used.
    n_estimators_ : int
        The trees that were grown.
    trees_ : str
        The model, in LightGBM's text format.
    coefficients_ : ndarray or None
        The linear model that the trees correct.
    least_scales_ : ndarray
        The least scale of each series, with the Tweedie loss.

    References
    ----------
    Ke and others, "LightGBM: A Highly Efficient Gradient Boosting Decision Tree", NeurIPS 2017.
    """

    season_length: int | Sequence[int] | None = param(
        None, "Steps in a season, or in each of several; 1 is none. None finds them.", at_least=1
    )
    loss: Literal["auto", "huber", "mae", "mse", "tweedie"] = param(
        "auto",
        "'mse' and 'tweedie' forecast the mean, 'mae' the median, and 'huber' nearly so. 'auto' "
        "is 'tweedie' for intermittent demand, and otherwise 'huber'.",
    )
    n_estimators: int = param(100, "The most trees.", at_least=1, at_most=100_000, search=(30, 400))
    learning_rate: float = param(0.15, "The weight of each tree.", above=0, at_most=1)
    num_leaves: int = param(
        31, "The most leaves in a tree.", at_least=2, at_most=2**17, search=(15, 127)
    )
    max_samples: int = param(
        100_000, "The most training rows; each is one step of one window.", at_least=1
    )
    validation_size: float = param(
        0.2,
        "The last share of each series' windows, on which a trial chooses the number of trees; "
        "0 grows them all. The final trees learn from every window.",
        at_least=0,
        below=1,
    )
    calendar: bool = param(
        True, "With a datetime index, read the phase in the hour, day, week and year."
    )
    time_budget: float | None = param(
        None, "The seconds after which no further tree is grown.", above=0
    )
    n_jobs: int = param(-1, "Threads; -1 uses all cores.")
    random_state: RandomState = param(None, "Seed of all random draws.", at_least=0)

    capabilities = CovariateWindowForecaster.capabilities - {"pretrain"} | {"sample_weight"}
    requires = {"lightgbm": "lightgbm"}  # noqa: RUF012
    test_params = (
        {"n_estimators": 2, "max_samples": 500, "season_length": 1, "n_jobs": 1},
        {"n_estimators": 3, "max_samples": 500, "season_length": 2, "loss": "mse", "n_jobs": 1},
    )

    @property
    def n_static(self) -> int:
        return len(self.static_)

    @property
    def _n_categorical(self) -> int:
        """The last columns of a row, which hold the codes of static categories."""
        return sum(isinstance(feature, dict) for feature in self.static_.values())

    def check_values(self, record: Record) -> None:
        super().check_values(record)
        if self.loss == "tweedie" and (is_negative := record.values < 0).any():
            row, channel = np.argwhere(is_negative)[0]
            raise ValueError(
                f"Boosting's Tweedie loss takes no negative values, but {record.locate(channel)} "
                f"has {record.values[row, channel]:g} at {record.moment(row)}. Use loss='mse'."
            )

    def _static_inputs(self, records: Sequence[Record]) -> FloatArray:
        return encode_static(Panel.of(records), self.static_, one_hot=False)

    def _find_seasons(self, records: Sequence[Record]) -> list[int]:
        if self.season_length is None:
            return super()._find_seasons(records)
        return [season for season in np.ravel(self.season_length).tolist() if season > 1]

    def _seasonal_length(self, most: int) -> int:
        cycles = _N_CYCLES * max(self.seasons_, default=0)
        return max(super()._seasonal_length(most), min(cycles, most, _LONGEST_WINDOW))

    def _calendar_cycles(self, records: Sequence[Record]) -> list[str]:
        return observable_cycles(records) if self.calendar else []

    def _find_traits(self, panel: Panel) -> None:
        super()._find_traits(panel)
        self.loss_: str = self.loss
        if self.loss == "auto":
            for_mean = "mse" if (panel.values < 0).any() else "tweedie"
            self.loss_ = for_mean if self.is_intermittent_ else "huber"
        self.least_scales_ = least_scales(panel) if self.loss_ == "tweedie" else np.empty(0)

    def _table(self, inputs: WindowInputs, steps: IntArray) -> tuple[Table, Normalized]:
        """The rows for (window, step) steps ahead, and the windows' scaling."""
        raw = inputs.values
        if self.loss_ == "tweedie":
            scaled, facts = scale_demand(raw, self.context_length, self.least_scales_)
        else:
            scaled, facts = self.normalized(raw), np.empty((len(raw), raw.shape[2], 0))
        layout = Layout(
            [season for season in self.seasons_[:3] if season <= self.context_length],
            self.future_moments_.shape[1],
            len(self.cycles_),
            len(self.holidays_),
        )
        return make_table(layout, scaled.values, facts, inputs.past, inputs.future, steps), scaled

    def _examples(self, train: TrainingWindows, windows: IntArray, steps: IntArray) -> Examples:
        """The rows for some steps of some windows, without those that can teach nothing."""
        batch, (table, scaled) = train[windows], self._table(train.inputs(windows), steps)
        raw = batch["target"] * batch["unit"] + batch["level"]
        targets = divide(raw - scaled.level, scaled.scale)
        # These weights undo the scaling, so that errors count in each series' own unit.
        weights = divide(scaled.scale, batch["unit"]) ** (2 if self.loss_ == "mse" else 1)
        if self.loss_ == "tweedie":
            targets = targets.clip(0)
            weights = divide(scaled.scale, self.least_scales_) ** (2 - _TWEEDIE_POWER)
        weights = np.where(np.isnan(targets), 0, weights * batch.get("weight", 1))
        targets, weights = (
            np.take_along_axis(one, steps[..., None], 1).swapaxes(1, 2).ravel()
            for one in (targets, weights)
        )
        kept, steps = weights > 0, steps.repeat(raw.shape[2], axis=0).ravel()
        table = table._replace(rows=table.rows[kept])
        progress = train.progress(windows).repeat(len(kept) // len(windows))
        return Examples(table, steps[kept], targets[kept], weights[kept], progress[kept])

    def _sample_examples(self, train: TrainingWindows, rng: np.random.Generator) -> Examples:
        """Up to `max_samples` rows, spread over as many windows as pays."""
        horizon, n_channels = self.chunk_length, self.shape.n_channels
        budget = max(self.max_samples // n_channels, 1)
        n_steps = min(max(budget // len(train), _FEWEST_STEPS), horizon, budget)
        chosen = np.sort(rng.choice(len(train), min(budget // n_steps, len(train)), replace=False))
        parts = []
        for windows in train.batches(rows=chosen):
            # Evenly spaced steps, from a random one on.
            firsts = rng.integers(horizon, size=(len(windows), 1))
            steps = (firsts + np.arange(n_steps) * horizon // n_steps) % horizon
            parts.append(self._examples(train, windows, steps))
            if len(parts) == 1:
                n_rows = len(chosen) * n_steps * n_channels
                size = 3 * 4 * n_rows * parts[0].table.rows.shape[1]
                check_memory(self.name(), size, f"for {n_rows:,} rows", "Lower max_samples.")
        tables, *arrays = zip(*parts, strict=True)
        table = tables[0]._replace(rows=np.concatenate([one.rows for one in tables]))
        return Examples(table, *map(np.concatenate, arrays))

    def _fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None) -> None:
        from tsext_builtin.boosting.trees import grow

        deadline = time.perf_counter() + (self.time_budget or np.inf)
        seed = draw_seed(self.random_state)
        table, steps, targets, weights, progress = self._sample_examples(
            train, np.random.default_rng(seed)
        )
        self.coefficients_: FloatArray | None = None
        self.trees_, self.n_estimators_ = "", 0
        if not targets.any():
            return
        if self.loss_ != "tweedie":
            linear = table.rows[:, : table.n_linear]
            self.coefficients_ = fit_linear_start(
                linear, steps, targets, weights, self.chunk_length
            )
        rows, start = self._with_start(table, steps)
        repeats = max(len(rows) / (len(train) * self.shape.n_channels), 1)
        settings = {
            "objective": _OBJECTIVES[self.loss_],
            "tweedie_variance_power": _TWEEDIE_POWER,
            "alpha": _HUBER_THRESHOLD,
            "learning_rate": self.learning_rate,
            # LightGBM sets memory aside for every leaf that it is allowed, whatever the data.
            "num_leaves": min(self.num_leaves, max(len(rows) // 10, 2)),
            "histogram_pool_size": _MOST_HISTOGRAM_MEGABYTES,
            "min_data_in_leaf": max(20, int(_TARGETS_PER_LEAF * repeats)),
            "feature_fraction": 0.5,
            "categorical_column": list(range(rows.shape[1] - self._n_categorical, rows.shape[1])),
            "max_bin": 63,
            "num_threads": worker_count(self.n_jobs),
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        is_held_out = progress >= 1 - self.validation_size
        booster = grow(
            rows, targets - start, weights, is_held_out, settings, self.n_estimators, deadline
        )
        self.trees_, self.n_estimators_ = booster.model_to_string(), booster.num_trees()

    def _with_start(self, table: Table, steps: IntArray) -> tuple[FloatArray, FloatArray]:
        """The rows as the trees read them, and the linear forecast that they correct."""
        rows = table.rows
        start: FloatArray = np.zeros(len(steps))
        if self.coefficients_ is not None:
            start = linear_start(self.coefficients_, rows[:, : table.n_linear], steps)
            rows = np.column_stack([start.astype(np.float32), rows])
        # Values that differ by rounding alone must tie, or the data's units would move the splits.
        resolutions = np.full(rows.shape[1], _RESOLUTION, dtype=np.float32)
        resolutions[len(resolutions) - self._n_categorical :] = 1
        return np.rint(rows * resolutions), start

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        return self.roll_out(records, origins, horizon, self._next_chunk)[..., 0]

    def _next_chunk(self, windows: IntArray, inputs: WindowInputs) -> FloatArray:
        from tsext_builtin.boosting.trees import parse

        steps = np.tile(np.arange(self.chunk_length), (len(windows), 1))
        table, scaled = self._table(inputs, steps)
        rows, forecasts = self._with_start(table, np.resize(steps, len(table.rows)))
        if self.trees_:
            forecasts += parse(self.trees_).predict(rows, num_threads=worker_count(self.n_jobs))
        by_step = forecasts.reshape(len(windows), -1, self.chunk_length).swapaxes(1, 2)
        return by_step * scaled.scale + scaled.level
