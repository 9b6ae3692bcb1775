"""Which classifier or regressor to try next, and how to blend those that were tried."""

import dataclasses
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tsext.core import FloatArray
from tsext_builtin.auto.case_blend import best_sharpness, blend_weights, sharpened
from tsext_builtin.auto.case_trials import Fitted, Folds, Pace
from tsext_builtin.auto.journal import Journal
from tsext_builtin.auto.problem import Choices, Outcome, is_timed, taken

# Even if imports have used up the budget, the first quick model gets its trial.
_LEAST_SECONDS = 0.5
# A model may use this share of the time that is left.
_SHARE = 0.75
# A fit on all the data takes about this many times as long as one on a fold.
_REFIT_COST = 1.4


class Trial(NamedTuple):
    """An outcome with what the blend needs of it."""

    outcome: Outcome
    #: The most training cases that there was time for.
    size: int
    sharpness: float | None = None
    #: (case, class) errors after calibration, times the root of each case's weight.
    errors: FloatArray = np.empty(0)


class CaseSearch:
    """Tries the models' defaults in order, then, if more trials are wanted, other choices."""

    def __init__(
        self,
        folds: Folds,
        models: Mapping[str, type[Any]],
        fixed: Mapping[str, Choices],
        journal: Journal,
        *,
        ensemble_size: int,
        deadline: float,
    ) -> None:
        self.folds, self.models, self.fixed, self.journal = folds, models, fixed, journal
        self.ensemble_size, self.deadline = ensemble_size, deadline
        self.spaces = {
            name: {
                one.name: one.candidates
                for one in model.parameters()
                if one.candidates and one.name not in fixed[name]
            }
            for name, model in models.items()
        }
        self.trials = [self._scored(one, len(folds.cases)) for one in journal.read(self.spaces)]

    def run(self, n_trials: int | None, n_jobs: int) -> None:
        """Add trials until there are `n_trials` or time is up; None tries only the defaults."""
        while len(self.trials) < (n_trials or math.inf):
            tried = [(trial.outcome.model, trial.outcome.choices) for trial in self.trials]
            untried = (one for one in self._proposals(bool(n_trials)) if one not in tried)
            if not (proposal := next(untried, None)) or (self._spare() <= 0 and self.weights()):
                return
            self.trials.append(trial := self._attempt(*proposal, n_jobs))
            if trial.size == len(self.folds.cases):
                self.journal.write(trial.outcome)

    def weights(self) -> dict[int, float]:
        """The ensemble, by the trials' numbers: each model's best, and a network if it helps."""
        best = self._best_of_each_model()
        chosen = [n for n in best if not is_timed(self.models[self.trials[n].outcome.model])]
        for number in best:
            if number not in chosen:
                options = filter(None, (chosen, [*chosen, number]))
                chosen = min(options, key=lambda numbers: self._loss(self._blend(numbers)))
        return self._blend(chosen) if chosen else {}

    def refit(self, number: int) -> Fitted:
        """Fit a trial's model without holding any case out."""
        outcome, size, *_ = self.trials[number]
        settings = self._settings(outcome.model, outcome.choices)
        return self.folds.fit(self.models[outcome.model], settings, size, np.arange(0))

    def rule_out(self, number: int, error: Exception) -> None:
        """Record that a trial's model failed after all."""
        trial = self.trials[number]
        self.trials[number] = Trial(trial.outcome.failed(error), trial.size)

    def _best_of_each_model(self) -> list[int]:
        """Numbers of trials, best first."""
        scored = [number for number, trial in enumerate(self.trials) if not trial.outcome.failure]
        best: dict[str, int] = {}
        for number in sorted(scored, key=lambda number: self.trials[number].outcome.loss):
            best.setdefault(self.trials[number].outcome.model, number)
        return list(best.values())

    def _blend(self, numbers: list[int]) -> dict[int, float]:
        errors = np.array([np.square(self.trials[number].errors).sum() for number in numbers])
        weights = blend_weights(errors, self.ensemble_size).tolist()
        return {number: weight for number, weight in zip(numbers, weights, strict=True) if weight}

    def _loss(self, weights: Mapping[int, float]) -> float:
        return float(np.mean(sum(self.trials[n].errors * weights[n] for n in weights) ** 2))

    def _spare(self) -> float:
        """The seconds that the final fits leave."""
        trials = sum(self.trials[number].outcome.seconds for number in self.weights())
        return self.deadline - time.perf_counter() - _REFIT_COST * trials / len(self.folds.held)

    def _proposals(self, with_changes: bool) -> Iterator[tuple[str, Choices]]:
        for name, space in self.spaces.items():
            yield name, {key: values[0] for key, values in space.items()}
        for number in self._best_of_each_model() if with_changes else ():
            parent = self.trials[number].outcome
            for key, values in self.spaces[parent.model].items():
                yield from ((parent.model, parent.choices | {key: value}) for value in values)

    def _settings(self, name: str, choices: Choices) -> Choices:
        # The blend is an ensemble already, so one network of a kind is enough.
        single = taken(
            self.models[name], {"n_estimators": 1} if is_timed(self.models[name]) else {}
        )
        return single | choices | self.fixed[name]

    def _attempt(self, name: str, choices: Choices, n_jobs: int) -> Trial:
        model, settings, size = (
            self.models[name],
            self._settings(name, choices),
            len(self.folds.cases),
        )
        started = time.perf_counter()
        try:
            if self.deadline < math.inf and is_timed(model):
                seconds = max(_SHARE * self._spare() / (len(self.folds.held) + _REFIT_COST), 1e-3)
                pace = Pace(seconds, settings.get("n_epochs"))
                # The budget only bounds the wait for the pace to show.
                settings["time_budget"] = 1.2 * seconds
                settings["callbacks"] = [*settings.get("callbacks", ()), pace]
            elif self.deadline < math.inf:
                seconds = max(_SHARE * self._spare(), _LEAST_SECONDS)
                size = self.folds.affordable_size(model, settings, seconds)
                started = time.perf_counter()
            errors = self.folds.errors(model, settings, size, n_jobs)
        except Exception as error:
            return Trial(Outcome(name, choices, time.perf_counter() - started).failed(error), size)
        return self._scored(Outcome(name, choices, time.perf_counter() - started, errors), size)

    def _scored(self, outcome: Outcome, size: int) -> Trial:
        if outcome.errors is None:
            return Trial(outcome, size)
        truth, weights = self.folds.truth, self.folds.weights
        predicted = truth + outcome.errors.reshape(truth.shape)
        sharpness = best_sharpness(predicted, truth, weights) if self.folds.n_classes else None
        errors = (sharpened(predicted, sharpness) - truth) * np.sqrt(weights)[:, None]
        scored = dataclasses.replace(outcome, loss=float(np.mean(errors**2)))
        return Trial(scored, size, sharpness, errors)
