"""The automatic forecaster."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

import tsext
from tsext.core import (
    Checkpoint,
    ChunkForecaster,
    FloatArray,
    IntArray,
    Lookback,
    Record,
    common_period,
    param,
)
from tsext_builtin.auto.backtest import ForecastProblem, forecast, prepared
from tsext_builtin.auto.base import AutoCore


class AutoForecaster(ChunkForecaster, AutoCore):
    """Search the installed forecasters, their parameters, the window and a log; blend the best.

    Each candidate is trained on the start of every series, and forecasts from many origins in
    the rest. Models that are fitted to each series take part only if there is one series.

    Attributes
    ----------
    leaderboard_ : list of dict
        Each trial's model, loss, weight in the ensemble, seconds, choices and failure; best first.
    """

    input_chunk_length: int | None = param(
        None,
        "Steps of history in a window. None tries 2, 4 and 7 times the horizon or the season.",
        at_least=1,
    )
    output_chunk_length: int | None = param(
        None,
        "The horizon to validate on, and to forecast at once. None takes the `fh` given to `fit` "
        "in sktime, and otherwise an eighth of the usual series length, at most 24.",
        at_least=1,
    )
    season_length: int | None = param(None, "Steps in a season. None finds it.", at_least=1)
    loss: Literal["mae", "mse"] = param(
        "mae", "What candidates are compared by, in each series' own deviation."
    )
    validation_size: float = param(
        0.2, "The share of each series that the folds validate on together.", above=0, below=1
    )
    n_splits: int = param(1, "Folds, each trained on all that comes before it.", at_least=1)

    capabilities = frozenset(
        {
            "missing_values",
            "past_covariates",
            "future_covariates",
            "search",
            "stateful",
            "short_series",
            "multiplicative",
            "reads_dates",
        }
    )
    test_params = (
        {"models": ("Linear", "SeasonalNaive"), "n_trials": 3},
        {
            "models": ("HybridRNN",),
            "model_params": {"d_model": 4, "max_steps": 1},
            "input_chunk_length": 4,
            "n_trials": 2,
        },
    )

    @property
    def min_train_length(self) -> int:
        return (self.input_chunk_length or 1) + (self.output_chunk_length or 1) + self.n_splits

    @property
    def lookback(self) -> Lookback | None:
        lookbacks = [core.lookback for core in self._fitted]
        if None in lookbacks:
            return None
        steps, periods = zip(*lookbacks, strict=True)
        return Lookback(max(steps), math.lcm(*periods))

    def state_at(self, record: Record, row: int) -> list[Any]:
        states = []
        for core, (own,), unit in self._members_with([record]):
            is_stateful = "stateful" in core.capabilities
            states.append(core.state_at(*prepared(core, [own], unit), row) if is_stateful else None)
        return states

    def min_history(self, record: Record) -> int:
        return max(int(core.min_history(record)) for core in self._fitted)

    def _suits(self, estimator: tsext.Estimator) -> bool:
        # A curve reads no new values, so an ensemble with one could continue no other series.
        unsuited = {"curve", "local"} if self.n_series_ > 1 else {"curve"}
        return super()._suits(estimator) and not unsuited & {*estimator.capabilities}

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        self.n_series_, usual = len(records), int(np.median([*map(len, records)]))
        for name, model in self._models().items():
            if "local" in model.capabilities and len(records) > 1:
                raise ValueError(
                    f"{self.name()} can use {name} on one series, but got {len(records)}. Take it "
                    "out of models."
                )
        room = max(map(len, records)) - (self.input_chunk_length or 1) - self.n_splits
        self.output_length_ = self.output_chunk_length or max(1, min(24, usual // 8, room))
        self.season_length_ = self.season_length or common_period([r.values for r in records])
        problem = ForecastProblem(
            records,
            self.input_chunk_length,
            self.output_length_,
            self.season_length_,
            self.validation_size,
            self.n_splits,
        )
        data = [(r.values, r.times, r.past, r.future) for r in records]
        self._search(data, lambda seed: problem, power=1 if self.loss == "mae" else 2)
        self.log_unit_ = problem.log_unit
        self.input_length_ = max(core.context_length for core in self._fitted)

    def _predict(
        self, records: Sequence[Record], origins: Sequence[IntArray], horizon: int
    ) -> FloatArray:
        total = np.zeros(1)
        for member, (core, own, unit) in zip(
            self.members_, self._members_with(records), strict=True
        ):
            total = total + member["weight"] * forecast(core, own, origins, horizon, unit)
        return total

    def _members_with(self, records: Sequence[Record]) -> Iterator[tuple[Any, list[Record], Any]]:
        """Each member's core, the records with its own checkpoints, and its logarithm's unit."""
        for number, (member, core) in enumerate(zip(self.members_, self._fitted, strict=True)):
            own = [
                dataclasses.replace(one, checkpoint=Checkpoint(point.row, point.state[number]))
                if (point := one.checkpoint)
                else one
                for one in records
            ]
            yield core, own, self.log_unit_ if member.get("log") else None
