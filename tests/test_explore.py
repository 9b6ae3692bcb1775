import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from scipy.signal import lfilter
from statsmodels.tsa import stattools

from helpers import sine
from tsext import explore


def noise(length=2000, seed=0):
    return np.random.default_rng(seed).normal(size=length)


@pytest.mark.parametrize("wrap", [pd.Series, np.asarray, TimeSeries.from_values])
def test_correlations_equal_statsmodels(wrap):
    values = lfilter([1], [1, -0.6], noise(200))
    table = explore.correlations(wrap(values), 10, confidence=0.9)
    for name, options in (("acf", {}), ("pacf", {"method": "ywm"})):
        expected, limits = getattr(stattools, name)(values, nlags=10, alpha=0.1, **options)[:2]
        np.testing.assert_allclose(table[name], expected)
        np.testing.assert_allclose(table[f"{name}_band"], limits[:, 1] - expected, atol=1e-12)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (lfilter([1], [1, -0.5, -0.2], noise()), {"p": 2, "d": 0}),
        (lfilter([1, 0.7], [1], noise()), {"d": 0, "q": 1}),
        (noise().cumsum(), {"p": 0, "d": 1, "q": 0}),
        (noise().cumsum().cumsum(), {"d": 2}),
        (np.arange(50.0), {"p": 0, "d": 1, "q": 0}),
        (np.ones(50), {"p": 0, "d": 0, "q": 0}),
    ],
)
def test_suggested_orders(values, expected):
    order = explore.suggest_order(values)._asdict()
    assert {name: order[name] for name in expected} == expected


def test_stationarity_of_each_column():
    tables = explore.stationarity(pd.DataFrame({"noise": noise(), "walk": 1e9 + noise().cumsum()}))
    assert tables["noise"]["stationary"].to_dict() == {"adf": True, "kpss": True}
    assert tables["walk"]["stationary"].to_dict() == {"adf": False, "kpss": False}
    expected = stattools.adfuller(noise().cumsum(), result_object=False)[1]
    assert tables["walk"].loc["adf", "p_value"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("values", "periods"),
    [
        (sine(125), [12]),
        (sine(40), [12]),
        (sine(600, 144), [144]),
        (sine(1500, 365), [365]),
        (sine(2000, 12) + sine(2000, 8) + noise(), [24]),
        (sine(100, 7) + np.arange(100), [7]),
        (2 * sine(2000, 24) + sine(2000, 168) + noise(), [24, 168]),
        (sine(2000, 24) + 1.5 * sine(2000, 12) + noise(), [24]),
        (10 * sine(2000, 52) + noise().cumsum(), [52]),
        (sine(200).drop(sine(200).index[50:57]), [12]),
        (np.tile([0.0, 1], 30), [2]),
        (np.ones(50), []),
        (np.arange(50.0), []),
    ],
)
def test_dominant_periods(values, periods):
    assert explore.dominant_periods(values) == periods


@pytest.mark.parametrize("length", [30, 200, 3000])
def test_noise_and_walks_rarely_show_a_period(length):
    series = [noise(length, seed) for seed in range(30)]
    assert sum(bool(explore.dominant_periods(x)) for x in [*series, *np.cumsum(series, 1)]) <= 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": np.ones(30)}), "'a' is constant"),
        (pd.DataFrame({"a": ["x"] * 30}), "'a' holds .*not numbers"),
        (pd.Series(noise(30), list("abc") * 10), "pandas.to_datetime"),
        (pd.concat({"a": sine(30)}), "got a panel"),
        (noise(5), "At least 12 values"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        explore.correlations(data)
