"""Clusterers of Darts series."""

from collections.abc import Sequence
from typing import Any, Self

from darts import TimeSeries
from sklearn.base import ClusterMixin

from tsext.adapters.cases import exposed_methods
from tsext.adapters.classes import make_class
from tsext.core import Clusterer, IntArray
from tsext.darts._cases import CaseAdapter, as_cases


class ClustererAdapter(ClusterMixin, CaseAdapter):
    """Runs a clusterer core."""

    _core: Clusterer
    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> X = [sine_timeseries(length=20 + n, value_frequency=n / 20) for n in range(1, 9)]
        >>> {call}.fit_predict(X).shape
        (8,)
    """

    def fit(self, X: Sequence[TimeSeries], y: Any = None) -> Self:
        """Find the clusters of the series; `y` is ignored."""
        cases = as_cases(X)
        self._core, self._columns = self._new_core().fit(cases), cases.columns
        return self

    def predict(self, X: Sequence[TimeSeries]) -> IntArray:
        """The number of each series' nearest centre."""
        cases = self._fitted_cases(X)
        return self._core.predict(cases)

    def score(self, X: Sequence[TimeSeries], y: Any = None) -> float:
        """Minus the series' summed distances to their centres; `y` is ignored."""
        cases = self._fitted_cases(X)
        return self._core.score(cases)


def adapt(core: type[Clusterer]) -> type[Any]:
    """Make the core's clusterer of Darts series."""
    return make_class(ClustererAdapter, core, **exposed_methods(core))
