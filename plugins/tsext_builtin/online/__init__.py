"""The detector for monitoring, which learns as it goes."""

from tsext import hookimpl
from tsext_builtin.online.online import Online

__all__ = ["Online"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the detector."""
    return [Online]
