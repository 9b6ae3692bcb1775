"""Classifiers of Darts series."""

from collections.abc import Sequence
from typing import Any, Self

from darts import TimeSeries
from sklearn.base import ClassifierMixin

from tsext.adapters.cases import class_numbers, exposed_methods
from tsext.adapters.classes import make_class
from tsext.core import Classifier, FloatArray
from tsext.darts._cases import SupervisedAdapter


class ClassifierAdapter(ClassifierMixin, SupervisedAdapter):
    """Runs a classifier core on the classes' numbers."""

    _example = """
        >>> from darts.utils.timeseries_generation import sine_timeseries
        >>> from tsext.darts import {name}
        >>> X = [sine_timeseries(length=20 + n, value_frequency=n / 20) for n in range(6)]
        >>> {call}.fit(X, ["slow"] * 3 + ["fast"] * 3).predict_proba(X).shape
        (6, 2)
    """

    def fit(self, X: Sequence[TimeSeries], y: Any, sample_weight: Any = None) -> Self:
        """Learn from series, a label for each and, optionally, a weight for each."""
        classes, numbers = class_numbers(y)
        if len(classes) < 2:
            raise ValueError(f"{type(self).__name__} needs two classes or more, but got {classes}.")
        self._fit_core(X, numbers, sample_weight, classes.tolist())
        self.classes_ = classes
        return self

    def predict_proba(self, X: Sequence[TimeSeries]) -> FloatArray:
        """Each series' probability of each class, in the order of `classes_`."""
        cases = self._fitted_cases(X)
        return self._core.predict(cases)

    def predict(self, X: Sequence[TimeSeries]) -> Any:
        """Each series' most probable class."""
        numbers = self.predict_proba(X).argmax(axis=1)
        return self.classes_[numbers]


def adapt(core: type[Classifier]) -> type[Any]:
    """Make the core's classifier of Darts series."""
    return make_class(ClassifierAdapter, core, **exposed_methods(core))
