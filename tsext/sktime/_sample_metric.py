"""Metrics of forecast distributions in sktime."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from sktime.performance_metrics.forecasting.probabilistic._classes import (
    _BaseDistrForecastingMetric,
)

from tsext.core import FloatArray, Parameter, SampleMetric
from tsext.sktime import _frames as frames
from tsext.sktime._base import SktimeAdapter, sktime_class

# Any distribution but an empirical one is read at this many evenly spaced quantiles.
_ATOMS = 200


class SampleMetricAdapter(SktimeAdapter, _BaseDistrForecastingMetric):
    """Scores what `predict_proba` returns."""

    _host_parameters: ClassVar[Sequence[Parameter]] = (
        Parameter(
            "multioutput",
            Literal["uniform_average", "raw_values"],
            "uniform_average",
            "Average the columns' errors, or keep them apart.",
        ),
    )
    _example = """
        >>> import pandas as pd
        >>> from skpro.distributions import Normal
        >>> from tsext.sktime import {name}
        >>> y = pd.DataFrame([3.0, 5.0])
        >>> score = {call}(y, Normal(y.to_numpy(), 1.0))
    """

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return the core's tiny settings, for sktime's checks."""
        return [*super().get_test_params(), {"multioutput": "raw_values"}]

    def _init_host(self) -> None:
        _BaseDistrForecastingMetric.__init__(self, self.multioutput)

    def evaluate(self, y_true: Any, y_pred: Any, multioutput: Any = None, **kwargs: Any) -> Any:
        """The mean score over the steps."""
        means = self.evaluate_by_index(y_true, y_pred).mean()
        is_averaged = (multioutput or self.multioutput) == "uniform_average"
        return means.mean() if is_averaged else means.to_frame().T

    def evaluate_by_index(
        self, y_true: Any, y_pred: Any, multioutput: Any = None, **kwargs: Any
    ) -> Any:
        """The score of each step and column."""
        if not hasattr(y_pred, "quantile") or isinstance(y_pred, pd.Series | pd.DataFrame):
            raise TypeError(f"{type(self).__name__} scores the result of predict_proba.")
        actual = pd.DataFrame(y_true)
        if set(actual.columns) == set(y_pred.columns):
            actual = actual[y_pred.columns]
        if actual.shape != y_pred.shape:
            raise ValueError(f"y_true has the shape {actual.shape}, but y_pred has {y_pred.shape}.")
        errors = self._new_core().by_step(frames.floats(actual), _atoms(y_pred))
        return pd.DataFrame(errors, actual.index, actual.columns)


def _atoms(distribution: Any) -> FloatArray:
    """Equally likely values, as (time, column, value)."""
    if type(distribution).__name__ == "Empirical" and distribution.weights is None:
        table = distribution.spl[distribution.columns].unstack(0).reindex(distribution.index)
    else:
        table = distribution.quantile(list((np.arange(_ATOMS) + 0.5) / _ATOMS))
    return frames.floats(table).reshape(*distribution.shape, -1)


def adapt(core: type[SampleMetric]) -> type[Any]:
    """Make the core's sktime metric."""
    return sktime_class(SampleMetricAdapter, core, {})
