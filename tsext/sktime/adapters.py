"""The public parts from which a plugin builds the sktime adapter of its own task."""

from tsext.sktime._base import SktimeAdapter, sktime_class
from tsext.sktime._cases import PANEL_TYPES, as_cases

__all__ = ["PANEL_TYPES", "SktimeAdapter", "as_cases", "sktime_class"]
