"""Notes on a frame that say what it holds, where sktime's conversions and pipelines don't."""

import traceback
from typing import Any

import pandas as pd

#: The values are quantiles, which can't be added up from step to step.
QUANTILES = "quantiles"
#: Some of the series were cases, transformed by a fit of their own that was not kept.
CASES = "cases"
#: sktime made the frame of an array, which has no times.
ARRAY = "array"
#: sktime made the frame of a panel of cases in an array, a list or a nested frame.
UNNAMED = "unnamed"

_KEY, _IN_SAMPLE = "tsext", "tsext_in_sample"


def mark(data: Any, note: str | None) -> Any:
    """Put a note, if there is one, on a pandas object, and return the object."""
    if note and isinstance(data, pd.Series | pd.DataFrame):
        data.attrs = {**data.attrs, _KEY: note}
    return data


def mark_in_sample(forecast: Any, count: int) -> Any:
    """Note that each series' first rows are one-step forecasts, each from the true values."""
    if count and isinstance(forecast, pd.Series | pd.DataFrame):
        forecast.attrs = {**forecast.attrs, _IN_SAMPLE: int(count)}
    return forecast


def n_in_sample(forecast: Any) -> int:
    """The count that `mark_in_sample` noted."""
    return int(getattr(forecast, "attrs", {}).get(_IN_SAMPLE, 0))


def note_on(data: Any) -> str | None:
    """The note on some data."""
    return data.attrs.get(_KEY) if isinstance(data, pd.Series | pd.DataFrame) else None


def is_inverting_quantiles() -> bool:
    """Whether the caller is sktime's own pipeline, with the quantiles of any forecaster.

    Another package's forecaster leaves no note, and the pipeline hands each quantile over as it
    would a point forecast. Only its own argument tells them apart.
    """
    return any(
        frame.f_code.co_name == "_get_inverse_transform" and frame.f_locals.get("mode") == "proba"
        for frame, _ in traceback.walk_stack(None)
    )
