import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from hosts import InHost, both_hosts

SKEWED = np.random.default_rng(0).gamma(2, 3, 300)


@both_hosts
@pytest.mark.parametrize(
    ("values", "shift"), [([1, 2, 5], 0), ([0, 1, 2, 5], 1), ([-3, 0, 4], 4), ([7, 7], 0)]
)
def test_log_shifts_only_where_needed(host, values, shift):
    np.testing.assert_allclose(
        InHost(host, "LogTransformer").fit_transform(values), np.log(np.add(values, shift))
    )


@both_hosts
@pytest.mark.parametrize(
    ("name", "oracle", "values"),
    [
        ("BoxCoxTransformer", stats.boxcox, SKEWED),
        ("YeoJohnsonTransformer", stats.yeojohnson, SKEWED - 4),
    ],
)
def test_fitted_exponent_equals_scipys(host, name, oracle, values):
    expected, exponent = oracle(values)
    transformer = InHost(host, name)
    np.testing.assert_allclose(transformer.fit_transform(values), expected, rtol=1e-5)
    assert transformer.model.lambda_.item() == pytest.approx(exponent, abs=1e-5)
    for fixed in (0, 2, -0.5):
        result = InHost(host, name, lmbda=fixed).fit_transform(values)
        np.testing.assert_allclose(result, oracle(values, fixed))


@pytest.mark.parametrize("name", ["LogTransformer", "BoxCoxTransformer", "YeoJohnsonTransformer"])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    arrays(float, 8, elements=st.integers(-20, 100)),
    st.sampled_from([1e-12, 1e-6, 1, 1e6]),
    st.sampled_from([0, 1e9]),
)
@example(np.ones(8), 1e-12, 0)
def test_round_trip_at_any_scale(name, values, factor, shift):
    values = factor * values + shift
    transformer = InHost("darts", name)
    restored = transformer.inverse(transformer.fit_transform(values))
    np.testing.assert_allclose(restored, values, atol=1e-9 * (np.abs(values).max() or 1), rtol=0)


@both_hosts
def test_values_outside_the_domain_are_clipped_or_named(host):
    assert InHost(host, "BoxCoxTransformer", lmbda=0.5).fit([1, 2]).inverse([-5]).item() == 0
    for name in ("BoxCoxTransformer", "YeoJohnsonTransformer"):
        with pytest.raises(ValueError, match="can't invert the value 3 "):
            InHost(host, name, lmbda=-0.5).fit([1, 2]).inverse([3])
    with pytest.raises(ValueError, match=r"value -1 .* row 1.*YeoJohnsonTransformer"):
        InHost(host, "BoxCoxTransformer").fit([1, 2, 4]).transform([3, -1])


@both_hosts
@pytest.mark.parametrize(
    ("params", "lags"),
    [
        ({}, [1]),
        ({"order": 0}, []),
        ({"order": 3}, [1, 1, 1]),
        ({"order": 0, "season_length": 4}, [4]),
        ({"order": 2, "season_length": 5, "seasonal_order": 2}, [1, 1, 5, 5]),
    ],
)
def test_differences_and_their_inverse_on_forecasts(host, params, lags):
    expected = pd.Series(SKEWED[:60])
    for lag in lags:
        expected = expected.diff(lag)
    differencer = InHost(host, "Differencer", **params).fit(SKEWED[:40])
    np.testing.assert_allclose(
        differencer.transform(SKEWED[:60]), expected.fillna(expected[:40].mean()), atol=1e-12
    )
    np.testing.assert_allclose(differencer.inverse(expected[40:], start=40), SKEWED[40:60])
    for start, length in ((0, 30), (0, 2), (1, 30), (1, 1), (25, 30)):
        other = SKEWED[100 : 100 + length]
        np.testing.assert_allclose(
            differencer.inverse(differencer.transform(other, start), start), other
        )


@both_hosts
def test_differencer_refuses_to_guess_skipped_steps(host):
    with pytest.raises(ValueError, match="needs every step since"):
        InHost(host, "Differencer").fit([1, 2, 3]).inverse([1], start=5)
    seasonal = InHost(host, "Differencer", order=0, season_length=3).fit([0, 1, 2, 3])
    assert seasonal.inverse([10], start=6).item() == 13


@both_hosts
def test_mean_normalizer(host):
    normalizer = InHost(host, "MeanNormalizer").fit([[1, -2, 0], [3, 2, 0], [np.nan, 2, 0]])
    assert normalizer.transform([[4, 4, 4]]).tolist() == [[2, 2, 4]]


@both_hosts
def test_count_postprocessor_follows_the_training_data(host):
    counts = InHost(host, "CountPostprocessor").fit([[0, -1, 0.5, -0.5], [3, np.nan, 2, 2]])
    forecasts = np.repeat([[-1.4], [2.6]], 4, axis=1)
    assert counts.inverse(forecasts, 2).tolist() == [[0, -1, 0, -1.4], [3, 3, 2.6, 2.6]]
