"""Forecast metrics in sktime."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from sktime.performance_metrics.forecasting._base import BaseForecastingErrorMetric

from tsext.adapters import timeline
from tsext.core import CompositeMetric, FloatArray, ForecastMetric, IntArray, Parameter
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
        >>> score = {call}(y, y + 1, y_train=y_train)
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
        core = self._scorer()
        scores = core.score(*_arrays(core, y_true, y_pred, kwargs), weights)
        return self._combine_columns(pd.Series(scores, y_true.columns))

    def _evaluate_by_index(self, y_true: pd.DataFrame, y_pred: pd.DataFrame, **kwargs: Any) -> Any:
        core = self._scorer()
        errors = core.by_step(*_arrays(core, y_true, y_pred, kwargs))
        frame = pd.DataFrame(errors, y_true.index, y_true.columns)
        return self._combine_columns(self._get_weighted_df(frame, **kwargs))

    def _scorer(self) -> Any:
        return self._new_core()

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


class CompositeAdapter(MetricAdapter):
    """Lets sktime average each part of a composite metric, and combines the results."""

    # A config, unlike an attribute, reaches the clones that score each series of a panel.
    _config: ClassVar[dict[str, Any]] = {"part": None}

    def evaluate(self, y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
        """The score of a forecast."""
        return self._combined(MetricAdapter.evaluate, y_true, y_pred, **kwargs)

    def evaluate_by_index(self, y_true: Any, y_pred: Any, **kwargs: Any) -> Any:
        """The score of each step."""
        return self._combined(MetricAdapter.evaluate_by_index, y_true, y_pred, **kwargs)

    def _combined(self, method: Any, *args: Any, **kwargs: Any) -> Any:
        core = self._new_core()
        means = [
            method(self.clone().set_config(part=number), *args, **kwargs)
            for number in range(len(core.parts()))
        ]
        score = core.combine(*(np.asarray(mean, dtype=float) for mean in means))
        if isinstance(like := means[0], pd.Series | pd.DataFrame):
            return type(like)(score, *like.axes)
        return score[()]

    def _scorer(self) -> Any:
        return self._new_core().parts()[self.get_config()["part"]]


def _arrays(
    core: ForecastMetric, y_true: pd.DataFrame, y_pred: pd.DataFrame, kwargs: dict[str, Any]
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    frame, train = kwargs.get("y_train"), None
    if frame is not None:
        train = frames.floats(frame[y_true.columns] if set(frame) == set(y_true) else frame)
    predicted = frames.floats(y_pred)
    if type(core).scored is not ForecastMetric.scored:
        predicted = core.scored(predicted, train, _steps_after(frame, y_true.index))
    return frames.floats(y_true), predicted, train


def _steps_after(train: pd.DataFrame | None, times: pd.Index) -> IntArray:
    """How far each time lies beyond the training data; 1, 2, 3... if the indexes don't tell."""
    if train is not None and times.nlevels == 1:
        steps = timeline.steps_after(train.index, times, "y_train")
        if steps is not None and steps.min() > 0:
            return steps
    return np.arange(1, len(times) + 1)


def adapt(core: type[ForecastMetric]) -> type[Any]:
    """Make the core's sktime metric."""
    tags = {
        "requires-y-train": "needs_training_data" in core.capabilities,
        "lower_is_better": "higher_is_better" not in core.capabilities,
    }
    base = CompositeAdapter if issubclass(core, CompositeMetric) else MetricAdapter
    return sktime_class(base, core, tags)
