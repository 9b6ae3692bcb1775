"""The logarithm."""

from collections.abc import Sequence

import numpy as np

from tsext.core import FloatArray, Record, param
from tsext_builtin.power_transforms.base import PowerTransformer


class LogTransformer(PowerTransformer):
    """The logarithm, after a shift where the training data holds zeros or negative values.

    Attributes
    ----------
    shift_ : ndarray
        What is added to each column first.

    References
    ----------
    Hyndman and Athanasopoulos, *Forecasting: Principles and Practice*, 2nd edition, OTexts, 2018.
    """

    shift: float | None = param(
        None,
        "Added to the values first. None adds 0 to a positive column, and otherwise what brings "
        "its smallest training value to 1, or to the column's largest size if that is below 1e-4.",
    )

    test_params = ({"shift": 10.0}, {})

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        lowest = np.fmin.reduce(values, axis=0)
        automatic = np.zeros(len(lowest))
        if (lowest <= 0).any():
            # Beside 1, tiny values would be lost to rounding.
            size = np.fmax.reduce(np.abs(values), axis=0)
            margin = np.where((size > 0) & (size < 1e-4), size, 1.0)
            automatic = np.where(lowest <= 0, margin - lowest, 0.0)
        self.shift_ = automatic if self.shift is None else np.full(len(lowest), float(self.shift))

    def _transform(self, record: Record) -> FloatArray:
        return np.log(self._shifted(record))

    def _inverse(self, record: Record, history: Record) -> FloatArray:
        return np.asarray(np.exp(record.values) - self.shift_)

    def _shifted(self, record: Record) -> FloatArray:
        return record.values + self.shift_ if self.shift_.any() else record.values

    def _out_of_range_advice(self, verb: str) -> str:
        if verb == "invert":
            return super()._out_of_range_advice(verb)
        return (
            f"With the shift of {self.shift_.tolist()} it is not positive. Set a larger shift, or "
            "use YeoJohnsonTransformer."
        )
