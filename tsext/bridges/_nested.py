"""A Darts model's constructor arguments as nested parameters."""

import copy
import inspect
from typing import Any

from darts.models.forecasting.forecasting_model import ForecastingModel


def _params(value: Any) -> dict[str, Any] | None:
    """The arguments of a Darts, sktime or scikit-learn estimator; None for anything else."""
    if isinstance(value, ForecastingModel):
        return dict(value.model_params)
    has_params = hasattr(value, "get_params") and not inspect.isclass(value)
    return dict(value.get_params(deep=False)) if has_params else None


def flattened(prefix: str, value: Any) -> dict[str, Any]:
    """The parameters at every depth, named as in scikit-learn."""
    result: dict[str, Any] = {}
    for name, inner in (_params(value) or {}).items():
        result |= {f"{prefix}__{name}": inner} | flattened(f"{prefix}__{name}", inner)
    return result


def plain(value: Any) -> Any:
    """The value, with each estimator in it replaced by its class and its parameters."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    params = _params(value)
    return value if params is None else (type(value), {k: plain(v) for k, v in params.items()})


def rebuilt(estimator: Any, changes: dict[str, Any]) -> Any:
    """An estimator with some nested parameters changed. The one given stays as it is."""
    current = flattened("", estimator)
    if all(f"__{key}" in current and current[f"__{key}"] is changes[key] for key in changes):
        return estimator
    if not isinstance(estimator, ForecastingModel):
        return copy.deepcopy(estimator).set_params(**changes)
    # Darts reads its arguments once, in the constructor, so setting attributes would do nothing.
    params = estimator.model_params | {k: v for k, v in changes.items() if "__" not in k}
    name = type(estimator).__name__
    for key, value in changes.items():
        outer, _, inner = key.partition("__")
        if inner and _params(params.get(outer)) is None:
            raise ValueError(f"{name} has no estimator {outer!r} whose {inner!r} could be set.")
        if inner:
            params[outer] = rebuilt(params[outer], {inner: value})
    try:
        return type(estimator)(**params)
    except TypeError as error:
        known = ", ".join(estimator.model_params)
        raise ValueError(f"{name} can't take {changes}: {error}. It has {known}.") from error
