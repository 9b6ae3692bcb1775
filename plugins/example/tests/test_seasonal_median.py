"""The example's own numbers. The ten promises are checked by `tsext check tsext-example`."""

import pandas as pd
from darts import TimeSeries

import tsext
from tsext.darts import SeasonalMedianModel
from tsext.sktime import SeasonalMedianForecaster


def test_it_is_a_distribution_of_its_own():
    """The registry finds it through its own entry point."""
    (entry,) = [one for one in tsext.all_estimators() if one.name == "SeasonalMedian"]
    assert (entry.plugin, entry.package) == ("seasonal_median", "tsext-example")


def test_an_odd_season_is_ignored_in_both_hosts():
    """The outage in the last season does not reach the forecast."""
    sales = pd.Series([9.0, 10, 20, 30, 12, 22, 32, 0, 0, 900])
    settings = {"season_length": 3, "n_seasons": 3}
    assert SeasonalMedianForecaster(**settings).fit(sales).predict([1, 2, 3, 4]).tolist() == [
        10,
        20,
        32,
        10,
    ]
    forecast = SeasonalMedianModel(**settings).fit(TimeSeries.from_series(sales)).predict(4)
    assert forecast.values()[:, 0].tolist() == [10, 20, 32, 10]
