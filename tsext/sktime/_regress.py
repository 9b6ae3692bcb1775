"""Regressors in sktime."""

from typing import Any

from sktime.regression.base import BaseRegressor

from tsext.core import FloatArray, Regressor
from tsext.sktime._cases import SupervisedAdapter, as_cases, case_class


class RegressorAdapter(SupervisedAdapter, BaseRegressor):
    """Runs a regressor core."""

    _example = """
        >>> import numpy as np
        >>> from tsext.sktime import {name}
        >>> X = np.random.default_rng(0).normal(size=(20, 2, 30))
        >>> {call}.fit(X, X.mean(axis=(1, 2))).predict(X).shape
        (20,)
    """

    def _fit(self, X: Any, y: Any) -> None:
        self._fit_core(X, y)

    def _predict(self, X: Any) -> FloatArray:
        return self._core.predict(as_cases(X, self._columns))


def adapt(core: type[Regressor]) -> type[Any]:
    """Make the core's sktime regressor."""
    return case_class(RegressorAdapter, core)
