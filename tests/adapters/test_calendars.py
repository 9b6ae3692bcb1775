"""The steps that an index without `freq` is found to have, against pandas' own calendars."""

import pickle

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from helpers import sine
from tsext import darts, sktime

HOURS = pd.date_range("2024-01-01", periods=24 * 40, freq="h")
DAYS = pd.date_range("2024-01-01", periods=700)
CALENDARS = {
    "no midnight": pd.date_range("2018-07-01", periods=60).tz_localize(
        "America/Santiago", nonexistent="shift_forward"
    ),
    "two midnights": pd.date_range("2018-09-23", periods=60).tz_localize(
        "America/Havana", ambiguous=np.ones(60, bool)
    ),
    "1st and 15th": pd.date_range("2020-01-01", periods=60, freq="SMS"),
    "15th and last": pd.date_range("2020-01-15", periods=60, freq="SME"),
    "ten-day periods": DAYS[DAYS.day.isin([1, 11, 21])][:60],
    "the 30th": pd.DatetimeIndex(
        [pd.Timestamp("2019-10-30") + pd.DateOffset(months=n) for n in range(60)]
    ),
    "Monday to Saturday": DAYS[DAYS.dayofweek < 6][:60],
    "Sunday to Thursday": DAYS[~DAYS.dayofweek.isin([4, 5])][:60],
    "Monday, Wednesday, Friday": DAYS[DAYS.dayofweek.isin([0, 2, 4])][:60],
    "six hours by the wall clock": pd.date_range("2022-03-22", periods=60, freq="6h").tz_localize(
        "Europe/Berlin"
    ),
    "opening hours": HOURS[(HOURS.hour >= 9) & (HOURS.hour < 13) & (HOURS.dayofweek < 5)][:60],
    "business month ends": pd.date_range("2001", periods=60, freq="BME"),
    "third Fridays": pd.date_range("2001", periods=60, freq="WOM-3FRI"),
    "fortnights": pd.date_range("2001", periods=60, freq="2W-WED"),
    "days of 24 hours": pd.date_range("2022-10-01", periods=60, freq="24h", tz="Europe/Berlin"),
    "quarter seconds": pd.date_range("2001", periods=60, freq="250ms"),
    "time deltas": pd.timedelta_range("1h", periods=60, freq="90s"),
    "two-month periods": pd.period_range("2001-01", periods=60, freq="2M"),
}


@pytest.mark.parametrize("index", CALENDARS.values(), ids=CALENDARS)
@pytest.mark.parametrize("length", [41, 45])
def test_forecasts_have_the_calendars_dates(index, length):
    y = pd.Series(np.arange(60.0), pd.Index(list(index)))
    model = sktime.SeasonalNaiveForecaster(season_length=20).fit(y[:length])
    expected = dict(zip(index[length:], y[length - 20 :], strict=False))
    assert model.predict(range(1, 61 - length)).to_dict() == expected
    for row in range(length, 58):
        model.update(y.iloc[[row]], update_params=False)
    assert model.predict([1, 2]).to_dict() == {index[58]: 38, index[59]: 39}


def test_each_series_of_a_panel_keeps_its_own_calendar():
    indexes = {
        "daily": DAYS[:100],
        "sparse": DAYS[[0, 4, 5, 30, 33, 70]],
        "six days": DAYS[DAYS.dayofweek < 6][:60],
        "Mondays": DAYS[::7][:20],
        "Fridays": DAYS[4::7][:20],
        "months": pd.date_range("2023", periods=9, freq="MS"),
        "one row": DAYS[50:51],
    }
    y = pd.concat({name: pd.Series(1.0, index) for name, index in indexes.items()}).to_frame()
    forecast = sktime.SeasonalNaiveForecaster(season_length=1).fit(y).predict([1])
    assert {key: str(day.date()) for key, day in forecast.index} == {
        "daily": "2024-04-10",
        "sparse": "2024-03-12",
        "six days": "2024-03-11",
        "Mondays": "2024-05-20",
        "Fridays": "2024-05-24",
        "months": "2023-10-01",
        "one row": "2024-02-21",
    }


def jittered(y, seconds):
    shifts = np.random.default_rng(0).uniform(-seconds, seconds, len(y))
    return y.set_axis(y.index + pd.to_timedelta(shifts, "s").round("ms"))


def test_small_jitter_is_snapped_in_fit_batches_and_streams():
    y = sine(700, period=48, freq="5min") + np.random.default_rng(0).normal(0, 0.1, 700)
    moved = jittered(y, 0.9)
    expected = sktime.MahalanobisDetector(causal=True).fit(y[:600]).transform_scores(y[600:])
    for train in (y, moved):
        detector = sktime.MahalanobisDetector(causal=True).fit(train[:600])
        batch = detector.transform_scores(moved[600:])
        stream = pd.concat([detector.update_scores(moved.iloc[[row]]) for row in range(600, 700)])
        for scores in (batch, stream):
            pd.testing.assert_frame_equal(scores, expected.set_axis(moved.index[600:]))
    forecast = sktime.SeasonalNaiveForecaster(season_length=1).fit(moved[:600]).predict([1, 2])
    assert forecast.index.equals(y.index[600:602])


@pytest.mark.parametrize("freq", ["3h", "D", "20min"])
def test_another_spacing_is_refused(freq):
    y, other = sine(200, freq="h"), sine(40, freq=freq)
    other.index += pd.Timedelta(hours=200)
    train, series = TimeSeries.from_series(y), TimeSeries.from_series(other)
    for action in (
        lambda: sktime.LinearForecaster().fit(y).update(other),
        lambda: sktime.MahalanobisDetector().fit(y).transform_scores(other),
        lambda: sktime.MahalanobisDetector(causal=True).fit(y).update(other),
        lambda: sktime.MovingAverageSmoother().fit(y).transform(other),
        lambda: darts.LinearModel(input_chunk_length=8).fit(train).predict(2, series),
        lambda: darts.MahalanobisScorer().fit(train).score(series),
        lambda: darts.STLTransformer(season_length=12).fit(train).transform(series),
    ):
        with pytest.raises(ValueError, match="spacing of h"):
            action()


def test_a_model_of_several_spacings_takes_each_and_any_weekday():
    hourly, weekly, other = (TimeSeries.from_series(sine(60, freq=f)) for f in ("h", "W", "W-WED"))
    model = darts.SeasonalNaiveModel(season_length=12).fit([hourly, weekly])
    assert model.predict(1, other).start_time() == other.end_time() + pd.Timedelta(weeks=1)


@pytest.mark.parametrize(
    "index",
    [
        [100 * year + month for year in range(1949, 1961) for month in range(1, 13)],
        [100 * year + week for year in range(2020, 2023) for week in range(1, 53)],
        [10 * year + quarter for year in range(1990, 2020) for quarter in range(1, 5)],
        DAYS[20:55].strftime("%Y%m%d").astype(int),
        np.r_[0:30, 200:230],
    ],
    ids=["months", "weeks", "quarters", "days", "mostly empty"],
)
def test_integers_that_jump_are_refused(index):
    with pytest.raises(ValueError, match=r"jumps.*to_datetime"):
        sktime.SeasonalNaiveForecaster().fit(pd.Series(1.0, index))


def test_a_missing_year_is_a_gap():
    y = pd.Series(np.arange(30.0), np.arange(1990, 2020)).drop([2000, 2018])
    forecast = sktime.SeasonalNaiveForecaster(season_length=3).fit(y).predict([1, 3])
    assert forecast.to_dict() == {2020: 27, 2022: 29}


@pytest.mark.parametrize("years", [1, -1, 180])
@pytest.mark.parametrize(
    "estimator",
    [
        sktime.SeasonalNaiveForecaster(season_length=1),
        sktime.MovingAverageSmoother(),
        sktime.MahalanobisDetector(causal=True),
    ],
    ids=lambda one: type(one).__name__,
)
def test_a_mistyped_year_is_refused_and_nothing_is_lost(estimator, years):
    y = sine(300, freq="s")
    typo = y[299:].set_axis(y.index[299:] + pd.DateOffset(years=years))
    fitted = estimator.clone().fit(y[:290]).update(y[290:295])
    with pytest.raises(ValueError, match=r"mistyped|in order"):
        fitted.update(typo)
    with pytest.raises(ValueError, match="mistyped"):
        fitted.update(pd.concat([y[295:299], typo]).sort_index())
    assert fitted.update(y[295:]).is_fitted


def test_series_may_end_on_a_day_without_midnight():
    days = CALENDARS["no midnight"]
    assert days[42].hour == 1
    model = sktime.SeasonalNaiveForecaster(season_length=1).fit(pd.Series(1.0, days[:43]))
    assert list(model.predict([1, 2]).index) == list(days[43:45])


@pytest.mark.parametrize(
    "options",
    [{"tz": dateutil.tz.tzutc()}, {"tz": dateutil.tz.tzoffset(None, 3600)}, {"freq": "bh"}],
    ids=["dateutil's UTC", "dateutil's offset", "business hours"],
)
def test_declared_calendars_hold_their_own_rows(options):
    y = pd.Series(np.arange(40.0), pd.date_range("2024-01-01", periods=40, **options))
    model = pickle.loads(pickle.dumps(sktime.SeasonalNaiveForecaster(season_length=1).fit(y[:30])))
    forecast = model.update(y[:38], update_params=False).predict(range(-30, 2))
    assert forecast.to_dict() == y.shift()[7:39].to_dict()


def test_numbered_weeks_are_refused_at_the_turn_of_the_year_but_a_count_may_have_a_gap():
    weeks = pd.Series(1.0, np.r_[202401:202453, 202501:202504])
    model = sktime.SeasonalNaiveForecaster(season_length=1)
    with pytest.raises(ValueError, match="from 202452 to 202501"):
        model.fit(weeks[:52]).update(weeks[52:])
    counted = pd.Series(1.0, np.r_[12000:12025, 12031:12060])
    assert model.fit(counted).predict([1]).index.tolist() == [12060]
