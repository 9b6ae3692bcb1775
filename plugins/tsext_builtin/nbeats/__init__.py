"""N-BEATS (Oreshkin, Carpov, Chapados and Bengio, ICLR 2020)."""

from tsext import hookimpl
from tsext_builtin.nbeats.nbeats import NBEATS

__all__ = ["NBEATS"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer NBEATS."""
    return [NBEATS]
