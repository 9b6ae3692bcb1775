"""Reading a series in any host's form, for the functions that need neither host."""

from typing import Any

import pandas as pd

from tsext.adapters import timeline
from tsext.adapters.clock import Clock


def as_frame(data: Any) -> pd.DataFrame:
    """A Series, DataFrame, array or Darts series as floats in time order; samples' median."""
    if hasattr(data, "time_index"):
        data = (data.median(axis=2) if data.is_stochastic else data).to_dataframe()
    frame = pd.DataFrame(data)
    if frame.index.nlevels > 1:
        raise ValueError("This takes one series, but got a panel. Select one with .loc[name].")
    check_frame(frame)
    return frame.astype(float).sort_index()


def check_frame(frame: pd.DataFrame) -> None:
    """Refuse a frame that is empty, has no time index or holds more than numbers."""
    if frame.empty:
        raise ValueError("The series is empty.")
    Clock.of(frame.index.levels[-1] if frame.index.nlevels > 1 else frame.index)
    for name, dtype in frame.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise ValueError(f"The column {name!r} holds {dtype}, not numbers. Leave it out.")


def as_regular_frame(data: Any) -> pd.DataFrame:
    """The same, with a row of NaN for each missing time."""
    frame = as_frame(data)
    index, values = timeline.on_grid(frame.index, frame.to_numpy(), "the series")
    return pd.DataFrame(values, index, frame.columns)
