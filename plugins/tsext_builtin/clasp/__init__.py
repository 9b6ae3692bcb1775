"""ClaSP, the classification score profile (Ermshaus, Schäfer and Leser, 2023)."""

from tsext import hookimpl
from tsext_builtin.clasp.clasp import ClaSP

__all__ = ["ClaSP"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer ClaSP."""
    return [ClaSP]
