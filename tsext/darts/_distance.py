"""Distances between Darts series."""

from collections.abc import Callable
from typing import Any

from darts import TimeSeries

from tsext.adapters.classes import publish_function
from tsext.core import Distance, Parameter
from tsext.darts._cases import as_cases

_RETURN_PATH = Parameter(
    "return_path", bool, False, "For two series, also return the (pair, 2) steps matched up."
)
_EXAMPLE = """
    Two series give a number; a sequence in either place gives an array.

    >>> from darts.utils.timeseries_generation import sine_timeseries
    >>> from tsext.darts import {name}
    >>> series = [sine_timeseries(length=length) for length in (10, 15, 20)]
    >>> {name}(series, series[:2]).shape
    (3, 2)
"""


def adapt(core: type[Distance]) -> Callable[..., Any]:
    """Make the core's function of Darts series."""

    def distance(series: Any, others: Any, *, return_path: bool = False, **params: Any) -> Any:
        measure, first = core(**params), as_cases(series)
        second = first if others is series else as_cases(others, first.columns)
        axes = (0 if isinstance(one, TimeSeries) else slice(None) for one in (series, others))
        result = measure.pairwise(first, second)[*axes]
        return (result, measure.path(first, second)) if return_path else result

    extra = [_RETURN_PATH] * ("path" in core.capabilities)
    return publish_function(distance, core, ["series", "others"], extra, _EXAMPLE)
