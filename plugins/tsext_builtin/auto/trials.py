"""Trying one forecaster within its share of the time."""

import contextlib
import dataclasses
import math
import time
from typing import Any

import numpy as np

from tsext.core import FloatArray, quietly
from tsext_builtin.auto.backtest import GROWTH, MOST_ORIGINS, Backtest
from tsext_builtin.auto.problem import Choices, Outcome

# A model with a clock trains for this share of its trial, and forecasts in the rest.
_TRAINING_SHARE = 0.85
# A trial is given up once it would take this many times its allowance.
_OVERRUN = 1.6
_FEWEST_ORIGINS = 8
_ENOUGH_TO_TIME = 0.25


def is_zero_shot(model: type[Any]) -> bool:
    """Whether a model forecasts without training, so that its forecasts are all that it costs."""
    return "zero_shot" in model.capabilities


def trains_by_the_clock(model: type[Any]) -> bool:
    """Whether a model trains, and can be told for how long."""
    return "time_budget" in model.parameter_names() and not is_zero_shot(model)


def time_limit(model: type[Any], seconds: float) -> Choices:
    """The setting that ends training in time, for a model whose intervals may take a second fit."""
    return {"time_budget": seconds / (1 + model().can_overfit)}


def attempt(
    backtest: Backtest, model: type[Any], choices: Choices, fixed: Choices, allowance: float
) -> Outcome:
    """Validate a candidate in about `allowance` seconds at most, which may be infinite."""
    started, settings = time.perf_counter(), choices | fixed
    deadline = started + _OVERRUN * allowance
    try:
        with quietly():
            if allowance < math.inf and trains_by_the_clock(model):
                settings |= time_limit(model, _TRAINING_SHARE * allowance / backtest.n_folds)
            elif allowance < math.inf and not is_zero_shot(model):
                _rehearse(backtest, model, settings, allowance)
                # Imports and compilation are not the model's fault, and don't recur.
                started = time.perf_counter()
                deadline = started + _OVERRUN * allowance
            errors = _errors(backtest, model, settings, deadline)
    except Exception as error:
        return Outcome(model.name(), choices, time.perf_counter() - started).failed(error)
    errors = errors.clip(-6e4, 6e4).astype(np.float16).ravel()
    return Outcome(model.name(), choices, time.perf_counter() - started, errors)


def affordable_origins(backtest: Backtest, fitted: Any, seconds: float) -> int:
    """How many forecasts a fitted model makes in so many seconds."""

    def time_of(count: int) -> float:
        started = time.perf_counter()
        dataclasses.replace(backtest, n_origins=count, n_folds=1).errors(fitted, {}, 0, math.inf)
        return time.perf_counter() - started

    # The first forecast loads the weights.
    time_of(count := 1)
    while (needed := time_of(count)) < _ENOUGH_TO_TIME and count < MOST_ORIGINS // GROWTH:
        count *= 4
    return int(np.clip(count * seconds / max(needed, 1e-6), _FEWEST_ORIGINS, MOST_ORIGINS))


def _errors(backtest: Backtest, model: type[Any], settings: Choices, deadline: float) -> FloatArray:
    return np.concatenate(
        [
            backtest.errors(backtest.fit(model, settings, fold), settings, fold, deadline)
            for fold in range(backtest.n_folds)
        ]
    )


def _rehearse(backtest: Backtest, model: type[Any], settings: Choices, allowance: float) -> None:
    """Time a model that can't be interrupted on ever more of the data, and refuse a slow one."""

    def seconds(factor: int) -> float:
        part, started = backtest.shrunk(factor), time.perf_counter()
        # So little data may be too short for the model.
        with contextlib.suppress(ValueError):
            _errors(part, model, settings, math.inf)
        return time.perf_counter() - started

    least = seconds(GROWTH**2)
    # The first call that gets anywhere may pay for imports and compilation, and is then repeated.
    if GROWTH**2 * least > allowance:
        least = seconds(GROWTH**2)
    needed = GROWTH * least
    if needed <= allowance:
        more = seconds(GROWTH)
        if GROWTH * more > allowance and more > GROWTH**2 * least:
            more = seconds(GROWTH)
        # What both rehearsals took is a cost that does not grow with the data.
        needed = more + GROWTH * max(more - least, 0)
    if needed > allowance:
        raise TimeoutError(f"It needs {needed:.3g} s or more, and has {allowance:.3g}.")
