"""A linear map from the window to the horizon, solved in closed form."""

from tsext import hookimpl
from tsext_builtin.linear.linear import Linear

__all__ = ["Linear"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Linear."""
    return [Linear]
