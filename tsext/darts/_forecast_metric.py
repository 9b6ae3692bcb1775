"""Forecast metrics in Darts."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from darts import TimeSeries
from darts.metrics.utils import multi_ts_support, multivariate_support

from tsext.adapters.classes import publish_function
from tsext.core import CompositeMetric, Core, FloatArray, ForecastMetric, Parameter, SampleMetric
from tsext.darts._private import paired_values, time_axis

_REDUCTION = Callable[..., Any] | None
HOST_PARAMETERS = (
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
    >>> score = {name}(series, series[5:] + 1{insample})
"""


def adapt(core: type[ForecastMetric]) -> Callable[..., Any]:
    """Make the core's Darts metric function."""
    whole = _function(core, lambda scorer: scorer)
    if not issubclass(core, CompositeMetric):
        return whole

    @functools.cache
    def part(number: int) -> Callable[..., Any]:
        return _function(core, lambda scorer: scorer.parts()[number])

    @functools.wraps(whole)
    def combined(*args: Any, **kwargs: Any) -> Any:
        scorer: Any = core_from(core, kwargs)
        means = [part(number)(*args, **kwargs) for number in range(len(scorer.parts()))]
        if isinstance(means[0], list):
            return [scorer.combine(*of_series)[()] for of_series in zip(*means, strict=True)]
        return scorer.combine(*means)[()]

    return combined


def core_from(core: type[Core], options: dict[str, Any]) -> Any:
    """A core with those keywords of a call that are its own."""
    return core(**{name: options[name] for name in options.keys() & core.parameter_names()})


def paired(
    name: str, actual: TimeSeries, predicted: TimeSeries, options: dict[str, Any]
) -> tuple[FloatArray, FloatArray]:
    """The (time, component) actual values, and the predicted ones with a last axis of samples."""
    if actual.width > 1:
        names, given = actual.components.tolist(), predicted.components.tolist()
        if given != names and set(given) == set(names):
            predicted = predicted[names]
    # Without quantiles, Darts hands over every sample.
    truth, forecasts = paired_values(
        actual, predicted, options.get("intersect", True), options.get("q")
    )
    if not len(truth) or len(truth) != len(forecasts):
        raise ValueError(
            f"{name} got actual values from {actual.start_time()} to {actual.end_time()} and "
            f"a prediction from {predicted.start_time()} to {predicted.end_time()}, which can't "
            "be paired. Pass series that overlap."
        )
    return truth[..., 0], forecasts


def _function(
    core: type[ForecastMetric], select: Callable[[Any], ForecastMetric]
) -> Callable[..., Any]:
    """The Darts function of a core, or of the part of it that `select` picks."""
    takes_samples = issubclass(core, SampleMetric)
    name, needs_train = core.public_name("darts"), "needs_training_data" in core.capabilities
    unit = 100.0 if "percentage" in core.capabilities else 1.0
    inputs = ["actual_series", "pred_series", *["insample"] * needs_train]

    def metric(
        actual: TimeSeries, predicted: TimeSeries, *insample: Any, **options: Any
    ) -> FloatArray:
        scorer = select(core_from(core, options))
        truth, forecasts = paired(name, actual, predicted, options)
        train = None
        if needs_train:
            train = paired_values(insample[0], predicted, False, is_insample=True)[0][..., 0]
        # The shared times may start after the forecast does.
        late = time_axis(predicted).searchsorted(actual.start_time()) if needs_train else 0
        steps, forecasts = late + np.arange(1, len(truth) + 1), forecasts.astype(float, copy=False)
        scores = [
            scorer.score(truth, scorer.scored(one, train, steps), train)
            for one in (forecasts[None] if takes_samples else forecasts.transpose(2, 0, 1))
        ]
        return unit * np.array(scores).T

    example = _EXAMPLE.replace("{insample}", ", series" * needs_train)
    options = [p for p in HOST_PARAMETERS if p.name != "q" or not takes_samples]
    public = publish_function(metric, core, inputs, options, example)
    wrapped: Callable[..., Any] = multi_ts_support(multivariate_support(public))
    return wrapped
