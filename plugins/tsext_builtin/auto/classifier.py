"""The automatic classifier."""

import dataclasses
import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsext.core import Cases, Classifier, FloatArray, IntArray, param, quietly
from tsext_builtin.auto.base import AutoCore
from tsext_builtin.auto.problem import Choices, taken

# Further folds are left out once so many cases have been validated.
_ENOUGH_CASES = 150


@dataclasses.dataclass(frozen=True)
class _Problem:
    cases: Cases
    labels: IntArray
    #: The numbers of the training and validation cases.
    folds: list[tuple[IntArray, IntArray]]

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    def space(self, model: type[Any]) -> dict[str, tuple[Any, ...]]:
        return {}

    def fit(self, model: type[Any], choices: Choices, fold: int | None) -> Any:
        rows = np.arange(len(self.labels)) if fold is None else self.folds[fold][0]
        # A fold may lack a class, and a core counts classes without gaps.
        labels = np.unique(self.labels[rows], return_inverse=True)[1]
        return model(**taken(model, choices)).fit(self.cases.take(rows), labels)

    def errors(self, fitted: Any, choices: Choices, fold: int) -> FloatArray:
        train, held = self.folds[fold]
        errors = np.zeros((len(held), self.labels.max() + 1))
        errors[:, np.unique(self.labels[train])] = fitted.predict(self.cases.take(held))
        errors[np.arange(len(held)), self.labels[held]] -= 1
        return errors.ravel()

    def shrunk(self, factor: int) -> Self:
        folds = [(train[::factor], held[::factor]) for train, held in self.folds]
        return dataclasses.replace(self, folds=folds)


class AutoClassifier(AutoCore, Classifier):
    """Search the installed classifiers and their parameters, and average the best.

    Candidates are compared by the squared error of their probabilities on stratified folds.

    Attributes
    ----------
    leaderboard_ : list of dict
        Each trial's model, loss, weight in the ensemble, seconds, choices and failure; best first.
    """

    n_splits: int = param(
        3, "Stratified folds. A large set uses only enough of them for 150 cases.", at_least=2
    )

    capabilities = frozenset({"search"})
    test_params = (
        {"models": ("KNeighbors",), "n_trials": 1, "n_splits": 2},
        {"models": ("KNeighbors", "TSForest"), "model_params": {"n_estimators": 3}, "n_trials": 3},
    )

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        if len(cases) < 2:
            raise ValueError(f"{self.name()} needs at least 2 series to validate on, but got 1.")
        data = cases.values, cases.bounds, targets
        self._search(data, lambda seed: _Problem(cases, targets, self._folds(targets, seed)), 2)

    def _folds(self, labels: IntArray, seed: int) -> list[tuple[IntArray, IntArray]]:
        from sklearn.model_selection import KFold, StratifiedKFold

        is_stratifiable = np.bincount(labels).max() >= self.n_splits
        splitter = StratifiedKFold if is_stratifiable else KFold
        n_splits = min(self.n_splits, len(labels))
        # A class rarer than the folds is no fault.
        with quietly():
            folds = list(splitter(n_splits, shuffle=True, random_state=seed).split(labels, labels))
        return folds[: math.ceil(_ENOUGH_CASES / len(folds[0][1]))]

    def _predict(self, cases: Cases) -> FloatArray:
        members = zip(self.members_, self._fitted, strict=True)
        return np.asarray(sum(member["weight"] * core.predict(cases) for member, core in members))
