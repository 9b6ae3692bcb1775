"""Clusterers in sktime."""

from typing import Any

import numpy as np
from sktime.clustering.base import BaseClusterer

from tsext.core import Cases, Clusterer, IntArray
from tsext.sktime._cases import CaseAdapter, as_cases, as_panel, case_class


class ClustererAdapter(CaseAdapter, BaseClusterer):
    """Runs a clusterer core."""

    _core: Clusterer
    _example = """
        >>> from sktime.datasets import load_unit_test
        >>> from tsext.sktime import {name}
        >>> X, _ = load_unit_test(split="train")
        >>> {call}.fit_predict(X).shape
        (20,)
    """

    def fit_predict(self, X: Any, y: Any = None) -> IntArray:
        """Fit, and return each series' cluster."""
        return np.array(self.fit(X)._core.labels_)

    def _check_clusterer_input(self, X: Any, enforce_min_instances: int = 1) -> Any:
        # sktime's check stores what it learns of X, though `predict` must change no state.
        of_training = {name: vars(self)[name] for name in vars(self).keys() & {"_X_metadata"}}
        try:
            return super()._check_clusterer_input(as_panel(X), enforce_min_instances)
        finally:
            self.__dict__.update(of_training)

    def _fit(self, X: Any, y: None = None) -> None:
        cases = as_cases(X)
        self._core, self._columns = self._new_core().fit(cases), cases.columns

    def _predict(self, X: Any, y: None = None) -> IntArray:
        return self._core.predict(as_cases(X, self._columns))

    def _score(self, X: Any, y: Any = None) -> float:
        return self._core.score(as_cases(X, self._columns))

    def _fitted_cases(self, X: Any) -> Cases:
        self.check_is_fitted()
        return as_cases(self._check_clusterer_input(X), self._columns)


def adapt(core: type[Clusterer]) -> type[Any]:
    """Make the core's sktime clusterer."""
    return case_class(ClustererAdapter, core)
