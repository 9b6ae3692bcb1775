"""The matrix profile, whose neighbour search ClaSP shares."""

from tsext import hookimpl
from tsext_builtin.matrix_profile.matrix_profile import MatrixProfile

__all__ = ["MatrixProfile"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer the detector."""
    return [MatrixProfile]
