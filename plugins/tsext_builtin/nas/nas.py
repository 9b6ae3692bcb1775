"""NAS: a network whose cells are found by a search, in a space that widens HyperTS's."""

import dataclasses
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, Classifier, Record, Regressor, Settings, draw_seed, param
from tsext.nn import NeuralCore, NeuralForecaster, NeuralSupervised, linear_start_param
from tsext_builtin.nas.architecture import parse, sample

if TYPE_CHECKING:
    from torch import nn


_SMALL = "block\nx1 = separable(x0, 4, 3) + identity(x0)"
_TINY = {"max_steps": 1, "search_steps": 1}
# The share of a time budget that is spent on the search.
_SEARCH_SHARE = 0.7
_N_ROUNDS, _HALVING_RATE = 3, 3


class NASCore(NeuralCore):
    """The search, which every task shares.

    Attributes
    ----------
    architecture_ : str
        The network that was trained. Print it, or pass it as `architecture`.
    leaderboard_ : list of dict
        Each trial's number, architecture and state, and the loss and steps of its last round;
        best first.

    References
    ----------
    The cell space of HyperTS (DataCanvasIO/HyperTS).
    """

    architecture: str | None = param(None, "An earlier `architecture_`, which skips the search.")
    n_trials: int = param(20, "The most architectures to try.", at_least=1)
    search_steps: int = param(
        60, "Optimiser steps in the first round. Each of two more triples them.", at_least=1
    )
    time_budget: float | None = param(
        None, "Seconds for the search and the final training together.", above=0
    )
    learning_rate: float = 3e-3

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
        """Successive halving: the best third of each round train anew for three times as long."""
        seed = draw_seed(self.random_state)
        rng, steps = np.random.default_rng(seed), self.search_steps
        seconds = self.time_budget and _SEARCH_SHARE * self.time_budget / _N_ROUNDS
        shared: dict[str, Any] = {"random_state": seed, "distributed": False, "callbacks": ()}
        shared |= {"time_budget": seconds and seconds / 2, **settings}
        board: list[dict[str, Any]] = []
        entrants: Iterable[dict[str, Any]] = (
            {"trial": trial, "architecture": str(sample(rng))} for trial in range(self.n_trials)
        )
        for _ in range(_N_ROUNDS):
            deadline, results = time.perf_counter() + (seconds or math.inf), []
            for row in entrants:
                loss = self._trial_loss(row["architecture"], steps, data, shared)
                state = "fail" if math.isnan(loss) else "complete"
                results.append(row | {"loss": loss, "steps": steps, "state": state})
                if time.perf_counter() > deadline:
                    break
            results.sort(key=lambda row: (row["state"] == "fail", row["loss"]))
            board = results + [
                row if row["state"] == "fail" else row | {"state": "pruned"}
                for row in board[len(results) :]
            ]
            entrants = results[: math.ceil(len(results) / _HALVING_RATE)]
            longer = min(_HALVING_RATE * steps, self.max_steps or _HALVING_RATE * steps)
            if len(entrants) == 1 or longer <= steps:
                break
            steps = longer
        return sorted(board, key=lambda row: row["state"] == "fail")

    def _trial_loss(
        self, architecture: str, steps: int, data: Sequence[Any], settings: Mapping[str, Any]
    ) -> float:
        """An architecture's best validation loss in a schedule of `steps`; NaN if it diverges."""
        # With a limit of epochs, validation comes once in each, which costs a short run less.
        limits = dict.fromkeys(("max_steps", "n_epochs", "patience"), steps)
        try:
            history = (
                self._twin(architecture=architecture, **limits, **settings).fit(*data).history_
            )
        except FloatingPointError:
            return math.nan
        return float(min(row.get("validation_loss", row["train_loss"]) for row in history))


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
