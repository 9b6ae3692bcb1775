"""Forecasters that read a season or the dates continue every kind of index."""

import numpy as np
import pandas as pd

from helpers import sine
from selection import each

FRAME = pd.DataFrame({"y": sine(36).to_numpy() + np.random.default_rng(0).normal(0, 0.1, 36)})


def without_freq(index):
    return pd.Index(list(index), name=index.name)


def ignores_dates(driver):
    return "calendar" not in driver.parameter_names and not driver.can("reads_dates")


@each("forecast", host="sktime", takes="season_length", where=ignores_dates)
def test_season_of_twelve_is_the_same_on_any_calendar(driver):
    expected = driver.run(FRAME, season_length=12)
    for index in driver.indexes(41):
        result = driver.run(FRAME.set_axis(without_freq(index[:36])), season_length=12)
        pd.testing.assert_index_equal(result.index, index[36:], exact=False)
        np.testing.assert_allclose(result, expected)


@each("forecast", host="sktime", takes="calendar")
def test_calendar_inputs_need_no_freq_and_cross_a_clock_change(driver):
    end = pd.Timestamp("2022-10-30 05:00", tz="Europe/Berlin")
    frame = pd.concat([FRAME] * 2)
    for index in (
        pd.date_range("2001", periods=77, freq="MS"),
        pd.date_range(end=end, periods=77, freq="h"),
    ):
        expected, result = (
            driver.run(frame.set_axis(past), calendar=True)
            for past in (index[:72], without_freq(index[:72]))
        )
        pd.testing.assert_index_equal(result.index, index[72:], exact=False)
        np.testing.assert_array_equal(result, expected)
