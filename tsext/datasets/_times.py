"""Columns of times, in the spellings of pandas and of spreadsheets."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

_ZONE = r"^(.*\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)$"
_ADVICE = "Write all times like 2016-07-31 13:00:00."


def dates(column: pd.Series, *, day_first: bool | None = None) -> pd.DatetimeIndex:
    """A column of times in one spelling, without a zone. Day and month are never guessed."""
    texts = column.fillna("").astype(str).str.strip()
    distinct = texts.drop_duplicates()
    if not re.match(_ZONE, distinct.iloc[0]):
        times = _parse(distinct, day_first)
    else:
        zones = distinct.str.extract(_ZONE)
        times = _parse(zones[0].fillna(distinct), day_first)
        hours, minutes = (zones[part].astype(float).fillna(0) for part in (2, 3))
        offsets = (60 * hours + minutes) * (1 - 2 * (zones[1] == "-"))
        times = _across_clock_changes(times, pd.to_timedelta(offsets, unit="min"))
    return pd.DatetimeIndex(times.set_axis(distinct)[texts]).tz_localize(None).as_unit("us")


def _parse(texts: pd.Series, day_first: bool | None) -> pd.Series:
    readings = [_read(texts, formats) for formats in _formats(texts, day_first)]
    whole = [one for one in readings if one.notna().all()]
    if not whole:
        line = max(one.index[one.isna()][0] for one in readings)
        found = f"the time {texts[line]!r}" if texts[line] else "no time"
        raise ValueError(f"line {line} has {found}. {_ADVICE}")
    if (differs := whole[0] != whole[-1]).any():
        raise ValueError(
            f"the time {texts[differs].iloc[0]!r} on line {texts.index[differs][0]} may start "
            "with the day or the month. Pass day_first=True or False (--day-first or "
            "--month-first for tsext bench)."
        )
    return whole[0]


def _formats(texts: pd.Series, day_first: bool | None) -> list[str]:
    """The formats that the times may have; two if the day or the month may come first."""
    # Spreadsheets leave out a time of midnight, so look at one that has its hour.
    sample = texts.iloc[int(texts.str.contains(":").argmax())]
    # pandas can't tell the format of a time whose hour on a 12-hour clock isn't its true one.
    sample = re.sub(r"(?i)\d+((?::\d\d)+ ?)[ap]m$", r"10\1AM", sample)
    # Nor that of a year with two digits.
    sample, is_short = re.subn(r"^(\d\d?([./-])\w{1,3}\2)\d\d\b", r"\g<1>2016", sample)
    if re.fullmatch(r"\d{6}", sample):
        return ["%Y%m"]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = {order: guess_datetime_format(sample, order) for order in (False, True)}
    # Nobody writes the day between the year and the month.
    if guesses[False] is None or guesses[False].startswith("%Y"):
        return list(filter(None, ["ISO8601", guesses[False]]))
    orders = guesses if day_first is None else [day_first]
    formats = dict.fromkeys(filter(None, map(guesses.get, orders)))
    return [one.replace("%Y", "%y") if is_short else one for one in formats] or ["ISO8601"]


def _read(texts: pd.Series, spelling: str) -> pd.Series:
    times = pd.to_datetime(texts, format=spelling, errors="coerce")
    day = re.split(" %[HI]", spelling)[0]
    if day != spelling and times.isna().any():
        return times.fillna(pd.to_datetime(texts, format=day, errors="coerce"))
    return times


def _across_clock_changes(local: pd.Series, offsets: pd.Series) -> pd.Series:
    """The local times or else the times at the earliest one's offset, whichever are more even.

    Days stay at midnight in local time, whereas hours would have a gap and a repeat in it.
    """
    instants = (local - offsets).drop_duplicates().sort_values()
    local_steps = local[instants.index].diff().nunique()
    if local_steps <= instants.diff().nunique():
        return local
    return local - offsets + offsets[instants.index[0]]
