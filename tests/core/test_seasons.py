"""The season finder."""

import numpy as np
import pandas as pd
import pytest

from tsext.core import Record, calendar_periods, find_season, find_seasons


def record(values, freq=None):
    times = freq and pd.date_range("2015-01-01", periods=len(values), freq=freq).to_numpy()
    return Record(np.asarray(values, float)[:, None], times=times)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def sine(length, period):
    return np.sin(2 * np.pi * np.arange(length) / period)


SPIKE = 2 + 80 * np.exp(-np.square((np.arange(1461) % 365.25 - 35) / 3))


@pytest.mark.parametrize(
    ("freq", "length", "periods"),
    [
        ("MS", 30, [12]),
        ("QE", 12, [4]),
        ("SMS", 60, [24]),
        ("W", 120, [52]),
        ("D", 800, [7, 365]),
        ("B", 800, [5, 261]),
        ("bh", 200, [8, 40]),
        ("15min", 1500, [4, 96, 672]),
        ("YS", 30, []),
    ],
)
def test_dates_suggest_periods(freq, length, periods):
    assert calendar_periods(record(np.zeros(length), freq).times) == periods


@pytest.mark.parametrize(
    ("values", "freq", "season"),
    [
        (SPIKE, "D", 365),
        (SPIKE + noise(1461), "D", 365),
        (SPIKE + noise(1461), None, 365),
        (10 * sine(24, 12) + noise(24), "MS", 12),
        (np.tile([9, 1, 2, 5], 3) + 0.2 * noise(12), "QS", 4),
        (np.tile([3, 0, 0, 0, -2], 12) + noise(60), "B", 5),
        (np.tile([0, 1], 10), None, 2),
        (3 * sine(200, 10) + noise(200), "D", 10),
        (sine(1500, 365) + noise(1500), "D", 365),
        (np.where(noise(140, seed=1) > 1, np.nan, 3 * sine(140, 7) + noise(140)), "D", 7),
        (1e-9 * (np.arange(60) + 9 * sine(60, 12)), "MS", 12),
        (np.arange(60), "MS", 1),
        (np.ones(60), "MS", 1),
        (np.full(60, np.nan), "MS", 1),
        ([1, 2, 1], "MS", 1),
    ],
)
def test_season_of_one_series(values, freq, season):
    assert find_season([record(values, freq)]) == season


def test_several_seasons_come_most_useful_first():
    weekend = np.arange(2000) % 168 >= 120
    hourly = [record(5 * sine(2000, 24) + 2 * weekend + noise(2000), "h")]
    assert find_seasons(hourly) == [24, 168]
    daily = [record(SPIKE + sine(1461, 7) + 0.5 * noise(1461), "D")]
    assert (find_season(daily), find_season(daily, longest=100)) == (365, 7)


def test_a_panel_confirms_what_its_series_cannot_alone():
    panel = [record(0.8 * sine(48, 12) + row, "MS") for row in noise(40, 48)]
    assert np.mean([find_season([one]) == 12 for one in panel]) < 0.3
    assert find_season(panel) == 12


@pytest.mark.parametrize(("length", "freq"), [(30, "MS"), (200, None), (1100, "D")])
def test_noise_and_walks_have_no_season(length, freq):
    rows = noise(15, length)
    for kind in (rows, rows.cumsum(axis=1), rows.cumsum(axis=1).cumsum(axis=1), rows > 1.3):
        panel = [record(row, freq) for row in kind]
        assert sum(find_season([one]) > 1 for one in panel) <= 1
        assert find_season(panel) == 1


def test_copies_of_one_walk_are_one_witness():
    panels = [[record(row.cumsum(), "MS")] * 10 for row in noise(20, 60)]
    assert sum(find_season(panel) > 1 for panel in panels) <= 1
