"""The public parts from which a plugin builds the Darts adapter of its own task."""

from typing import ClassVar

from tsext.adapters.classes import Adapter, make_class, publish_function
from tsext.darts._cases import as_cases

__all__ = ["DartsAdapter", "as_cases", "make_class", "publish_function"]


class DartsAdapter(Adapter):
    """Comes before the base class of Darts or scikit-learn in an adapter."""

    _host: ClassVar[str] = "darts"
