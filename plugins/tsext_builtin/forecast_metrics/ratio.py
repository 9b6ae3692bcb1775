"""Dividing errors by a scale that may be zero."""

import numpy as np

from tsext.core import (
    FloatArray,
)


def ratio(error: FloatArray, scale: FloatArray) -> FloatArray:
    """The error over the scale: 0 if the error is 0, and else infinite if the scale is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == 0, 0.0, error / scale)
