"""Prophet (Taylor and Letham, 2018), on the prophet package."""

from tsext import hookimpl
from tsext_builtin.prophet.prophet import Prophet

__all__ = ["Prophet"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer Prophet."""
    return [Prophet]
