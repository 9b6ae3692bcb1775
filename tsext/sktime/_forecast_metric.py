"""Forecast metrics in sktime."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from sktime.performance_metrics.forecasting._base import BaseForecastingErrorMetric

from tsext.core import FloatArray, ForecastMetric, Parameter
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class


class MetricAdapter(SktimeAdapter, BaseForecastingErrorMetric):
    """Runs a forecast-metric core."""

    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter(
            "multioutput",
            Literal["uniform_average", "raw_values"] | Sequence[float],
            "uniform_average",
            "Average the columns' errors, keep them apart, or weight them.",
        ),
        Parameter(
            "multilevel",
            Literal["uniform_average", "uniform_average_time", "raw_values"],
            "uniform_average",
            "Average a panel's errors by series, pool all steps, or keep the series apart.",
        ),
        Parameter("by_index", bool, False, "Make a call return the error at each step."),
    )
    _example = """
        >>> import pandas as pd
        >>> from tsext.sktime import {name}
        >>> y_train, y = pd.Series([1.0, 4.0, 2.0]), pd.Series([3.0, 5.0], index=[3, 4])
        >>> float({call}(y, y, y_train=y_train))
        0.0
    """

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the core's tiny settings, for sktime's checks."""
        return [*super().get_test_params(), {"multilevel": "uniform_average_time"}]

    def _init_host(self) -> None:
        BaseForecastingErrorMetric.__init__(self, self.multioutput, self.multilevel, self.by_index)

    def _evaluate(self, y_true: pd.DataFrame, y_pred: pd.DataFrame, **kwargs: Any) -> Any:
        weights = kwargs.get("sample_weight")
        weights = None if weights is None else np.asarray(weights, dtype=float)
        scores = self._new_core().score(*_arrays(y_true, y_pred, kwargs), weights)
        return self._combine_columns(pd.Series(scores, y_true.columns))

    def _evaluate_by_index(self, y_true: pd.DataFrame, y_pred: pd.DataFrame, **kwargs: Any) -> Any:
        errors = self._new_core().by_step(*_arrays(y_true, y_pred, kwargs))
        frame = pd.DataFrame(errors, y_true.index, y_true.columns)
        return self._combine_columns(self._get_weighted_df(frame, **kwargs))

    def _combine_columns(self, errors: Any) -> Any:
        weights = self.multioutput
        if not isinstance(weights, str):
            weights = np.asarray(weights) / np.sum(weights)
        return self._handle_multioutput(errors, weights)

    def _check_consistent_input(
        self, y_true: pd.DataFrame, y_pred: pd.DataFrame, *args: Any
    ) -> Any:
        # sktime would pair reordered columns by position.
        if y_true.columns.is_unique and set(y_true.columns) == set(y_pred.columns):
            y_pred = y_pred[y_true.columns]
        return super()._check_consistent_input(y_true, y_pred, *args)


def _arrays(
    y_true: pd.DataFrame, y_pred: pd.DataFrame, kwargs: dict[str, Any]
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    train = kwargs.get("y_train")
    if train is not None:
        train = frames.floats(train[y_true.columns] if set(train) == set(y_true) else train)
    return frames.floats(y_true), frames.floats(y_pred), train


def adapt(core: type[ForecastMetric]) -> type[Any]:
    """Make the core's sktime metric."""
    tags = {"requires-y-train": "needs_training_data" in core.capabilities}
    return sktime_class(MetricAdapter, core, tags)
