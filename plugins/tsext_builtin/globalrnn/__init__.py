"""The global RNN recipe of Hewamalage, Bergmeir and Bandara (2021)."""

from tsext import hookimpl
from tsext_builtin.globalrnn.globalrnn import GlobalRNN

__all__ = ["GlobalRNN"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer GlobalRNN."""
    return [GlobalRNN]
