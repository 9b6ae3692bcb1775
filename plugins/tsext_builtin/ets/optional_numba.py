"""numba's compiler and lanes, or numpy in their place, as HoltWinters also runs without numba."""

import importlib.util
from typing import TYPE_CHECKING

import numpy as np

__all__ = ["LANES", "compiled", "if_less", "load", "spread", "store"]

if TYPE_CHECKING or importlib.util.find_spec("numba"):
    from tsext.core import compiled
    from tsext.lanes import LANES, if_less, load, spread, store
else:
    LANES, spread = 16, np.float64

    def compiled(function):
        """Leave the function to the interpreter."""
        return function

    def load(array, row):
        """A row of a (row, lane) array."""
        return array[row].copy()

    def store(array, row, lanes):
        """The reverse of `load`."""
        array[row] = lanes

    def if_less(a, b, then, otherwise):
        """In each lane, `then` if a < b, else `otherwise`."""
        return np.where(a < b, then, otherwise)
