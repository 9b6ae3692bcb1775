"""PatchTST: a Transformer over patches of each channel."""

from tsext import hookimpl
from tsext_builtin.patchtst.patchtst import PatchTST

__all__ = ["PatchTST"]


@hookimpl
def register_estimators() -> list[type]:
    """Offer PatchTST."""
    return [PatchTST]
