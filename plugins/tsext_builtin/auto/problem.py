"""What a search is given, and how it tries one candidate."""

import dataclasses
import math
import time
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np

from tsext.core import FloatArray, quietly
from tsext.nn import NeuralCore

#: Parameters of a model, and any preprocessing that its problem knows.
Choices = dict[str, Any]

# Ensembles are chosen on this many validation errors, which a storage can keep for each trial.
_MOST_ERRORS = 2**14
# Each rehearsal has this many times the data of the one before.
_GROWTH = 8


class Problem(Protocol):
    """Training data with its validation folds."""

    @property
    def n_folds(self) -> int: ...

    def space(self, model: type[Any]) -> dict[str, tuple[Any, ...]]:
        """Choices beside the model's declared ones, each with its first try first."""

    def fit(self, model: type[Any], choices: Choices, fold: int | None) -> Any:
        """Train on the training part of a fold, or on all the data."""

    def errors(self, fitted: Any, choices: Choices, fold: int) -> FloatArray:
        """Flat residuals on the fold's validation part, such that a blend's are their blend."""

    def shrunk(self, factor: int) -> Self:
        """The same problem with less data."""


@dataclasses.dataclass(frozen=True)
class Outcome:
    """One trial: errors if it succeeded, and otherwise why not."""

    model: str
    choices: Choices
    seconds: float
    errors: FloatArray | None = None
    failure: str = ""
    loss: float = math.nan

    def failed(self, error: Exception) -> Self:
        """The same trial, ruled out by an error."""
        failure = f"{type(error).__name__}: {error}"
        return dataclasses.replace(self, errors=None, failure=failure, loss=math.nan)


def taken(model: type[Any], offers: Mapping[str, Any]) -> Choices:
    """Those of some settings for which a model has a parameter."""
    names = model.parameter_names()
    return {name: value for name, value in offers.items() if name in names}


def is_timed(model: type[Any]) -> bool:
    """Whether a model can be told how long to train."""
    return issubclass(model, NeuralCore)


def attempt(
    problem: Problem, model: type[Any], choices: Choices, fixed: Choices, allowance: float | None
) -> Outcome:
    """Validate a candidate in about `allowance` seconds at most."""
    started, settings = time.perf_counter(), choices | fixed
    try:
        with quietly():
            if allowance and is_timed(model):
                settings |= {"time_budget": allowance / problem.n_folds}
            elif allowance:
                _rehearse(problem, model, settings, allowance)
            errors = _errors(problem, model, settings)
    except Exception as error:
        return Outcome(model.name(), choices, time.perf_counter() - started).failed(error)
    if len(errors) > _MOST_ERRORS:
        errors = errors[np.random.default_rng(0).choice(len(errors), _MOST_ERRORS, replace=False)]
    errors = errors.clip(-6e4, 6e4).astype(np.float16)
    return Outcome(model.name(), choices, time.perf_counter() - started, errors)


def _errors(problem: Problem, model: type[Any], settings: Choices) -> FloatArray:
    folds = range(problem.n_folds)
    parts = [problem.errors(problem.fit(model, settings, fold), settings, fold) for fold in folds]
    return np.concatenate(parts)


def _rehearse(problem: Problem, model: type[Any], settings: Choices, allowance: float) -> None:
    """Time a model that can't be interrupted on ever more of the data, and refuse a slow one."""

    def seconds(part: Problem) -> float:
        started = time.perf_counter()
        try:
            _errors(part, model, settings)
        except ValueError:
            return 0.0
        return time.perf_counter() - started

    is_warm = False
    for factor in (_GROWTH**2, _GROWTH):
        part = problem.shrunk(factor)
        needed = seconds(part)
        # The first call may have paid for imports and compilation.
        if _GROWTH * needed > allowance and not is_warm:
            needed = seconds(part)
        is_warm = is_warm or needed > 0
        if _GROWTH * needed > allowance:
            raise TimeoutError(f"It needs about {factor * needed:.3g} s, and has {allowance:.3g}.")
