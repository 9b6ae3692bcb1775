"""Change points of level, spread or distribution, on the ruptures package."""

from tsext import hookimpl
from tsext_builtin.ruptures.ruptures import Ruptures

__all__ = ["Ruptures"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Ruptures."""
    return [Ruptures]
