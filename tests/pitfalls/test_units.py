"""Constants and units, for the settings and outputs that the kit's checks leave out."""

import numpy as np

from selection import each
from tsext.testing._driver import waves

CHANGES = [(1e-6, 0), (1e6, 0), (1, 1e9)]


@each("transform", where=lambda driver: driver.can("smoother") or driver.can("imputer"))
def test_smoothed_and_imputed_values_follow_the_units(driver):
    frame = driver.sample()
    expected = driver.run(frame)
    for factor, shift in CHANGES:
        result = (driver.run(factor * frame + shift) - shift) / factor
        np.testing.assert_allclose(result, expected, atol=1e-3)


@each("forecast", host="sktime")
def test_quantiles_follow_the_units_and_keep_a_constant(driver):
    def quantiles(frame):
        model = driver.fit(driver.make(likelihood="gaussian"), frame)
        return model.predict_quantiles(range(1, 6), alpha=[0.1, 0.9])

    expected = quantiles(waves())
    for factor, shift in CHANGES[: 3 - driver.can("multiplicative")]:
        result = (quantiles(factor * waves() + shift) - shift) / factor
        np.testing.assert_allclose(result, expected, rtol=1e-3)
    np.testing.assert_allclose(quantiles(waves().assign(east=7.0))["east"], 7, rtol=1e-6)


@each("forecast", can="multiplicative")
def test_multiplicative_forecast_stays_near_a_huge_level(driver):
    np.testing.assert_allclose(driver.run(waves() + 1e9) - 1e9, 11, atol=6)
