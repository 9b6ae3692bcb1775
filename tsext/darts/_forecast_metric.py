"""Forecast metrics in Darts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from darts import TimeSeries
from darts.metrics.utils import multi_ts_support, multivariate_support

from tsext.adapters.classes import publish_function
from tsext.core import FloatArray, ForecastMetric, Parameter
from tsext.darts._private import paired_values

_REDUCTION = Callable[..., Any] | None
_HOST_PARAMETERS = (
    Parameter("intersect", bool, True, "Compare the series only where their times overlap."),
    Parameter("q", float | list[float] | None, None, "Quantiles of a sampled forecast to score."),
    Parameter("component_reduction", _REDUCTION, np.nanmean, "Combines the components' errors."),
    Parameter("series_reduction", _REDUCTION, None, "Combines the errors of several series."),
    Parameter("n_jobs", int, 1, "Series scored in parallel."),
    Parameter("verbose", bool, False, "Show a progress bar."),
    Parameter("name", str | None, None, "The progress bar's label."),
)
_EXAMPLE = """
    >>> from darts.utils.timeseries_generation import linear_timeseries
    >>> from tsext.darts import {name}
    >>> series = linear_timeseries(length=10)
    >>> float({name}(series, series[5:]{insample}))
    0.0
"""


def adapt(core: type[ForecastMetric]) -> Callable[..., Any]:
    """Make the core's Darts metric function."""
    name, needs_train = core.public_name("darts"), "needs_training_data" in core.capabilities
    unit = 100.0 if "percentage" in core.capabilities else 1.0
    inputs = ["actual_series", "pred_series", *["insample"] * needs_train]

    def metric(
        actual: TimeSeries, predicted: TimeSeries, *insample: Any, **options: Any
    ) -> FloatArray:
        scorer = core(**{p.name: options[p.name] for p in core.parameters() if p.name in options})
        names = list(actual.components)
        if list(predicted.components) != names and set(predicted.components) == set(names):
            predicted = predicted[names]
        truth, forecasts = paired_values(
            actual, predicted, options.get("intersect", True), options.get("q")
        )
        if not len(truth) or len(truth) != len(forecasts):
            raise ValueError(
                f"{name} got actual values from {actual.start_time()} to {actual.end_time()} and "
                f"a forecast from {predicted.start_time()} to {predicted.end_time()}, which can't "
                "be paired. Pass series that overlap."
            )
        train = None
        if needs_train:
            train = paired_values(insample[0], predicted, False, is_insample=True)[0][..., 0]
        quantiles = np.moveaxis(forecasts, 2, 0).astype(float, copy=False)
        return unit * np.stack([scorer.score(truth[..., 0], one, train) for one in quantiles], 1)

    example = _EXAMPLE.replace("{insample}", ", series" * needs_train)
    public = publish_function(metric, core, inputs, _HOST_PARAMETERS, example)
    wrapped: Callable[..., Any] = multi_ts_support(multivariate_support(public))
    return wrapped
