"""Short, new and failed series in a panel."""

import numpy as np
import pytest

from tsext.core import Record
from tsext_builtin.arima import ARIMA, AutoARIMA
from tsext_builtin.linear.linear import Linear
from tsext_builtin.seasonal_naive import SeasonalNaive
from tsext_builtin.var import VAR

PATTERN = np.array([0.5, 1.0, 1.5, 1.0])
LEVELS = np.array([0.1, 0.9])
CORES = [SeasonalNaive, Linear, ARIMA, AutoARIMA, VAR]


def shops(count=6, length=80):
    """Series of different sizes that share a season, with 5% of noise."""
    noise = np.random.default_rng(0).normal(1, 0.05, (count, length, 1))
    season = np.resize(PATTERN, length)[:, None]
    return [Record(10**n * season * noise[n], number=n) for n in range(count)]


def launched(values, number=6):
    return Record(np.array(values, float)[:, None], 80 - len(values), number=number)


def ends(records):
    return [np.array([len(record)]) for record in records]


@pytest.mark.parametrize("make", CORES)
def test_new_product_takes_the_panels_season_and_changes_no_other(make):
    old, new = shops(), launched(200 * PATTERN[1:])
    without, both = make().fit(old), make().fit([*old, new])
    assert (without.fallback_series_, both.fallback_series_) == ([], [6])
    for core in (without, both):
        forecasts = core.predict([*old, new], ends([*old, new]), 8)
        np.testing.assert_allclose(forecasts[6, :, 0], 200 * np.tile(PATTERN, 2), rtol=0.04)
        np.testing.assert_allclose(forecasts[:6], without.predict(old, ends(old), 8))


@pytest.mark.parametrize("values", [[5], [5, 5, 5], [0, 0, 0], [5] * 9])
@pytest.mark.parametrize("make", [Linear, ARIMA])
def test_flat_new_product_gets_a_real_interval(make, values):
    rng, new = np.random.default_rng(0), launched(values)
    old = [Record(rng.poisson(5.0, (80, 1)).astype(float), number=n) for n in range(6)]
    core = make().fit([*old, new])
    low, high = core.quantiles([new], ends([new]), 1, LEVELS).ravel()
    assert 0 <= low <= values[0] < high < 12
    assert high - low > 0.5


def test_intervals_of_new_products_cover():
    rng = np.random.default_rng(0)
    rows = rng.normal(1, 0.2, (500, 88, 1)) * rng.uniform(10, 1000, (500, 1, 1))
    core = Linear().fit([Record(row[:80]) for row in rows[:50]])
    new = [Record(row[77:80], 77) for row in rows[50:]]
    bounds = core.quantiles(new, ends(new), 8, LEVELS)
    truth = rows[50:, 80:]
    assert 0.72 < np.mean((bounds[..., 0] < truth) & (truth < bounds[..., 1])) < 0.92


def test_failed_fit_loses_its_own_series_alone():
    rng = np.random.default_rng(0)
    good, twins = rng.normal(size=(50, 2)), 7 + 0.1 * rng.normal(size=(50, 1)).repeat(2, axis=1)
    records = [Record(twins, label="series 'twins'"), Record(good, number=1)]
    core = VAR().fit(records)
    assert core.fallback_series_ == [0]
    assert "singular: in series 'twins'" in core.failures_[0]
    forecasts, alone = core.predict(records, ends(records), 3), [Record(good)]
    np.testing.assert_allclose(forecasts[0], 7, atol=0.2)
    np.testing.assert_allclose(forecasts[1:], VAR().fit(alone).predict(alone, ends(alone), 3))
    with pytest.raises(ValueError, match="singular"):
        VAR().fit([records[0], Record(twins, number=1)])


def test_model_takes_over_once_a_series_is_long_enough():
    old = shops()
    core, origins = SeasonalNaive(season_length=4).fit(old), [np.array([2, 3, 4, 5])]
    assert core.falls_back(old[:1], origins).tolist() == [True, True, False, False]
    forecasts = core.predict(old[:1], origins, 1).ravel()
    np.testing.assert_allclose(forecasts[:2], PATTERN[2:], rtol=0.1)
    np.testing.assert_array_equal(forecasts[2:], old[0].values[:2, 0])


def test_model_of_one_series_has_no_fallback():
    with pytest.raises(ValueError, match="at least 4 steps to fit"):
        SeasonalNaive(season_length=4).fit([launched([5, 5, 5])])
    core = SeasonalNaive(season_length=4).fit(shops(1))
    with pytest.raises(ValueError, match="at least 4 steps to forecast"):
        core.predict([launched([5, 5, 5])], [np.array([3])], 1)
