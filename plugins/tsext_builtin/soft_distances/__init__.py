"""Distances over all alignments at once."""

from tsext import hookimpl
from tsext_builtin.soft_distances.gak import GAK
from tsext_builtin.soft_distances.soft_dtw import SoftDTW

__all__ = ["GAK", "SoftDTW"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the distances."""
    return [SoftDTW, GAK]
