"""What the automatic forecaster, classifier and regressor share."""

import functools
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import tsext
from tsext.core import Core, RandomState, draw_seed, param
from tsext_builtin.auto.journal import Journal
from tsext_builtin.auto.problem import Choices, Outcome, is_timed, taken

_DEFAULT_SECONDS = 120.0
# Changing these continues a stored search; changing another parameter starts a new one.
_LIMITS = {"n_trials", "time_budget", "ensemble_size", "storage", "n_jobs", "verbose"}


class AutoCore(Core):
    """The search, the choice of an ensemble, and its final fit.

    Attributes
    ----------
    members_ : list of dict
        Each member of the ensemble: its model, parameters, weight and fitted state.

    References
    ----------
    Caruana, Niculescu-Mizil, Crew and Ksikes, "Ensemble Selection from Libraries of Models", ICML
    2004.
    """

    models: Sequence[str] | None = param(
        None,
        "The algorithms to try, by their names without a suffix, such as 'Linear'. None takes "
        "all that are installed and suit the data.",
    )
    model_params: Mapping[str, Any] | None = param(
        None, "Values that are not searched, for every model that has such a parameter."
    )
    n_trials: int | None = param(None, "The most candidates to try.", at_least=1)
    time_budget: float | None = param(
        None,
        "Seconds for the search and the final fit. If neither this nor `n_trials` is set, 120. "
        "Only a search without it is repeatable.",
        above=0,
    )
    ensemble_size: int = param(
        10, "Greedy picks for the ensemble; 1 keeps the best.", at_least=1, at_most=1000
    )
    storage: str | None = param(
        None,
        "An Optuna storage, such as 'sqlite:///search.db'. A fit on the same data with the same "
        "settings continues from the trials in it.",
    )
    n_jobs: int = param(1, "Trials at once, through joblib; -1 uses all cores.")
    random_state: RandomState = param(None, "Seed of the search and of the models.", at_least=0)

    requires: ClassVar[Mapping[str, str]] = {"optuna": "optuna"}

    def _suits(self, estimator: tsext.Estimator) -> bool:
        """Whether a model takes part without being named."""
        return not {"search", "wrapper"} & {*estimator.capabilities}

    def _deadline(self) -> float:
        """When a fit that starts now has to end, by `time.perf_counter`."""
        is_unlimited = self.time_budget is None and self.n_trials is None
        budget = _DEFAULT_SECONDS if is_unlimited else self.time_budget
        return time.perf_counter() + (budget or math.inf)

    def _journal(self, data: object) -> Journal:
        """The trials so far on this data with these settings."""
        import joblib

        settings = {p.name: getattr(self, p.name) for p in self.parameters()}
        identity = data, {name: settings[name] for name in settings if name not in _LIMITS}
        name = f"{self.task}-{joblib.hash(identity) if self.storage else ''}"
        return Journal(self.storage, name, draw_seed(self.random_state))

    def _fixed_params(self, models: Mapping[str, type[Any]], seed: int) -> dict[str, Choices]:
        """For each model, the values that are not searched."""
        common = {"random_state": seed, "verbose": False, "distributed": False}
        return {
            name: taken(model, common | dict(self.model_params or {}))
            for name, model in models.items()
        }

    def _available(self) -> dict[str, tsext.Estimator]:
        return {one.name: one for one in tsext.all_estimators(self.task) if one.available}

    def _models(self) -> dict[str, type[Any]]:
        """The models to try, with the quick ones first."""
        known, names = self._available(), self.models
        if names is None:
            names = [name for name, estimator in known.items() if self._suits(estimator)]
        if unknown := [name for name in names if name not in known]:
            raise ValueError(
                f"{self.name()} got {unknown[0]!r} in models. It can use: {', '.join(known)}."
            )
        models = [known[name].source for name in names]
        for key in self.model_params or ():
            if not any(taken(model, {key: None}) for model in models):
                raise ValueError(f"{self.name()} got {key!r} in model_params, but no model has it.")
        models.sort(key=lambda model: (is_timed(model), len(model.requires)))
        return {model.name(): model for model in models}

    def _keep(
        self,
        outcomes: Sequence[Outcome],
        weights: Mapping[int, float],
        fitted: Mapping[int, dict[str, Any]],
    ) -> None:
        """Set the members and the leaderboard, from weights and members by trial number."""
        if not weights:
            causes = {outcome.model: outcome.failure for outcome in outcomes}
            listed = "".join(f"\n- {name}: {cause}" for name, cause in causes.items())
            raise ValueError(f"{self.name()} found no model that fits this data.{listed}")
        self.members_: list[dict[str, Any]] = [fitted[n] | {"weight": weights[n]} for n in weights]
        rows = [
            {
                "model": outcome.model,
                "loss": outcome.loss,
                "weight": weights.get(number, 0.0),
                "seconds": outcome.seconds,
                "choices": outcome.choices,
                "failure": outcome.failure,
            }
            for number, outcome in enumerate(outcomes)
        ]
        self.leaderboard_ = sorted(rows, key=lambda row: (bool(row["failure"]), row["loss"]))
        vars(self).pop("_fitted", None)

    @functools.cached_property
    def _fitted(self) -> list[Any]:
        """The core of each member."""
        known, cores = self._available(), []
        for member in self.members_:
            if member["model"] not in known:
                raise tsext.PluginError(
                    f"This ensemble holds a {member['model']}, which is not available here. "
                    "Run `tsext list` to see the plugins."
                )
            model = known[member["model"]].source
            defaults = {parameter.name: parameter.default for parameter in model.parameters()}
            cores.append(model.from_state(defaults | member["params"], member["state"]))
        return cores


def as_member(core: Core, choices: Choices) -> dict[str, Any]:
    """A fitted model as plain data, with all its parameters, since defaults may change."""
    params = {p.name: getattr(core, p.name) for p in core.parameters() if p.name != "callbacks"}
    extra = {name: value for name, value in choices.items() if name not in {*params, "callbacks"}}
    return {"model": core.name(), "params": params, "state": core.fitted_state(), **extra}
