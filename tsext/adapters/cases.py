"""What the adapters of whole-series tasks share in both hosts."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsext.adapters.classes import Adapter
from tsext.core import CaseLearner, FloatArray, IntArray


class ColumnKeeper(Adapter):
    """Saves the names that the columns had in training."""

    _columns: Sequence[Any]
    _rebuilt: ClassVar[frozenset[str]] = frozenset({"_columns"})

    def _saved(self) -> dict[str, Any]:
        columns = {"columns": list(self._columns)} if "_columns" in vars(self) else {}
        return super()._saved() | columns

    def _restore(self, saved: dict[str, Any]) -> None:
        super()._restore(saved)
        if "columns" in saved:
            self._columns = saved["columns"]


def exposed_methods(core: type[CaseLearner]) -> dict[str, Callable[..., Any]]:
    """Methods for the public class that hand a host's series to the core's `exposed` ones."""

    def expose(name: str) -> Callable[..., Any]:
        original = getattr(core, name)

        @functools.wraps(original)
        def method(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            cases = self._fitted_cases(X)
            return original(self._core, self._core.prepare(cases), *args, **kwargs)

        own, cases, *rest = (signature := inspect.signature(original)).parameters.values()
        renamed = cases.replace(name="X", annotation=Any)
        vars(method)["__signature__"] = signature.replace(parameters=[own, renamed, *rest])
        return method

    return {name: expose(name) for name in core.exposed}


def is_array_list(X: Any) -> bool:
    """Whether it is a list, tuple or object array that holds an array or list for each series."""
    is_boxed = isinstance(X, np.ndarray | pd.Series) and X.dtype == object and X.ndim == 1
    is_sequence = is_boxed or isinstance(X, list | tuple)
    return is_sequence and len(X) > 0 and all(isinstance(one, np.ndarray | list) for one in X)


def check_arrays(arrays: Sequence[FloatArray], layout: str) -> None:
    """Refuse (time, channel) arrays that don't match; the user gave them in the host's `layout`."""
    for number, array in enumerate(arrays):
        if array.ndim != 2 or array.shape[1] != arrays[0].shape[1] or not array.size:
            raise ValueError(
                f"Each array must be 1-D or {layout}, with at least one step and the same channels "
                f"as the others, but series {number} is not. Transpose or reshape it."
            )


def class_numbers(labels: Any) -> tuple[NDArray[Any], IntArray]:
    """The sorted classes, with the labels' type, and each label's number among them."""
    labels = np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(
            f"y must hold one label for each series, but has the shape {labels.shape}."
        )
    if (is_missing := pd.isna(labels)).any():
        number = is_missing.argmax()
        raise ValueError(f"The label of series {number} is missing. Leave that series out.")
    if (
        labels.dtype.kind == "f"
        and (labels % 1).any()
        and len(set(labels)) > max(len(labels) / 2, 20)
    ):
        raise ValueError("y looks continuous, as most labels occur once. Use a regressor.")
    return np.unique(labels, return_inverse=True)
