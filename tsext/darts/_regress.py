"""Regressors of Darts series."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from darts import TimeSeries
from sklearn.base import RegressorMixin, clone
from sklearn.utils.validation import column_or_1d

from tsext.adapters.cases import exposed_methods
from tsext.adapters.classes import make_class
from tsext.core import Cases, FloatArray, Regressor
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

    def fit(self, X: Sequence[TimeSeries], y: Any, sample_weight: Any = None) -> Self:
        """Learn from series, a number or a row of numbers for each and, optionally, a weight.

        Each of several targets gets a regressor of its own, in `estimators_`.
        """
        targets = np.asarray(y, dtype=float)
        if targets.ndim == 2 and targets.shape[1] > 1:
            self.estimators_ = [clone(self).fit(X, column, sample_weight) for column in targets.T]
            self.__dict__.pop("_core", None)
        else:
            self._fit_core(X, column_or_1d(targets), sample_weight)
            self.__dict__.pop("estimators_", None)
        return self

    def predict(self, X: Sequence[TimeSeries]) -> FloatArray:
        """A number for each series, or a row of them after a fit on several targets."""
        if "estimators_" in vars(self):
            return np.column_stack([one.predict(X) for one in self.estimators_])
        cases = self._fitted_cases(X)
        return self._core.predict(cases)

    def _is_trained(self) -> bool:
        return super()._is_trained() or "estimators_" in vars(self)

    def _fitted_cases(self, X: Sequence[TimeSeries]) -> Cases:
        if "estimators_" in vars(self):
            raise ValueError(
                f"This {type(self).__name__} was fitted on several targets. Call the method on one "
                "of its estimators_."
            )
        return super()._fitted_cases(X)


def adapt(core: type[Regressor]) -> type[Any]:
    """Make the core's regressor of Darts series."""
    return make_class(RegressorAdapter, core, **exposed_methods(core))
