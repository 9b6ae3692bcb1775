"""Validating one classifier or regressor on folds, within some seconds."""

import dataclasses
import math
import time
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, FloatArray, IntArray, Supervised, quietly
from tsext_builtin.auto.problem import Choices

# Further folds are left out once so many cases have been validated, and none holds more.
_ENOUGH_CASES, _MOST_HELD = 500, 1000
# A model is timed on this many cases first, then on ever more by this factor.
_FIRST_SIZE, _GROWTH = 32, 4
# Without `n_epochs`, a network's history has this many rows.
_HISTORY_ROWS = 15


class Fitted(NamedTuple):
    """A model, and the classes among its training cases."""

    core: Supervised
    classes: IntArray


@dataclasses.dataclass(frozen=True)
class Folds:
    """Training data, and the parts of it that are held out in turn."""

    cases: Cases
    #: Class numbers, or standardised values.
    targets: NDArray[Any]
    n_classes: int
    held: list[IntArray]
    #: The order in which cases join a training set that can't have them all.
    order: IntArray

    @classmethod
    def of(cls, cases: Cases, targets: NDArray[Any], n_classes: int, count: int, seed: int) -> Self:
        """Deal the cases out in order of their targets, which stratifies classes and values."""
        order = np.random.default_rng(seed).permutation(len(cases))
        ranked = order[np.argsort(targets[order], kind="stable")]
        count = max(min(count, len(cases)), math.ceil(len(cases) / _MOST_HELD))
        needed = min(count, math.ceil(_ENOUGH_CASES * count / len(cases)))
        return cls(cases, targets, n_classes, [ranked[k::count] for k in range(needed)], order)

    @property
    def truth(self) -> FloatArray:
        """The held cases' indicators of their classes, or their values as a column."""
        held = self.targets[np.concatenate(self.held), None]
        return 1.0 * (held == np.arange(self.n_classes)) if self.n_classes else held

    @property
    def weights(self) -> FloatArray:
        """The held cases' weights, whose mean is 1."""
        held = np.concatenate(self.held)
        weights = np.ones(len(held)) if self.cases.weights is None else self.cases.weights[held]
        return np.asarray(weights / weights.mean())

    def fit(self, model: type[Any], settings: Choices, size: int, without: IntArray) -> Fitted:
        """Train on at most `size` cases."""
        rows = np.sort(self.order[~np.isin(self.order, without)][:size])
        classes, targets = np.arange(0), self.targets[rows]
        if self.n_classes:
            # The cases may lack a class, and a core counts classes without gaps.
            classes, targets = np.unique(targets, return_inverse=True)
        with quietly():
            return Fitted(model(**settings).fit(self.cases.take(rows), targets), classes)

    def errors(self, model: type[Any], settings: Choices, size: int, n_jobs: int) -> FloatArray:
        """The held cases' flat residuals, in the precision that a storage keeps."""
        import joblib

        parts = joblib.Parallel(n_jobs)(
            joblib.delayed(self._predict_held)(model, settings, size, held) for held in self.held
        )
        residuals = np.concatenate(parts) - self.truth
        return np.asarray(residuals.clip(-6e4, 6e4).astype(np.float16).ravel())

    def affordable_size(self, model: type[Any], settings: Choices, seconds: float) -> int:
        """How many training cases leave time for a model's folds and its final fit."""
        size, sample = _FIRST_SIZE, self.cases.take(self.held[0][:_FIRST_SIZE])

        def cost() -> float:
            started = time.perf_counter()
            core = self.fit(model, settings, size, self.held[0]).core
            fitted = time.perf_counter()
            core.predict(sample)
            predicting = (time.perf_counter() - fitted) * len(self.weights) / len(sample)
            return (fitted - started) * (len(self.held) + 1) + predicting

        # The first call may have paid for imports and compilation.
        needed = cost()
        needed = cost() if _GROWTH * needed > seconds else needed
        if needed > seconds:
            raise TimeoutError(f"It needs at least {needed:.3g} s, and has {seconds:.3g}.")
        while size * _GROWTH < len(self.cases) and _GROWTH * needed < seconds:
            size *= _GROWTH
            needed = cost()
        return min(max(size, int(size * seconds / (needed or 1e-9))), len(self.cases))

    def _predict_held(
        self, model: type[Any], settings: Choices, size: int, held: IntArray
    ) -> FloatArray:
        fitted = self.fit(model, settings, size, held)
        return predict_all_classes(fitted, self.cases.take(held), self.n_classes)


def predict_all_classes(fitted: Fitted, cases: Cases, n_classes: int) -> FloatArray:
    """Probabilities with a column for every class, or values as one column."""
    predicted = fitted.core.predict(cases)
    if not n_classes:
        return predicted[:, None]
    probabilities = np.zeros((len(cases), n_classes))
    probabilities[:, fitted.classes] = predicted
    return probabilities


class Pace:
    """A network's callback that gives up as soon as the whole schedule is seen not to fit."""

    def __init__(self, seconds: float, n_epochs: int | None) -> None:
        self._seconds, self._n_rows = seconds, n_epochs or _HISTORY_ROWS
        self._times: list[float] = []

    def __call__(self, row: dict[str, float]) -> None:
        self._times.append(time.perf_counter())
        # The first row also pays for setting up.
        if len(self._times) == 2 and np.ptp(self._times) * self._n_rows > self._seconds:
            raise TimeoutError(f"It can't converge in the {self._seconds:.3g} s that a fit has.")
