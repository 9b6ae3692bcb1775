"""Statistical models on lists of series."""

import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from tsext.darts import ARIMAModel, ThetaModel

DAYS = pd.date_range("2024-01-01", periods=70)


def shops():
    """Series that start alike, and that a model of another would forecast badly."""
    values = np.random.default_rng(0).normal(size=(4, 70)) + 100 * np.arange(1, 5)[:, None]
    values[:, 0] = 250
    return [TimeSeries.from_times_and_values(DAYS, row) for row in values]


def values_of(forecasts):
    return np.stack([one.values() for one in forecasts])


@pytest.fixture(scope="module")
def model():
    return ARIMAModel(order=(1, 0, 0)).fit([one[:60] for one in shops()])


def test_each_series_finds_its_model_in_any_order_and_subset(model):
    series = shops()
    alone = [ARIMAModel(order=(1, 0, 0)).fit(one[:60]).predict(3, one) for one in series]
    for order in ([0, 1, 2, 3], [2, 0, 3, 1], [3, 1], [1, 1, 1, 1, 1]):
        forecasts = pickle.loads(pickle.dumps(model)).predict(3, [series[n] for n in order])
        np.testing.assert_allclose(values_of(forecasts), values_of(alone)[order])
    single = model.predict(3, series[2].astype(np.float32))
    np.testing.assert_allclose(single.values(), alone[2].values(), rtol=1e-5)
    recent = model.predict(3, [one[-20:] for one in series])
    np.testing.assert_allclose(values_of(recent), values_of(alone))


@pytest.mark.parametrize("row", [0, 3, 59])
def test_a_corrected_or_rounded_series_keeps_its_model_at_any_place(model, row):
    arrays = values_of(shops()).round(1)
    arrays[:, row] += 40
    series = [TimeSeries.from_times_and_values(DAYS, one) for one in arrays]
    alone = [
        ARIMAModel(order=(1, 0, 0)).fit(old[:60]).predict(3, new)
        for old, new in zip(shops(), series, strict=True)
    ]
    for order in ([0, 1, 2, 3], [2, 0, 3, 1], [3, 1], [2]):
        forecasts = model.predict(3, [series[n] for n in order])
        np.testing.assert_allclose(values_of(forecasts), values_of(alone)[order])


def test_backtest_of_a_list_equals_those_of_its_series(model):
    series, options = shops(), {"start": 60, "start_format": "position", "retrain": False}
    together = model.historical_forecasts(series, **options)
    alone = (
        ARIMAModel(order=(1, 0, 0)).fit(series[3][:60]).historical_forecasts(series[3], **options)
    )
    np.testing.assert_allclose(together[3].values(), alone.values())


def test_unknown_series_gets_the_fallback_and_a_warning(model):
    with pytest.warns(UserWarning, match="none for 1 of the 2 given, the first at place 1"):
        _, forecast = model.predict(3, [shops()[0], shops()[0] + 5000])
    np.testing.assert_allclose(forecast.values(), 5100, atol=3)


def test_short_series_is_listed_by_its_place():
    series = [*shops(), shops()[0][-1:]]
    model = ThetaModel().fit(series)
    assert model.fallback_series_ == [4]
    np.testing.assert_allclose(model.predict(2, series)[4].values(), 100, atol=3)


def test_slow_movers_find_their_models_in_any_order():
    counts = np.random.default_rng(0).poisson(0.03, (60, 130)).astype(float)
    series = [TimeSeries.from_values(row[: 125 + n % 5]) for n, row in enumerate(counts)]
    model = ThetaModel().fit([one[:-5] for one in series])
    expected = values_of(model.predict(2, series))
    np.testing.assert_array_equal(values_of(model.predict(2, series[::-1])), expected[::-1])
    np.testing.assert_array_equal(model.predict(2, series[7]).values(), expected[7])


def test_a_corrected_series_is_not_taken_for_a_new_product_that_starts_alike():
    series = shops()
    model = ThetaModel().fit([new := series[0][:1], *series])
    corrected = series[1].with_values(series[1].values() + (np.arange(70) == 2)[:, None])
    expected = model.predict(2, series[1]).values()
    for listed, place in (
        ([corrected], 0),
        ([new, series[0], corrected, *series[2:]], 2),
    ):
        np.testing.assert_allclose(model.predict(2, listed)[place].values(), expected, atol=0.05)
