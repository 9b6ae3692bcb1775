"""Declared search spaces in the forms that tuners take, and pruning for Optuna."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from optuna import Study, Trial
    from optuna.distributions import BaseDistribution

__all__ = ["OptunaPruning", "optuna_space", "quiet_study", "search_space", "suggest"]


def search_space(estimator: Any) -> dict[str, list[Any]]:
    """The values worth trying for each parameter, the default first.

    The grid and random searches of sktime and scikit-learn, and Darts' `gridsearch`, take this.

    Parameters
    ----------
    estimator : class or instance
        One of tsext's, from either host; or an sktime or scikit-learn composite, whose tsext
        parts are searched under their nested names.

    Examples
    --------
    >>> from tsext.sktime import MovingAverageSmoother
    >>> search_space(MovingAverageSmoother)
    {'window': [5, 3, 9]}
    """
    parts = {"": estimator}
    if hasattr(estimator, "get_params") and not inspect.isclass(estimator):
        parts |= {f"{name}__": part for name, part in estimator.get_params(deep=True).items()}
    cores = {name: part._core_class for name, part in parts.items() if hasattr(part, "_core_class")}
    if not cores:
        raise TypeError(f"{estimator!r} is not a tsext estimator, and holds none.")
    return {
        prefix + parameter.name: list(parameter.candidates)
        for prefix, core in cores.items()
        for parameter in core.parameters()
        if parameter.candidates
    }


def optuna_space(estimator: Any) -> dict[str, "BaseDistribution"]:
    """`search_space` as the distributions that sktime's Optuna search takes."""
    from optuna.distributions import CategoricalDistribution

    space = search_space(estimator)
    return {name: CategoricalDistribution(values) for name, values in space.items()}


def suggest(trial: "Trial", estimator: Any) -> dict[str, Any]:
    """Parameters from `search_space`, chosen by an Optuna trial."""
    chosen = {}
    for name, values in search_space(estimator).items():
        # A storage keeps only plain values, so a tuple goes by its text.
        options = {repr(value) if isinstance(value, tuple) else value: value for value in values}
        chosen[name] = options[trial.suggest_categorical(name, list(options))]
    return chosen


class OptunaPruning:
    """A network's callback that ends the fit with `optuna.TrialPruned` when the pruner says so.

    It reports the validation loss, or the training loss if nothing is held out; negated if the
    study maximises. Trials that are compared need the same `loss` and `likelihood`.
    """

    def __init__(self, trial: "Trial") -> None:
        self.trial, self._n_reports = trial, 0

    def __call__(self, row: Mapping[str, float]) -> None:
        import optuna

        loss = row.get("validation_loss", row["train_loss"])
        is_maximised = self.trial.study.direction == optuna.study.StudyDirection.MAXIMIZE
        self.trial.report(-loss if is_maximised else loss, self._n_reports)
        self._n_reports += 1
        if self.trial.should_prune():
            raise optuna.TrialPruned(f"The loss was {loss:.4g} at step {row['step']}.")

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Both hosts copy parameters, and a copy would report to a copy of the study.
        return self


def quiet_study(**options: Any) -> "Study":
    """`optuna.create_study` without its log message, for plugins that search."""
    import optuna

    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(level, optuna.logging.WARNING))
    try:
        return optuna.create_study(**options)
    finally:
        optuna.logging.set_verbosity(level)
