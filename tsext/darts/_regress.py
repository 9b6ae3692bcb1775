"""Regressors of Darts series."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from darts import TimeSeries
from sklearn.base import RegressorMixin
from sklearn.utils.validation import column_or_1d

from tsext.adapters.cases import exposed_methods
from tsext.adapters.classes import make_class
from tsext.core import FloatArray, Regressor
from tsext.darts._cases import SupervisedAdapter


class RegressorAdapter(RegressorMixin, SupervisedAdapter):
    """Runs a regressor core."""

    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> X = [sine_timeseries(length=20 + n, value_amplitude=n) for n in range(6)]
        >>> {call}.fit(X, range(6)).predict(X).shape
        (6,)
    """

    def fit(self, X: Sequence[TimeSeries], y: Any) -> Self:
        """Learn from series and one number for each."""
        self._fit_core(X, column_or_1d(np.asarray(y, dtype=float)))
        return self

    def predict(self, X: Sequence[TimeSeries]) -> FloatArray:
        """A number for each series."""
        cases = self._fitted_cases(X)
        return self._core.predict(cases)


def adapt(core: type[Regressor]) -> type[Any]:
    """Make the core's regressor of Darts series."""
    return make_class(RegressorAdapter, core, **exposed_methods(core))
