"""Chronos: pretrained networks that forecast series they have never seen."""

from tsext import hookimpl
from tsext_builtin.chronos.chronos import Chronos

__all__ = ["Chronos"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Chronos."""
    return [Chronos]
