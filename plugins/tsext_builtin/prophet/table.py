"""The table that Prophet is given: times, covariates, and the regressors that tsext adds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tsext.core import FloatArray, IntArray, Model, Record, count_dates, holiday_inputs

if TYPE_CHECKING:
    import pandas as pd

_HOUR = np.timedelta64(1, "h")
_LONGEST_SMOOTH, _FEWEST_SEASONS = 20, 8


def make_table(model: Model, record: Record, rows: IntArray) -> "pd.DataFrame":
    """The column "ds", covariates "x0"..., seasonal waves "s0"... and holidays "h0"...

    A series without dates gets an hour a step.
    """
    import pandas as pd

    steps = record.offset + rows
    counted = np.datetime64("2000-01-01T00", "s") + steps * _HOUR
    times = counted if record.times is None else record.times[rows]
    # Seasons count steps, since months and business days are not evenly spaced in time.
    waves = [
        wave(2 * np.pi * harmonic * steps / period)
        for period, order in model["seasons"]
        for harmonic in range(1, order + 1)
        for wave in (np.sin, np.cos)
    ]
    waves += [model["profile"].take(steps, mode="wrap")] if len(model["profile"]) else []
    found = holiday_columns(model, times)
    kinds = {
        "x": [] if record.future is None else np.nan_to_num(record.future[rows]).T,
        "s": waves,
        "h": [found.get(name, np.zeros(len(rows))) for name in model["holidays"]],
    }
    columns = {f"{kind}{k}": one for kind, some in kinds.items() for k, one in enumerate(some)}
    return pd.DataFrame(columns | {"ds": times})


def mean_season(record: Record, period: int) -> FloatArray:
    """Each phase's mean departure from its season's mean, for a shape too sharp for the waves.

    Covariates with the same rhythm would otherwise be credited with it. It is empty for a short
    season, or for one that is seen too seldom.
    """
    if period <= _LONGEST_SMOOTH or len(record) < _FEWEST_SEASONS * period:
        return np.empty(0)
    start = len(record) % period
    seasons = record.values[start:, 0].reshape(-1, period)
    profile = np.nanmean(seasons - np.nanmean(seasons, axis=1, keepdims=True), axis=0)
    return np.asarray(np.roll(np.nan_to_num(profile), record.offset + start))


def holiday_columns(model: Model, times: Any) -> dict[str, Any]:
    """The days of each of the country's and the user's holidays within each step."""
    found = holiday_inputs(times, model["country"], model["step"]) if model["country"] else {}
    return found | count_dates(times, model["dates"], model["step"])


def listed_dates(holidays: "pd.DataFrame") -> dict[str, Any]:
    """The days of each holiday in Prophet's kind of table, with their windows."""
    import pandas as pd

    if absent := {"holiday", "ds"}.difference(holidays):
        raise ValueError(f"Prophet's table of holidays lacks the column {min(absent)!r}.")
    days = pd.to_datetime(holidays["ds"]).to_numpy().astype("M8[D]")
    windows = holidays.reindex(columns=["lower_window", "upper_window"]).fillna(0).to_numpy(int)
    dates: dict[str, list[Any]] = {}
    for name, day, (lower, upper) in zip(holidays["holiday"], days, windows, strict=True):
        dates.setdefault(f"{name} (listed)", []).extend(day + np.arange(lower, upper + 1))
    return {name: np.array(listed).astype(int) for name, listed in dates.items()}
