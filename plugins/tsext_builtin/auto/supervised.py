"""The automatic classifier and regressor."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tsext.core import (
    Cases,
    Classifier,
    FloatArray,
    Regressor,
    Settings,
    Supervised,
    divide,
    moments,
    param,
    worker_count,
)
from tsext_builtin.auto.base import AutoCore, as_member
from tsext_builtin.auto.case_blend import sharpened
from tsext_builtin.auto.case_search import CaseSearch
from tsext_builtin.auto.case_trials import Fitted, Folds, predict_all_classes
from tsext_builtin.auto.problem import is_timed

# Among the quick models and among the networks, these usually do best, and so come first.
_PREFERRED = ("Rocket", "QUANT", "TSForest", "KNeighbors", "InceptionTime")


class AutoSupervised(AutoCore, Supervised):
    """What the classifier and the regressor share.

    Attributes
    ----------
    leaderboard_ : list of dict
        Each trial's model, loss, weight in the ensemble, seconds, choices and failure; best first.
    target_moments_ : ndarray
        The mean and deviation of a regressor's targets.
    """

    n_trials: int | None = param(
        None,
        "The most candidates to try. None tries each model's defaults; a larger number goes on to "
        "the other parameters of the best models.",
        at_least=1,
    )
    ensemble_size: int = param(
        10, "The most models in the blend; 1 keeps the best.", at_least=1, at_most=1000
    )
    n_jobs: int = param(1, "Folds at once, through joblib; -1 uses all cores.")
    n_splits: int = param(
        5,
        "Stratified folds. A large set uses only enough of them for 500 cases.",
        at_least=2,
        at_most=1000,
    )

    capabilities: ClassVar[frozenset[str]] = frozenset({"search", "sample_weight"})
    test_params: ClassVar[Settings] = (
        {"models": ("QUANT",), "model_params": {"n_estimators": 2}, "n_trials": 1, "n_splits": 2},
        {
            "models": ("KNeighbors", "TSForest"),
            "model_params": {"n_estimators": 3, "n_neighbors": 1},
            "n_trials": 3,
            "n_splits": 2,
        },
    )

    def _fit(self, cases: Cases, targets: NDArray[Any]) -> None:
        if len(cases) < 2:
            raise ValueError(f"{self.name()} needs at least 2 series to validate on, but got 1.")
        deadline, models = self._deadline(), self._models()
        journal = self._journal((cases.values, cases.bounds, cases.weights, targets))
        if not self.n_classes_:
            self.target_moments_ = mean, deviation = moments(targets[:, None])
            targets = divide(targets - mean, deviation)
        folds = Folds.of(cases, targets, self.n_classes_, self.n_splits, journal.seed)
        fixed = self._fixed_params(models, journal.seed)
        options: dict[str, Any] = {"ensemble_size": self.ensemble_size, "deadline": deadline}
        search = CaseSearch(folds, models, fixed, journal, **options)
        search.run(self.n_trials, worker_count(self.n_jobs))

        members: dict[int, dict[str, Any]] = {}
        while waiting := [number for number in search.weights() if number not in members]:
            try:
                core, classes = search.refit(waiting[0])
            except Exception as error:
                search.rule_out(waiting[0], error)
            else:
                extras = {"classes": classes, "sharpness": search.trials[waiting[0]].sharpness}
                members[waiting[0]] = as_member(core, extras)
        self._keep([trial.outcome for trial in search.trials], search.weights(), members)

    def _models(self) -> dict[str, type[Any]]:
        models = super()._models()
        ranks = {name: (*_PREFERRED, name).index(name) for name in models}
        order = sorted(models, key=lambda name: (is_timed(models[name]), ranks[name]))
        return {name: models[name] for name in order}

    def _blend(self, cases: Cases) -> FloatArray:
        """The members' probabilities, or their standardised values as a column."""
        parts = []
        for member, core in zip(self.members_, self._fitted, strict=True):
            predicted = predict_all_classes(Fitted(core, member["classes"]), cases, self.n_classes_)
            parts.append(member["weight"] * sharpened(predicted, member["sharpness"]))
        return np.asarray(sum(parts))


class AutoClassifier(AutoSupervised, Classifier):
    """A blend of the installed classifiers, weighted by their out-of-fold probabilities."""

    state_version = 2

    def upgrade_state(self, version: int) -> None:
        extras = {"classes": np.arange(self.n_classes_), "sharpness": None}
        self.members_ = [member | extras for member in self.members_]

    def _predict(self, cases: Cases) -> FloatArray:
        return self._blend(cases)


class AutoRegressor(AutoSupervised, Regressor):
    """A blend of the installed regressors, weighted by their out-of-fold errors."""

    def _predict(self, cases: Cases) -> FloatArray:
        mean, deviation = self.target_moments_
        return np.asarray(self._blend(cases)[:, 0] * deviation + mean)
