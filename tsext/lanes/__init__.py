"""Tools for a compiled recurrence that runs on many series at once. Importing this needs numba."""

from tsext.lanes._blocks import Blocks, aligned, comes_after, flat, scatter
from tsext.lanes._vector import (
    LANES,
    all_above,
    exponent,
    if_less,
    load,
    mantissa,
    multiply_add,
    power_of_two,
    rounded,
    spread,
    store,
)

__all__ = [
    "LANES",
    "Blocks",
    "aligned",
    "all_above",
    "comes_after",
    "exponent",
    "flat",
    "if_less",
    "load",
    "mantissa",
    "multiply_add",
    "power_of_two",
    "rounded",
    "scatter",
    "spread",
    "store",
]
