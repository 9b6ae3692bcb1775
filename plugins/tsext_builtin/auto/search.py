"""Which forecaster to try next, when to stop, and the final fits."""

import dataclasses
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import joblib
import numpy as np
from tqdm.auto import tqdm

from tsext.core import FloatArray, quietly, worker_count
from tsext_builtin.auto.backtest import Backtest
from tsext_builtin.auto.base import as_member
from tsext_builtin.auto.ensemble import bagged_weights
from tsext_builtin.auto.journal import Journal
from tsext_builtin.auto.portfolio import SCOUT, Portfolio
from tsext_builtin.auto.problem import Choices, Outcome
from tsext_builtin.auto.trials import (
    affordable_origins,
    attempt,
    is_zero_shot,
    time_limit,
    trains_by_the_clock,
)

# Only the best trials of the best models may enter the ensemble.
_FINALISTS, _FINALISTS_OF_A_MODEL = 14, 2
# Against the clock, a model is tuned until so many trials have not lowered its loss by this share.
_PATIENCE, _LEAST_GAIN = 10, 0.003
# A trial may take this share of the budget, or more if few models share it.
_TRIAL_SHARE, _LARGEST_SHARE = 1 / 8, 1 / 4
# The share of the budget for a pretrained model's forecasts.
_ZERO_SHOT_SHARE = 0.15
# Even if imports have used up the budget, a quick model gets its trial.
_LEAST_SECONDS = 0.5
# Each model gets this many times the effort of the next best.
_PREFERENCE = 3.0
# A network outside the portfolio waits as if it were in this place.
_NEWCOMERS_PLACE = 3
# A fit on all the data takes about this many times as long as its trial.
_REFIT_COST = 1.25
# A shorter budget, in seconds, does not repay starting worker processes.
_WORTH_WORKERS = 45
_WINDOW = "input_chunk_length"
# These choices matter most, so they are changed first.
_FIRST_CHANGES = (_WINDOW, "log", "season_length")


class Limits(NamedTuple):
    """What bounds a search; the deadline and the number of trials may be infinite."""

    deadline: float
    n_trials: float
    ensemble_size: int
    n_jobs: int | None


class _Candidate(NamedTuple):
    model: str
    choices: Choices
    #: The time that its trial is expected to take.
    seconds: float


class Search:
    """Tries a portfolio, then changes one choice at a time, mostly in the best models."""

    def __init__(
        self,
        portfolio: Portfolio,
        models: Mapping[str, type[Any]],
        fixed: Mapping[str, Choices],
        journal: Journal,
        limits: Limits,
        bar: "tqdm[Any]",
    ) -> None:
        self.backtest, self.models, self.fixed = portfolio.backtest, models, fixed
        self.journal, self.limits, self.bar = journal, limits, bar
        self.deadline, self.is_timed = limits.deadline, limits.deadline < math.inf
        self.spaces = {name: portfolio.space(model, fixed[name]) for name, model in models.items()}
        self.first_models = [name for name in portfolio.first_models() if name in models]
        others = [name for name in models if name not in self.first_models]
        self.newcomers = list(filter(self._has_clock, others))
        #: Outside the portfolio, these share the time of two trials.
        self.quick_others = [name for name in others if name not in self.newcomers]
        self.outcomes = list(map(self._scored, journal.read(self.spaces)))
        has_time_to_spawn = self.is_timed and self._remaining() > _WORTH_WORKERS
        self.n_workers = worker_count(limits.n_jobs or (-1 if has_time_to_spawn else 1))
        share = np.clip(1 / (2 * len(models)), _TRIAL_SHARE, _LARGEST_SHARE)
        self.allowance = max(float(share) * self._remaining(), _LEAST_SECONDS)

    def run(self) -> None:
        """Add trials until there are enough, time is short, or all have been tried."""
        self._size_backtest()
        while (left := self.limits.n_trials - len(self.outcomes)) > 0:
            batch, spare = self._batch(int(min(self.n_workers, left)))
            if not batch:
                return
            self._show(f"trying {', '.join(one.model for one in batch)}")
            for outcome in joblib.Parallel(len(batch))(
                joblib.delayed(attempt)(
                    self.backtest,
                    self.models[name],
                    choices,
                    self.fixed[name],
                    self._allowance_of(name, spare),
                )
                for name, choices, _ in batch
            ):
                self.outcomes.append(self._scored(outcome))
                self.journal.write(self.outcomes[-1])

    def fit_ensemble(self) -> tuple[dict[int, float], dict[int, Any]]:
        """By trial, the weights, and the members fitted on all the data. Failures are replaced."""
        fitted: dict[int, Any] = {}
        weights = self._affordable_weights()
        while waiting := sorted(weights.keys() - fitted.keys(), key=self._final_seconds):
            clocked = [one for one in waiting if self._has_clock(self.outcomes[one].model)]
            # Models with a clock come last, and share the time that the others leave.
            batch = [one for one in waiting if one not in clocked][:1] or clocked[: self.n_workers]
            self._show(f"fitting {', '.join(self.outcomes[one].model for one in batch)}")
            share = sum(map(self._final_seconds, batch)) / sum(map(self._final_seconds, waiting))
            seconds = max(0.9 * share * self._remaining(), _LEAST_SECONDS)
            is_limited = self.is_timed and batch[0] in clocked
            results = joblib.Parallel(len(batch))(
                joblib.delayed(_final_fit)(
                    self.backtest,
                    self.models[trial.model],
                    trial.choices | self.fixed[trial.model],
                    seconds if is_limited else None,
                )
                for trial in map(self.outcomes.__getitem__, batch)
            )
            for number, result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    self.outcomes[number] = self.outcomes[number].failed(result)
                    weights = self._weights(self._finalists())
                else:
                    fitted[number] = result
        return weights, fitted

    def error_ratio(self, weights: Mapping[int, float]) -> float:
        """The error of an ensemble's median, as a share of the mean error of its members'."""
        errors = np.array([self._errors(self.outcomes[number]) for number in weights])
        medians, shares = errors[..., errors.shape[-1] // 2], np.array([*weights.values()])
        of_members = (shares @ np.abs(medians)).sum()
        return float(np.abs(shares @ medians).sum() / of_members) if of_members else 1.0

    def _size_backtest(self) -> None:
        """Validate all models on as many forecasts as a pretrained one has time to make."""
        count = self.backtest.n_origins
        for name, model in self.models.items():
            if self.is_timed and is_zero_shot(model):
                self._show(f"loading {name}")
                started, choices = time.perf_counter(), self._defaults(name).choices
                try:
                    fitted = self.backtest.fit(model, choices | self.fixed[name], None)
                    # A first download can't be hurried, so the budget does not count it.
                    self.deadline += time.perf_counter() - started
                    seconds = _ZERO_SHOT_SHARE * self._remaining()
                    count = min(count, affordable_origins(self.backtest, fitted, seconds))
                except Exception as error:
                    trial = Outcome(name, choices, time.perf_counter() - started)
                    self.outcomes.append(trial.failed(error))
        count = self.journal.settled("n_origins", count)
        self.backtest = dataclasses.replace(self.backtest, n_origins=count)

    def _weights(self, finalists: list[int]) -> dict[int, float]:
        """The ensemble: a weight for some of these trials, by their numbers."""
        if not finalists:
            return {}
        errors = np.array([self._errors(self.outcomes[number]) for number in finalists])
        weights = bagged_weights(errors, self.limits.ensemble_size, self.backtest.loss).tolist()
        return {number: weight for number, weight in zip(finalists, weights, strict=True) if weight}

    def _affordable_weights(self) -> dict[int, float]:
        """The ensemble, less the members that would take the final fits beyond the deadline."""
        finalists = self._finalists()

        def least_seconds(number: int) -> float:
            # A network makes do with half of its time.
            return self._final_seconds(number) / (1 + self._has_clock(self.outcomes[number].model))

        while len(finalists) > 1:
            weights = self._weights(finalists)
            if sum(map(least_seconds, weights)) <= max(self._remaining(), _LEAST_SECONDS):
                return weights
            finalists.remove(max(weights, key=lambda one: least_seconds(one) / weights[one]))
        return self._weights(finalists)

    def _finalists(self) -> list[int]:
        """Each model's best trials, but no two that differ only in lesser choices."""
        by_model: dict[str, dict[tuple[Any, ...], int]] = {}
        for number in self._ranked():
            outcome = self.outcomes[number]
            kind = tuple(outcome.choices.get(key) for key in _FIRST_CHANGES)
            by_model.setdefault(outcome.model, {}).setdefault(kind, number)
        best = [[*kinds.values()][:_FINALISTS_OF_A_MODEL] for kinds in by_model.values()]
        return [number for numbers in best for number in numbers][:_FINALISTS]

    def _has_stalled(self, name: str) -> bool:
        """Whether more tuning would only fit the noise of the validation period."""
        losses = [one.loss for one in self.outcomes if one.model == name and not one.failure]
        earlier = min(losses[:-_PATIENCE], default=math.inf)
        return self.is_timed and min(losses, default=0) > (1 - _LEAST_GAIN) * earlier

    def _final_seconds(self, number: int) -> float:
        outcome = self.outcomes[number]
        return max(outcome.seconds * self._refit_ratio(outcome.model), 1e-3)

    def _refit_ratio(self, name: str) -> float:
        model = self.models[name]
        return 0.0 if is_zero_shot(model) else _REFIT_COST * self.backtest.final_cost(model)

    def _has_clock(self, name: str) -> bool:
        return trains_by_the_clock(self.models[name])

    def _is_spread(self, name: str) -> bool:
        """Left to itself it spreads only networks: the others are quick, or have threads."""
        return self.limits.n_jobs is not None or self._has_clock(name)

    def _errors(self, outcome: Outcome) -> FloatArray:
        n_levels = 1 if self.backtest.levels is None else len(self.backtest.levels)
        return np.asarray(outcome.errors, dtype=np.float32).reshape(-1, n_levels)

    def _scored(self, outcome: Outcome) -> Outcome:
        if outcome.errors is None:
            return outcome
        return dataclasses.replace(outcome, loss=float(self.backtest.loss(self._errors(outcome))))

    def _ranked(self) -> list[int]:
        scored = [number for number, outcome in enumerate(self.outcomes) if not outcome.failure]
        return sorted(scored, key=lambda number: self.outcomes[number].loss)

    def _remaining(self) -> float:
        return max(self.deadline - time.perf_counter(), 1e-3)

    def _allowance_of(self, name: str, spare: float) -> float:
        """A trial has to leave time for its own final fit."""
        most = math.inf if is_zero_shot(self.models[name]) else self.allowance
        if name in self.quick_others:
            most /= max(len(self.quick_others) / 2, 1)
        return max(min(most, spare / (1 + self._refit_ratio(name))), _LEAST_SECONDS)

    def _batch(self, size: int) -> tuple[list[_Candidate], float]:
        """The next untried candidates, and the time that the final fits leave for them."""
        members = self._weights(self._finalists()) if self.is_timed else {}
        spare = self._remaining() - sum(map(self._final_seconds, members))
        batch: list[_Candidate] = []
        tried = [(outcome.model, outcome.choices) for outcome in self.outcomes]
        for candidate in self._proposals():
            name, choices, seconds = candidate
            needed = max(seconds, _LEAST_SECONDS) * (1 + self._refit_ratio(name))
            if (members and needed > spare) or (name, choices) in tried:
                continue
            if not batch or self._is_spread(name):
                batch.append(candidate)
                tried.append((name, choices))
            if len(batch) == size or not self._is_spread(batch[0].model):
                break
        return batch, spare

    def _proposals(self) -> Iterator[_Candidate]:
        """Candidates in order of preference."""
        for name in (*self.first_models, *self.quick_others):
            if self._has_clock(name):
                yield from (_Candidate(SCOUT, choices, 0.0) for choices in self._scouting())
            yield self._defaults(name)
        newcomers = self.newcomers
        effort: dict[str, float] = dict.fromkeys(self.models, 0.0)
        for outcome in self.outcomes:
            effort[outcome.model] += max(outcome.seconds, _LEAST_SECONDS) if self.is_timed else 1
        ranked = [self.outcomes[number] for number in self._ranked()]
        order = list(dict.fromkeys(outcome.model for outcome in ranked))
        turns = {
            name: effort[name] * _PREFERENCE**place
            for place, name in enumerate(order)
            if not self._has_stalled(name)
        }
        waited = sum(effort[name] for name in newcomers) + (self.allowance if self.is_timed else 0)
        turns |= {
            name: waited * _PREFERENCE**_NEWCOMERS_PLACE for name in newcomers if not effort[name]
        }
        rng = np.random.default_rng([self.journal.seed, len(self.outcomes)])
        for name in sorted(turns, key=turns.__getitem__):
            yield self._defaults(name)
            changes = [(key, one) for key, values in self.spaces[name].items() for one in values]
            for parent in (outcome for outcome in ranked if outcome.model == name):
                rng.shuffle(changes)
                for key, value in sorted(changes, key=lambda one: one[0] not in _FIRST_CHANGES):
                    yield _Candidate(name, parent.choices | {key: value}, parent.seconds)

    def _defaults(self, name: str) -> _Candidate:
        seconds = self.allowance / 2 if self.is_timed and self._has_clock(name) else 0.0
        choices = {key: values[0] for key, values in self.spaces[name].items()}
        if self._has_clock(name) and _WINDOW in choices:
            scouting, ranked = self._scouting(), (self.outcomes[one] for one in self._ranked())
            scouted = (one for one in ranked if one.model == SCOUT and one.choices in scouting)
            choices[_WINDOW] = next((one.choices[_WINDOW] for one in scouted), choices[_WINDOW])
        return _Candidate(name, choices, seconds)

    def _scouting(self) -> list[Choices]:
        """The scout with each window: a slow model can't afford to try them all."""
        windows = self.spaces.get(SCOUT, {}).get(_WINDOW, ())
        return [self._defaults(SCOUT).choices | {_WINDOW: window} for window in windows]

    def _show(self, activity: str) -> None:
        bar, total = self.bar, self.bar.total or 0
        done = total - self._remaining() if self.is_timed else len(self.outcomes)
        bar.n = int(np.clip(done, 0, total))
        best = [self.outcomes[number] for number in self._ranked()[:1]]
        leads = [f"best {one.model} {one.loss:.4g}" for one in best]
        bar.set_postfix_str("; ".join([activity, *leads]))


def _final_fit(
    backtest: Backtest, model: type[Any], choices: Choices, seconds: float | None
) -> Any:
    """A member as plain data, or the error that it raised."""
    try:
        with quietly():
            choices = choices | (time_limit(model, seconds) if seconds else {})
            return as_member(backtest.fit(model, choices, None), choices)
    except Exception as error:
        return error
