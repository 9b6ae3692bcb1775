"""DeepAR (Salinas, Flunkert, Gasthaus and Januschowski, 2020)."""

from tsext import hookimpl
from tsext_builtin.deepar.deepar import DeepAR

__all__ = ["DeepAR"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer DeepAR."""
    return [DeepAR]
