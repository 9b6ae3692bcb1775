"""The Theta method and its optimised and dynamic variants."""

from tsext import hookimpl
from tsext_builtin.theta.theta import Theta

__all__ = ["Theta"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Theta."""
    return [Theta]
