"""Darts' series as arrays."""

import numbers
from collections.abc import Sequence

import numpy as np
from darts import TimeSeries

from tsext.adapters import timeline
from tsext.core import FloatArray, IntArray


def label(number: int, count: int, kind: str = "series") -> str:
    """How an error message refers to one of `count` series."""
    return f"the {kind}" if count == 1 else f"{kind} {number}"


def component_order(series: TimeSeries, expected: Sequence[str], name: str) -> IntArray | None:
    """The positions of the components seen in training; None if they are in that order.

    They match by name, or by position if no name is shared: in Darts, each series of a panel
    often has names of its own.
    """
    if series.width == len(expected) == 1:
        return None
    names = series.components.tolist()
    if len(names) == len(expected) and set(names).isdisjoint(expected):
        return None
    return timeline.column_order(names, expected, name)


def floats(series: TimeSeries, expected: Sequence[str], name: str) -> FloatArray:
    """The (time, component) values as float64, in the order of training."""
    if series.is_stochastic:
        raise ValueError(
            f"There are {series.n_samples} samples for each step in {name}, but one is needed. "
            "Reduce them first, for example with median()."
        )
    values = timeline.reorder(series.values(copy=False), component_order(series, expected, name))
    return np.ascontiguousarray(values, dtype=float)


def static_features(series: TimeSeries) -> dict[str, float | str]:
    """The static covariates by name; those of single components also by their position."""
    table = series.static_covariates
    return {
        f"{name}[{number}]" if len(table) > 1 else str(name): (
            float(value) if isinstance(value, numbers.Real) else str(value)
        )
        for name, column in ({} if table is None else table).items()
        for number, value in enumerate(column)
    }
