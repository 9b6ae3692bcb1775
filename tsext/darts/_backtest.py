"""What Darts' backtests need help with: their first origin, and `data_transformers`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from darts.dataprocessing.transformers import InvertibleDataTransformer, MissingValuesFiller
from darts.utils.ts_utils import series2seq

from tsext.darts._private import forecast_series


def sized_for(model: Any, series: Any, future: Any) -> Any:
    """A twin that knows the data's width, for Darts asks for the shortest length without it."""
    if (encoders := model.initialize_encoders()).future_encoders:
        future = encoders.encode_train(series, None, future, encode_past=False)[1]
    twin = object.__new__(type(model))
    parts = (series2seq(part) or () for part in (series, future))
    widths = [max((one.width for one in part), default=0) for part in parts]
    vars(twin).update(vars(model), _widths=widths)
    return twin


def with_transformers(model: Any, run: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Serve `historical_forecasts`; `run` is Darts' own, and `options` all its arguments."""
    given = options.pop("series")
    series = series2seq(given)
    pipelines = {
        kind: steps if isinstance(steps, Pipeline) else Pipeline([steps])
        for kind, steps in options["data_transformers"].items()
    }
    _check_inverse(pipelines.get("series", ()))
    # Darts would invert the stitched last points as if they were one forecast.
    forecasts = run(series, **options | {"last_points_only": False})
    looks_ahead = any(
        getattr(step, "looks_ahead", isinstance(step, MissingValuesFiller))
        for kind in pipelines.keys() - {"future_covariates"}
        for step in pipelines[kind]
    )
    if looks_ahead and not options["retrain"]:
        # Darts transformed each series whole, which shows these steps the future.
        forecasts = [
            [_from_the_past(model, series, number, one, pipelines, options) for one in leaky]
            for number, leaky in enumerate(forecasts)
        ]
    if options["last_points_only"]:
        forecasts = [_last_points(chunks, options["stride"]) for chunks in forecasts]
    return forecasts[0] if isinstance(given, TimeSeries) else forecasts


def _check_inverse(steps: Iterable[Any]) -> None:
    lacking = [step.name for step in steps if not isinstance(step, InvertibleDataTransformer)]
    if lacking and len(lacking) < len(list(steps)):
        raise ValueError(
            f"{lacking[0]} has no inverse, so Darts would skip that of every step and leave the "
            "forecasts transformed. Use tsext's Imputer or smoothers, or apply it beforehand."
        )


def _from_the_past(
    model: Any,
    series: Sequence[TimeSeries],
    number: int,
    forecast: TimeSeries,
    pipelines: Mapping[str, Pipeline],
    options: Mapping[str, Any],
) -> TimeSeries:
    """Make a forecast again, transforming only what was known at its origin."""
    inputs = {"series": series[number]}
    for kind in ("past_covariates", "future_covariates"):
        if options[kind] is not None:
            inputs[kind] = series2seq(options[kind])[number]
    # As in Darts, steps beyond one chunk read as many later values of the past covariates.
    beyond = max(len(forecast) - model.output_chunk_length, 0)
    origin = forecast.start_time() - model.output_chunk_shift * forecast.freq
    for kind, steps in (("series", 0), ("past_covariates", beyond)):
        if kind in inputs:
            end = inputs[kind].time_index.searchsorted(origin) + steps
            inputs[kind] = inputs[kind][: int(end)]
    for kind in inputs.keys() & pipelines.keys():
        inputs[kind] = pipelines[kind].transform(inputs[kind], series_idx=number)
    passed = ("num_samples", "predict_likelihood_parameters", "random_state")
    forecast = model.predict(
        len(forecast), **inputs, show_warnings=False, **{name: options[name] for name in passed}
    )
    if "series" not in pipelines:
        return forecast
    return pipelines["series"].inverse_transform(
        forecast, partial=True, series_idx=number, insample=inputs["series"]
    )


def _last_points(forecasts: Sequence[TimeSeries], stride: int) -> TimeSeries:
    first = forecasts[0]
    start, step, name = first.end_time(), first.freq * stride, first.time_index.name
    if first.has_range_index:
        times = pd.RangeIndex(start, start + len(forecasts) * step, step, name=name)
    else:
        times = pd.date_range(start, periods=len(forecasts), freq=step, name=name, unit=start.unit)
    values = np.stack([forecast.all_values(copy=False)[-1] for forecast in forecasts])
    return forecast_series(values, first, time_index=times)
