"""Which candidate to try next, and when to stop."""

import dataclasses
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

import joblib
import numpy as np

from tsext_builtin.auto.ensemble import greedy_weights, mean_loss
from tsext_builtin.auto.journal import Journal
from tsext_builtin.auto.problem import Choices, Outcome, Problem, attempt, is_timed

# Only so many of the best trials may enter the ensemble.
_FINALISTS = 30
# Even if imports have used up the budget, a quick model gets its trial.
_LEAST_SECONDS = 0.5
# Each model gets this many times the effort of the next best.
_PREFERENCE = 3.0
# A fit on all the data takes about this many times as long as its trial.
_REFIT_COST = 1.25
# Once every model has been tried, a network is worth this many times its trial's seconds.
_FINAL_TRAINING = 3.0
# These choices matter most, so they are changed first.
_FIRST_CHANGES = ("input_chunk_length", "log")


class Search:
    """Tries each model's defaults, then changes one choice at a time, mostly in the best models."""

    def __init__(
        self,
        problem: Problem,
        models: Mapping[str, type[Any]],
        fixed: Mapping[str, Choices],
        journal: Journal,
        *,
        power: int,
        ensemble_size: int,
        deadline: float,
    ) -> None:
        self.problem, self.models, self.fixed, self.journal = problem, models, fixed, journal
        self.power, self.ensemble_size, self.deadline = power, ensemble_size, deadline
        self.spaces = {name: self._space(model) for name, model in models.items()}
        self.outcomes = list(map(self._scored, journal.read(self.spaces)))
        # The first round takes about half of the budget.
        share = 2.5 * sum(map(is_timed, models.values())) + 2
        allowance = max(self._remaining() / max(share, 4), _LEAST_SECONDS)
        self.allowance = allowance if deadline < math.inf else None

    def run(self, n_trials: float, n_workers: int) -> None:
        """Add trials until there are `n_trials`, time is short, or all have been tried."""
        with joblib.Parallel(n_workers) as parallel:
            n_workers = joblib.effective_n_jobs(n_workers)
            while batch := self._batch(int(min(n_workers, n_trials - len(self.outcomes)))):
                for outcome in parallel(
                    joblib.delayed(attempt)(
                        self.problem, self.models[name], choices, self.fixed[name], self.allowance
                    )
                    for name, choices in batch
                ):
                    self.outcomes.append(self._scored(outcome))
                    self.journal.write(self.outcomes[-1])

    def weights(self) -> dict[int, float]:
        """The ensemble: a weight for some trials, by their numbers."""
        finalists = self._ranked()[:_FINALISTS]
        if not finalists:
            return {}
        errors = np.array([self.outcomes[number].errors for number in finalists], dtype=np.float32)
        weights = greedy_weights(errors, self.ensemble_size, self.power).tolist()
        return {number: weight for number, weight in zip(finalists, weights, strict=True) if weight}

    def _space(self, model: type[Any]) -> dict[str, tuple[Any, ...]]:
        declared = {p.name: p.candidates for p in model.parameters() if p.candidates}
        space = declared | self.problem.space(model)
        return {name: space[name] for name in space if name not in self.fixed[model.name()]}

    def _scored(self, outcome: Outcome) -> Outcome:
        if outcome.errors is None:
            return outcome
        return dataclasses.replace(outcome, loss=float(mean_loss(outcome.errors, self.power)))

    def _ranked(self) -> list[int]:
        scored = [number for number, outcome in enumerate(self.outcomes) if not outcome.failure]
        return sorted(scored, key=lambda number: self.outcomes[number].loss)

    def _remaining(self) -> float:
        return max(self.deadline - time.perf_counter(), 1e-3)

    def _batch(self, size: int) -> list[tuple[str, Choices]]:
        """Up to `size` untried candidates that leave time for the final fits."""
        batch: list[tuple[str, Choices]] = []
        first, later = self._spare_seconds()
        tried = [(outcome.model, outcome.choices) for outcome in self.outcomes]
        for name, choices, seconds in self._proposals():
            if len(batch) >= size:
                break
            # It may have to be fitted again too, though it may replace another member.
            spare = later if any(name == model for model, _ in tried) else first
            if 1.5 * seconds < spare and (name, choices) not in (*tried, *batch):
                batch.append((name, choices))
        return batch

    def _spare_seconds(self) -> tuple[float, float]:
        """The time that the final fits leave for a model's first trial, and for a later one."""
        members = [self.outcomes[number] for number in self.weights()] if self.allowance else []
        if not members:
            return math.inf, math.inf
        first = self._remaining() - _REFIT_COST * sum(member.seconds for member in members)
        training = sum(one.seconds for one in members if is_timed(self.models[one.model]))
        return first, first - (_FINAL_TRAINING - _REFIT_COST) * training

    def _proposals(self) -> Iterator[tuple[str, Choices, float]]:
        """Candidates in order of preference, each with the seconds that it may take."""
        for name, space in self.spaces.items():
            seconds = (self.allowance or 0.0) / (1 if is_timed(self.models[name]) else 4)
            yield name, {key: values[0] for key, values in space.items()}, seconds
        effort: dict[str, float] = dict.fromkeys(self.models, 0.0)
        for outcome in self.outcomes:
            effort[outcome.model] += outcome.seconds if self.allowance else 1
        ranked = [self.outcomes[number] for number in self._ranked()]
        order = list(dict.fromkeys(outcome.model for outcome in ranked))
        rng = np.random.default_rng([self.journal.seed, len(self.outcomes)])
        for name in sorted(order, key=lambda name: effort[name] * _PREFERENCE ** order.index(name)):
            changes = [(key, one) for key, values in self.spaces[name].items() for one in values]
            for parent in (outcome for outcome in ranked if outcome.model == name):
                rng.shuffle(changes)
                for key, value in sorted(changes, key=lambda one: one[0] not in _FIRST_CHANGES):
                    yield name, parent.choices | {key: value}, parent.seconds
