"""Classifiers in sktime."""

from typing import Any, ClassVar

from sktime.classification.base import BaseClassifier

from tsext.adapters.cases import class_numbers
from tsext.core import Classifier, FloatArray
from tsext.sktime._cases import SupervisedAdapter, as_cases, case_class


class ClassifierAdapter(SupervisedAdapter, BaseClassifier):
    """Runs a classifier core on the classes' numbers."""

    _tags: ClassVar[dict[str, Any]] = {"capability:predict_proba": True}
    _example = """
        >>> from sktime.datasets import load_unit_test
        >>> from tsext.sktime import {name}
        >>> X, y = load_unit_test(split="train")
        >>> {call}.fit(X, y).predict_proba(X).shape
        (20, 2)
    """

    def _fit(self, X: Any, y: Any) -> None:
        classes, numbers = class_numbers(y)
        self._fit_core(X, numbers, classes.tolist())

    def _predict_proba(self, X: Any) -> FloatArray:
        return self._core.predict(as_cases(X, self._columns))


def adapt(core: type[Classifier]) -> type[Any]:
    """Make the core's sktime classifier."""
    return case_class(ClassifierAdapter, core)
