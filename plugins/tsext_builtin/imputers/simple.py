"""Imputation by a statistic, a neighbouring value or a curve."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsext.core import (
    BaseImputer,
    FloatArray,
    Record,
    carry_forward,
    end_to_end,
    interpolate,
    nan_median,
    param,
)

Method = Literal[
    "constant",
    "locf",
    "nocb",
    "mean",
    "median",
    "mode",
    "rolling_mean",
    "rolling_median",
    "rolling_mode",
    "linear",
    "spline",
]
_CELLS_AT_ONCE = 2**20
# A value's effect on a cubic spline falls to a quarter with each value between.
_SPLINE_STEPS = 1000


class Imputer(BaseImputer):
    """Fill gaps with a constant, a statistic, a neighbouring value or a curve.

    Where a method finds nothing, the nearest observed value before the gap is used; before the
    first one, causal methods use the training series' first value, and the others the first
    value after the gap.

    Attributes
    ----------
    fill_ : ndarray
        Each column's value for gaps that the method can't otherwise fill.

    References
    ----------
    Moritz and Bartz-Beielstein, "imputeTS: Time Series Missing Value Imputation in R", The R
    Journal 9, 2017.
    """

    method: Method = param(
        "locf",
        "A `value`; the last observation ('locf') or the next ('nocb'); a statistic of the "
        "training data, or of the `window` steps before the gap; a straight line or a cubic "
        "spline through the observations. 'nocb', 'linear' and 'spline' read the future.",
        search=("locf", "rolling_mean", "rolling_median"),
    )
    value: float = param(0.0, "The value of method='constant'.")
    window: int = param(7, "Steps before a missing value that rolling methods use.", at_least=1)

    capabilities = BaseImputer.capabilities | {"causal", "columnwise", "dateless"}
    test_params = ({"method": "linear"}, {})

    @property
    def is_causal(self) -> bool:
        return self.method not in ("nocb", "linear", "spline")

    @property
    def context_length(self) -> int | None:
        if self.method in ("constant", *_STATISTICS):
            return 0
        if self.method == "spline":
            return _SPLINE_STEPS
        return self.window if self.method.startswith("rolling") else 1

    @property
    def needs_observations(self) -> bool:
        return self.method != "constant"

    def _fit(self, records: Sequence[Record]) -> None:
        values = records[0].values
        self.fill_: FloatArray
        if self.method == "constant":
            self.fill_ = np.full(values.shape[1], float(self.value))
        elif self.method in _STATISTICS:
            self.fill_ = _STATISTICS[self.method](values.T)
        else:
            self.fill_ = values[records[0].first_observed(), np.arange(values.shape[1])]

    def _transform(self, record: Record) -> FloatArray:
        # Each method keeps observed values by itself, which saves a pass over them.
        values = record.values
        if self.context_length == 0:
            return np.where(np.isnan(values), self.fill_, values)
        if self.method == "nocb":
            values = carry_forward(values[::-1])[::-1]
        elif self.method == "linear":
            values = interpolate(values)
        elif self.method == "spline":
            values = interpolate(np.column_stack([_spline(column) for column in values.T]))
        elif self.method != "locf":
            rolled = self._rolling(values)
            return np.where(np.isnan(rolled), carry_forward(values, self.fill_), rolled)
        return carry_forward(values, self.fill_)

    def _rolling(self, values: FloatArray) -> FloatArray:
        """Fill each gap that has an observed value among the steps before it."""
        window = min(self.window, len(values))
        flat = end_to_end(values, window, 0, np.nan)
        before, filled = sliding_window_view(flat, window), flat.copy()
        gaps = np.flatnonzero(end_to_end(np.isnan(values), window, 0, False))
        for start in range(0, len(gaps), size := max(1, _CELLS_AT_ONCE // window)):
            rows = gaps[start : start + size]
            filled[rows] = _STATISTICS[self.method.removeprefix("rolling_")](before[rows - window])
        return filled.reshape(values.shape[1], -1)[:, window:].T


def _mean(rows: FloatArray) -> FloatArray:
    observed = ~np.isnan(rows)
    mean: FloatArray = np.where(observed, rows, 0).sum(axis=1) / observed.sum(axis=1)
    return mean


def _mode(rows: FloatArray) -> FloatArray:
    """The smallest of the most frequent values in each row."""
    ordered, places = np.sort(rows, axis=1), np.arange(rows.shape[1])
    is_new = np.ones(rows.shape, dtype=bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    repeats = places - np.maximum.accumulate(is_new * places, axis=1)
    mode: FloatArray = ordered[np.arange(len(rows)), repeats.argmax(axis=1)]
    return mode


def _spline(column: FloatArray) -> FloatArray:
    """Fill the gaps between observations; a cubic would run away beyond them."""
    from scipy.interpolate import CubicSpline

    missing, filled = np.isnan(column), column.copy()
    rows = np.flatnonzero(~missing)
    if 1 < len(rows) < len(column):
        curve = CubicSpline(rows, column[rows], extrapolate=False)
        filled[missing] = curve(np.flatnonzero(missing))
    return filled


_STATISTICS = {"mean": _mean, "median": nan_median, "mode": _mode}
