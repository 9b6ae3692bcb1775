"""Vector autoregression."""

from tsext import hookimpl
from tsext_builtin.var.var import VAR

__all__ = ["VAR"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer VAR."""
    return [VAR]
