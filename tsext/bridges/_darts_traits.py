"""What a Darts model can do, where its class and its own answers mislead."""

from typing import Any

from darts.models.forecasting.forecasting_model import GlobalForecastingModel

from tsext.adapters.classes import Adapter


def is_global(model: Any) -> bool:
    """Whether it fits several series. Some ensembles and tsext models are global in name only."""
    capabilities = getattr(vars(model).get("_core"), "capabilities", ())
    return (
        isinstance(model, GlobalForecastingModel)
        and {"local", "wrapper"}.isdisjoint(capabilities)
        and all(map(is_global, _members(model)))
    )


def reads_new_values(model: Any) -> bool:
    """Whether it continues a given series. An ensemble says so even if its members don't."""
    is_able = model.supports_transferable_series_prediction
    return is_able and all(map(reads_new_values, _members(model)))


def draws(model: Any) -> bool:
    """Whether one sample may be a random draw. That of a tsext model is its point forecast."""
    if isinstance(model, Adapter) or not model.supports_probabilistic_prediction:
        return False
    return model.likelihood is not None or any(map(draws, _members(model)))


def _members(model: Any) -> Any:
    return getattr(model, "forecasting_models", ())
