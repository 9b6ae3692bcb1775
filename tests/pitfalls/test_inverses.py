"""Forecasts come back in the data's scale and season, and no inverse makes NaN in silence."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.dataprocessing import Pipeline
from sktime.forecasting.compose import TransformedTargetForecaster

import tsext.darts
import tsext.sktime
from helpers import sine
from selection import drivers, each, name_of

WAVE = 10 * sine(149, level=10)
GAPPED = WAVE[:125].mask(np.arange(125) == 30)
STEPS = drivers("transform", host="sktime", where=lambda d: d.can("invertible") or d.can("imputer"))


def assert_continues(forecast, steps, tolerance):
    expected = WAVE.iloc[np.add(steps, 124)]
    pd.testing.assert_series_equal(forecast, expected, rtol=tolerance, check_freq=False)


@pytest.mark.parametrize("driver", STEPS, ids=name_of)
def test_wave_continues_through_each_transformer(driver):
    params = driver.params(season_length=12)
    y = GAPPED if driver.can("imputer") else WAVE[:125]
    tolerance = 0.01 if driver.can("lossy") else 1e-6
    pipeline = driver.public(**params) * tsext.sktime.SeasonalNaiveForecaster(season_length=12)
    assert_continues(pipeline.fit(y).predict(range(1, 25)), range(1, 25), tolerance)
    assert_continues(pipeline.predict([3, 7]), [3, 7], tolerance)

    steps = Pipeline([getattr(tsext.darts, driver.estimator.public_names["darts"])(**params)])
    model = tsext.darts.SeasonalNaiveModel(season_length=12)
    model.fit(steps.fit_transform(TimeSeries.from_series(y)))
    assert_continues(
        steps.inverse_transform(model.predict(24)).to_series(), range(1, 25), tolerance
    )


@each("transform", host="sktime", can="needs_history")
def test_inverse_that_needs_the_skipped_steps_refuses_a_sparse_horizon(driver):
    steps = [driver.public(), tsext.sktime.SeasonalNaiveForecaster(season_length=12)]
    pipeline = TransformedTargetForecaster(steps)
    with pytest.raises(ValueError, match="needs every step"):
        pipeline.fit(WAVE[:125]).predict([3, 7])


@each("forecast", host="sktime")
def test_each_forecaster_gets_its_scale_and_season_back(driver):
    sk = tsext.sktime
    cleaning = sk.Imputer() * sk.LogTransformer() * sk.STLTransformer(season_length=12)
    pipeline = (cleaning * driver.make()).fit(GAPPED)
    for steps in (range(1, 25), [3, 7]):
        assert_continues(pipeline.predict(steps), steps, 0.01)


def is_exact_map(driver):
    return driver.can("invertible") and driver.can("pointwise") and not driver.can("lossy")


@each("transform", where=is_exact_map)
@pytest.mark.parametrize("values", [[0, 1, 2, 5], [-3, 0, 4], [7, 7, 7]], ids=str)
def test_zeros_and_negative_values_come_back(driver, values):
    frame = pd.DataFrame({"y": values}, dtype=float)
    for lmbda in (None, -0.5, 0.0, 0.5):
        model = driver.fit(driver.make(lmbda=lmbda), frame)
        restored = driver.invert(model, driver.apply(model, frame))
        np.testing.assert_allclose(restored, frame, rtol=0, atol=1e-9)


@each("transform", where=is_exact_map)
@pytest.mark.parametrize("method", ["apply", "invert"])
def test_value_out_of_range_is_mapped_in_order_or_named(driver, method):
    for lmbda in (-0.5, 0.5, 2.5):
        model = driver.fit(driver.make(lmbda=lmbda), pd.DataFrame({"y": [1.0, 2.0, 5.0]}))
        results = []
        for value in (-5000.0, -5.0, 0.5, 1.0, 5.0, 5000.0):
            try:
                results.append(
                    getattr(driver, method)(model, pd.DataFrame({"y": [value]})).iat[0, 0]
                )
            except ValueError as error:
                if f"the value {value:g} " not in str(error):
                    raise
        assert len(results) >= 2
        assert np.isfinite(results).all()
        assert results == sorted(results)
