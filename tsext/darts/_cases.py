"""Sequences of Darts series as cases, and scikit-learn estimators over them."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from darts import TimeSeries
from sklearn.base import BaseEstimator

from tsext.adapters.cases import ColumnKeeper, check_arrays, is_array_list
from tsext.core import Cases, Supervised
from tsext.darts import _series


def as_cases(X: Any, columns: Sequence[str] = ()) -> Cases:
    """Pack a series, or several series or arrays, in the order of `columns` or of the first."""
    if is_array_list(X):
        arrays = [np.atleast_2d(np.asarray(one, dtype=float).T).T for one in X]
        check_arrays(arrays, "(time, component)")
        return Cases.of(arrays)
    series = [X] if isinstance(X, TimeSeries) else list(X)
    for one in series:
        if not isinstance(one, TimeSeries):
            raise ValueError(
                f"X must be a sequence of TimeSeries, but holds a {type(one).__name__}. The class "
                "of the same name in tsext.sktime takes arrays and frames."
            )
    columns = columns or (list(series[0].components) if series else [])
    arrays = [_series.floats(one, columns, f"series {number}") for number, one in enumerate(series)]
    return Cases.of(arrays, columns)


class CaseAdapter(ColumnKeeper, BaseEstimator):
    """Darts has no tasks on whole series, so these estimators are scikit-learn's kind."""

    _columns: Sequence[str]
    _host: ClassVar[str] = "darts"

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_trained()

    def _is_trained(self) -> bool:
        return "_core" in vars(self)

    def _fitted_cases(self, X: Sequence[TimeSeries]) -> Cases:
        self._require_fit()
        return as_cases(X, self._columns)


class SupervisedAdapter(CaseAdapter):
    """What the adapters of classifiers and regressors share."""

    _core: Supervised

    def _fit_core(
        self, X: Sequence[TimeSeries], targets: Any, sample_weight: Any, classes: Sequence[Any] = ()
    ) -> None:
        cases = as_cases(X).with_weights(sample_weight)
        self._core, self._columns = self._new_core().fit(cases, targets, classes), cases.columns
