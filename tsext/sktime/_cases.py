"""sktime's panels as cases, and what the adapters of whole-series tasks share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from tsext.adapters.cases import ColumnKeeper, check_arrays, exposed_methods, is_array_list
from tsext.adapters.columns import column_order, reorder
from tsext.core import CaseLearner, Cases, FloatArray, Supervised
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class

# All are read directly: sktime's conversions between them cost more than many a model.
PANEL_TYPES = ["pd-multiindex", "numpy3D", "df-list", "nested_univ"]


def as_arrays(X: Any) -> Sequence[FloatArray]:
    """A list of (channel, time) or 1-D arrays as (time, channel) arrays."""
    arrays = [np.atleast_2d(np.asarray(one, dtype=float)).T for one in X]
    check_arrays(arrays, "(channel, time)")
    return arrays


def as_panel(X: Any) -> Any:
    """Turn a list of arrays, which sktime does not know, into a panel."""
    if not is_array_list(X):
        return X
    cases = Cases.of(as_arrays(X))
    if not np.ptp(cases.lengths):
        return cases.resampled(cases.usual_length).mT
    numbers = np.arange(len(cases)).repeat(cases.lengths)
    steps = np.arange(len(numbers)) - cases.bounds[numbers]
    return pd.DataFrame(cases.values, pd.MultiIndex.from_arrays([numbers, steps]))


def as_cases(X: Any, columns: Sequence[Any] = ()) -> Cases:
    """Pack a panel, in the order of `columns` if it has the same names."""
    if isinstance(X, np.ndarray):
        return Cases.of(X.swapaxes(1, 2))
    names = list((X[0] if isinstance(X, list) else X).columns)
    # sktime names the columns of each format differently, so other names match by position.
    names = names if set(names).isdisjoint(columns) else list(columns)
    if isinstance(X, list):
        return Cases.of([_ordered(one, names) for one in X], names)
    if X.index.nlevels > 1:
        rows = frames.read(X, names, "X")[0]
        return Cases(rows.values, rows.bounds, names)
    cells = reorder(X.to_numpy(), column_order(X.columns, names, "X"))
    if cells.dtype != object:
        return Cases.of([cells], names)
    return Cases.of([_side_by_side(row) for row in cells], names)


def _ordered(frame: pd.DataFrame, names: Sequence[Any]) -> Any:
    return reorder(frames.floats(frame), column_order(frame.columns, names, "X"))


def _side_by_side(cells: Sequence[Any]) -> Any:
    if len({len(cell) for cell in cells}) > 1 and all(isinstance(c, pd.Series) for c in cells):
        return frames.floats(pd.concat(cells, axis=1, sort=True))
    values = np.full((max(map(len, cells)), len(cells)), np.nan)
    for column, cell in zip(values.T, cells, strict=True):
        column[: len(cell)] = cell
    return values


class CaseAdapter(ColumnKeeper, SktimeAdapter):
    """Comes before sktime's base of classifiers, regressors or clusterers."""

    _tags: ClassVar[dict[str, Any]] = {
        "X_inner_mtype": PANEL_TYPES,
        "capability:multivariate": True,
        "capability:unequal_length": True,
        "capability:missing_values": True,
    }

    _rebuilt: ClassVar[frozenset[str]] = frozenset(
        {"_X_metadata", "_y_metadata", "_y_inner_mtype", "_y_schema", "classifiers_", "regressors_"}
    )

    def __sklearn_tags__(self) -> Tags:
        # sktime's bases lack this, and scikit-learn's searches and cross-validation need it.
        if self._core_class.task == "classify":
            return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
        if self._core_class.task == "regress":
            return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())
        return Tags("clusterer", TargetTags(required=False))

    def _is_trained(self) -> bool:
        return "_core" in vars(self)


class SupervisedAdapter(CaseAdapter):
    """What the adapters of classifiers and regressors share."""

    _core: Supervised
    _tags: ClassVar[dict[str, Any]] = {"capability:categorical_in_X": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a panel, a target for each series and, optionally, a weight for each."""
        # sktime's `fit` takes no weights, and clears all attributes without a double underscore.
        self._sample__weight = sample_weight
        try:
            super().fit(X, np.asarray(y) if isinstance(y, list) else y)  # type: ignore[misc]
        finally:
            del self._sample__weight
        return self

    def _vectorize(self, methodname: str, **kwargs: Any) -> Any:
        if methodname != "fit" or self._sample__weight is None:
            return super()._vectorize(methodname, **kwargs)  # type: ignore[misc]
        # sktime fits a clone to each column of y, but has no way to hand them more than X and y.
        self._y_schema = schema = kwargs["y"][1]
        names = dict.fromkeys(["rowname_default", "colname_default"], self.EST_TYPE_PLURAL)
        clones = schema.vectorize_est(self, method="clone", **names)
        data = {"args": {"y": kwargs["y"]}, "X": kwargs["X"], "sample_weight": self._sample__weight}
        setattr(self, self.VECTORIZATION_ATTR, schema.vectorize_est(clones, "fit", **data, **names))
        return self

    def _internal_convert(self, X: Any, y: Any = None) -> Any:
        return super()._internal_convert(as_panel(X), y)  # type: ignore[misc]

    def _saved(self) -> dict[str, Any]:
        if not self.is_fitted:
            return super()._saved()
        members = vars(self).get(self.VECTORIZATION_ATTR)
        return super()._saved() | {
            "targets": list(self._y_metadata["feature_names"]),
            "members": None if members is None else members.to_numpy().ravel().tolist(),
            "classes": vars(self).get("classes_"),
            "fit_time": self.fit_time_,
        }

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "targets" not in saved:
            return
        # sktime's check of a stand-in for `y` sets all that it needs to give results that form.
        targets = pd.DataFrame(0.0, range(2), saved["targets"])
        _, self._y_metadata, self._y_inner_mtype, schema = self._check_y(targets, True)
        self.fit_time_, self._is_vectorized = saved["fit_time"], schema is not None
        if schema is not None:
            names = dict.fromkeys(["rowname_default", "colname_default"], self.EST_TYPE_PLURAL)
            members = schema.vectorize_est(self, method="clone", **names)
            for column, member in enumerate(saved["members"]):
                members.iat[0, column] = member
            vars(self).update({"_y_schema": schema, self.VECTORIZATION_ATTR: members})
        if (classes := saved["classes"]) is not None:
            self.classes_, self.n_classes_ = classes, len(classes)
            self._class_dictionary = {label: number for number, label in enumerate(classes)}

    def _fit_core(self, X: Any, targets: Any, classes: Sequence[Any] = ()) -> None:
        cases = as_cases(X).with_weights(self._sample__weight)
        self._core, self._columns = self._new_core().fit(cases, targets, classes), cases.columns

    def _fitted_cases(self, X: Any) -> Cases:
        self.check_is_fitted()
        if not self._is_trained():
            raise ValueError(
                f"{type(self).__name__} was fitted on one class, for which sktime trains no model. "
                "Fit it on two or more."
            )
        return as_cases(self._check_convert_X_for_predict(X), self._columns)


def case_class(base: type[CaseAdapter], core: type[CaseLearner]) -> type[Any]:
    """Make the public class of a classifier, regressor or clusterer."""
    is_threaded = "n_jobs" in core.parameter_names()
    return sktime_class(
        base, core, {"capability:multithreading": is_threaded}, **exposed_methods(core)
    )
