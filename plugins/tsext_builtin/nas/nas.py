"""NAS: a network whose cells are found by a search, in the space of HyperTS."""

import dataclasses
import math
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from tsext.core import Cases, Classifier, Record, Regressor, Settings, draw_seed, param
from tsext.nn import NeuralCore, NeuralForecaster, NeuralSupervised, linear_start_param
from tsext.tuning import OptunaPruning, quiet_study
from tsext_builtin.nas.architecture import parse, sample

if TYPE_CHECKING:
    from torch import nn


_SMALL = "block\nx1 = separable(x0, 4, 3) + identity(x0)"
_TINY = {"max_steps": 1, "search_steps": 1}
# The share of a time budget that is spent on the search.
_SEARCH_SHARE = 0.7


class NASCore(NeuralCore):
    """The search, which every task shares.

    Attributes
    ----------
    architecture_ : str
        The network that was trained. Print it, or pass it as `architecture`.
    leaderboard_ : list of dict
        Each trial's number, architecture, loss and state; best first. Trials 0 to 5 are random.
    """

    architecture: str | None = param(None, "An earlier `architecture_`, which skips the search.")
    n_trials: int = param(20, "The most architectures to try.", at_least=1)
    search_steps: int = param(150, "Optimiser steps for each trial that is not pruned.", at_least=1)
    time_budget: float | None = param(
        None, "Seconds for the search and the final training together.", above=0
    )
    learning_rate: float = 3e-3

    requires: ClassVar[Mapping[str, str]] = {"torch": "torch", "optuna": "optuna"}

    def _fit_best(self, *data: Any, **trial_settings: Any) -> None:
        """Search, then take the state of a twin that is trained with the best architecture."""
        started = time.perf_counter()
        board = self._search(data, trial_settings)
        left = None
        if self.time_budget is not None:
            left = max(self.time_budget + started - time.perf_counter(), 0.1 * self.time_budget)
        board, left = self.first_rank_value((board, left))
        twin = self._twin(architecture=board[0]["architecture"], time_budget=left)
        vars(self).update(twin.fit(*data).fitted_attributes(), leaderboard_=board)

    def _twin(self, **changes: Any) -> Any:
        """An unfitted copy. The cases that it gets already carry their classes' weights."""
        cleared: dict[str, Any] = dict.fromkeys(self.parameter_names() & {"class_weight"})
        return dataclasses.replace(self, **cleared, **changes)

    def _search(self, data: Sequence[Any], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
        import optuna
        from optuna.trial import TrialState

        seed = draw_seed(self.random_state)
        board: list[dict[str, Any]] = []
        seconds = self.time_budget and _SEARCH_SHARE * self.time_budget
        deadline = time.perf_counter() + (seconds or math.inf)
        study = quiet_study(
            sampler=optuna.samplers.TPESampler(n_startup_trials=6, seed=seed),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=4),
        )
        shared: dict[str, Any] = {"max_steps": self.search_steps, "n_epochs": None}
        shared |= {"random_state": seed, "distributed": False, **settings}
        while len(board) < self.n_trials and (not board or time.perf_counter() < deadline):
            trial = study.ask()
            architecture, loss, state = str(sample(trial)), math.nan, TrialState.COMPLETE
            candidate = self._twin(
                architecture=architecture,
                callbacks=(OptunaPruning(trial),),
                time_budget=seconds and seconds / 5,
                **shared,
            )
            try:
                history = candidate.fit(*data).history_
                loss = min(row.get("validation_loss", row["train_loss"]) for row in history)
            except optuna.TrialPruned:
                state = TrialState.PRUNED
            except FloatingPointError:
                state = TrialState.FAIL
            study.tell(trial, None if math.isnan(loss) else loss, state)
            outcome = {"loss": loss, "state": state.name.lower()}
            board.append({"trial": trial.number, "architecture": architecture, **outcome})
        return sorted(board, key=lambda row: (row["state"] != "complete", row["loss"]))


class NAS(NASCore, NeuralSupervised):
    """What the classifier and the regressor share."""

    capabilities: ClassVar[frozenset[str]] = frozenset({"search", "sample_weight"})
    test_params: ClassVar[Settings] = ({**_TINY, "n_trials": 1}, {**_TINY, "architecture": _SMALL})

    def build_network(self) -> "nn.Module":
        from tsext_builtin.nas.network import CellNetwork

        return CellNetwork(parse(self.architecture_), self.n_channels, self.n_outputs)

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        if self.architecture is None:
            held = self.validation_size or len(cases) // 4
            self._fit_best(cases, targets, validation_size=held, n_estimators=1)
        else:
            self.architecture_: str = str(parse(self.architecture))
            super()._fit(cases, targets)


class NASClassifier(NAS, Classifier):
    """Classify with convolutional and recurrent cells, whose wiring is searched."""


class NASRegressor(NAS, Regressor):
    """Regress with convolutional and recurrent cells, whose wiring is searched."""


class NASForecaster(NASCore, NeuralForecaster):
    """Forecast with convolutional and recurrent cells, whose wiring is searched."""

    linear_start: bool = linear_start_param()

    capabilities = NeuralForecaster.capabilities | {"search"}
    test_params = (
        {**_TINY, "input_chunk_length": 4, "n_trials": 1},
        {**_TINY, "input_chunk_length": 4, "output_chunk_length": 2, "architecture": _SMALL},
    )

    def build_network(self) -> "nn.Module":
        from tsext_builtin.nas.network import ForecastNetwork

        return ForecastNetwork(parse(self.architecture_), self.shape)

    def _fit(self, records: Sequence[Record], validation: Sequence[Record]) -> None:
        architecture = self.architecture
        if architecture is None and not self.is_pretrained:
            self._fit_best(records, validation)
        else:
            known = self.architecture_ if architecture is None else architecture
            self.architecture_: str = str(parse(known))
            super()._fit(records, validation)
