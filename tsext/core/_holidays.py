"""Holidays as inputs. A step is a stretch of the calendar, and counts the holidays within it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsext.core._record import FloatArray

Times = NDArray[np.datetime64]

_DAYS_IN_A_MONTH = 30.44


def step_in_days(times: Times) -> float:
    """The usual distance between one series' timestamps; 1 for business days."""
    return float(np.median(np.diff(times) / np.timedelta64(1, "D"))) if len(times) > 1 else 1.0


def holiday_inputs(times: Times, country: str, step: float) -> dict[str, FloatArray]:
    """For each of a country's holidays, by name, its days within each step.

    Parameters
    ----------
    times : ndarray of datetime64
        The steps' timestamps, in any order.
    country : str
        An ISO code such as 'DE', or one with a subdivision such as 'DE-BY'.
    step : float
        The series' `step_in_days`.

    Returns
    -------
    dict of ndarray of shape (time,)
        Only the holidays that fall in some step, so store the names at `fit`. See `count_dates`.
    """
    first, last = (
        int(year) + 1970 for year in np.array([times.min(), times.max()], "M8[Y]").view(int)
    )
    return count_dates(times, _holidays(country, first - 1, last + 1), step)


def count_dates(
    times: Times, dates: Mapping[str, Sequence[Any]], step: float
) -> dict[str, FloatArray]:
    """For each named list of dates, how many lie within each step; lists with none are left out.

    The timestamp of a week may be its first day or its last. So with steps between a day and a
    month, each name also has a twin, "NAME, ending", for the stretch that ends on the timestamp.
    """
    days, places = np.unique(times.astype("M8[D]"), return_inverse=True)
    inputs = {}
    for suffix, (starts, stops) in _stretches(days, step).items():
        for name, listed in dates.items():
            ordered = np.unique(np.array(listed, dtype="M8[D]"))
            counts = ordered.searchsorted(stops) - ordered.searchsorted(starts)
            if counts.any():
                inputs[name + suffix] = counts.astype(np.float32)[places]
    return inputs


def _stretches(days: Times, step: float) -> dict[str, tuple[Times, Times]]:
    """The first day of each step and the day after its last, under each reading of the labels."""
    months, day = days.astype("M8[M]"), np.timedelta64(1, "D")
    first, following = months.astype(days.dtype), (months + 1).astype(days.dtype)
    middle = first + 14 * day
    if step < 1.5:
        return {"": (days, days + day)}
    n_months = round(step / _DAYS_IN_A_MONTH)
    if n_months and abs(step - n_months * _DAYS_IN_A_MONTH) < 2:
        starts = np.where(days > middle, months + 1 - n_months, months)
        return {"": (starts.astype(days.dtype), (starts + n_months).astype(days.dtype))}
    if 14 < step <= 17:
        after, before = (
            np.where(days < middle, middle, following),
            np.where(days > middle, middle + day, first),
        )
        return {"": (days, after), ", ending": (before, days + day)}
    length = round(step) * day
    return {"": (days, days + length), ", ending": (days + day - length, days + day)}


@functools.lru_cache(maxsize=16)
def _holidays(country: str, first_year: int, last_year: int) -> dict[str, list[Any]]:
    import holidays

    code, _, subdivision = country.partition("-")
    years = range(first_year, last_year + 1)
    try:
        # Names are stored with a model, so they must not follow the machine's language.
        calendar = holidays.country_holidays(code, subdivision or None, years, language="en_US")
    except NotImplementedError as error:
        raise ValueError(
            f"There are no holidays for country_holidays={country!r}. Give an ISO code, such as "
            "'US', 'DE' or 'DE-BY'."
        ) from error
    dates: dict[str, list[Any]] = {}
    for date in sorted(calendar):
        for name in calendar.get_list(date):
            dates.setdefault(name, []).append(date)
    return dates
