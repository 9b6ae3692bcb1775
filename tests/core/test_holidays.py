"""Holidays within the stretch of the calendar that a step covers."""

import numpy as np
import pandas as pd
import pytest

from tsext.core import count_dates, holiday_inputs, step_in_days


def marked(freq, name, country="US", start="2023-01-01"):
    times = pd.date_range(start, "2023-12-31", freq=freq)
    inputs = holiday_inputs(times.to_numpy(), country, step_in_days(times.to_numpy()))
    return times[inputs[name] > 0].strftime("%m-%d").tolist()


@pytest.mark.parametrize(
    ("freq", "suffix", "labels"),
    [
        ("12h", "", ["11-23", "11-23"]),
        ("D", "", ["11-23"]),
        ("B", "", ["11-23"]),
        ("W-SUN", "", ["11-19"]),
        ("W-SUN", ", ending", ["11-26"]),
        ("SMS", "", ["11-15"]),
        ("SME", ", ending", ["11-30"]),
        ("MS", "", ["11-01"]),
        ("BME", "", ["11-30"]),
        ("QS", "", ["10-01"]),
        ("QE", "", ["12-31"]),
    ],
)
def test_thanksgiving_falls_in_its_step(freq, suffix, labels):
    assert marked(freq, f"Thanksgiving Day{suffix}") == labels


def test_subdivisions_and_unknown_countries():
    assert marked("D", "Epiphany", "DE-BY") == ["01-06"]
    with pytest.raises(KeyError):
        marked("D", "Epiphany", "DE")
    with pytest.raises(ValueError, match="country_holidays='Atlantis'"):
        marked("D", "Epiphany", "Atlantis")


def test_a_month_counts_its_own_days():
    months = np.array(["2023-03-01", "2023-02-01", "2023-03-01"], dtype="M8[s]")
    dates = {
        "sale": ["2023-02-28", "2023-03-01", "2023-03-31", "2023-04-01"],
        "old": ["2001-01-01"],
    }
    assert {name: one.tolist() for name, one in count_dates(months, dates, 31).items()} == {
        "sale": [2, 1, 2]
    }
