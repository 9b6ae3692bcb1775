"""Daily sales with a row only on the days of a sale."""

import numpy as np
import pandas as pd
import pytest

import tsext.sktime as sk

DAYS = pd.date_range("2024-01-01", periods=200)


def sales(share, seed):
    return pd.Series(1.0, DAYS)[np.random.default_rng(seed).random(len(DAYS)) < share]


def steps_of(model):
    """Each series' distance between its first two forecasts, in days."""
    times = model.predict([1, 2]).index.get_level_values(-1)
    return (times[1::2] - times[::2]).days.tolist()


def naive():
    return sk.SeasonalNaiveForecaster(season_length=1)


def test_a_lone_series_is_daily_though_its_commonest_gap_is_longer():
    gaps = [1, 2, 3, 2, 5, 1, 2, 4, 2, 3, 1, 2, 7, 2]
    assert steps_of(naive().fit(pd.Series(1.0, DAYS[np.cumsum(gaps)]))) == [1]


@pytest.mark.parametrize("shares", [[1, 0.1, 0.02], [0.03]])
def test_every_series_of_a_sparse_panel_is_daily(shares):
    many = {f"item {n}": sales(shares[n % len(shares)], n) for n in range(150)}
    panel = pd.concat(many).to_frame("sales")
    assert set(steps_of(naive().fit(panel))) == {1}


def test_a_weekly_series_stays_weekly_beside_sparse_ones():
    many = {"full": sales(1, 0), "sparse": sales(0.1, 1), "weekly": sales(1, 0)[::7]}
    assert steps_of(naive().fit(pd.concat(many).to_frame("sales"))) == [1, 1, 7]


def test_evenly_spaced_sales_continue_a_sparse_series_but_not_a_full_one():
    later = pd.Series(2.0, DAYS[[152, 155, 158]])
    model = naive().fit(sales(0.3, 0)[: DAYS[150]]).update(later, update_params=False)
    assert model.predict([1]).to_dict() == {DAYS[159]: 2}
    with pytest.raises(ValueError, match="only every 3 steps"):
        naive().fit(sales(1, 0)[:150]).update(later)


def test_a_new_series_takes_the_panels_spacing_or_is_refused():
    model = naive().fit(pd.concat({"old": sales(1, 0)}).to_frame("sales"))
    model.update(pd.concat({"new": sales(1, 0).iloc[[3, 8]]}).to_frame("sales"))
    assert steps_of(model) == [1, 1]
    hourly = pd.Series(1.0, pd.date_range("2024-01-01", periods=30, freq="h"))
    with pytest.raises(ValueError, match="spacing of D, but series 'hourly'"):
        model.update(pd.concat({"hourly": hourly}).to_frame("sales"))


@pytest.mark.parametrize(("unit", "gaps"), [("D", (5, 10)), ("s", (1, 120))])
def test_a_panel_of_irregular_times_is_not_taken_for_a_sparse_one(unit, gaps):
    counts = np.random.default_rng(0).integers(*gaps, size=(200, 30)).cumsum(axis=1)
    many = {n: pd.Series(1.0, pd.to_datetime(one, unit=unit)) for n, one in enumerate(counts)}
    with pytest.raises(ValueError, match="no regular spacing"):
        naive().fit(pd.concat(many).to_frame("sales"))
