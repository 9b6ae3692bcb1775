import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from helpers import sine
from hosts import InHost, both_hosts
from tsext.core import carry_forward, interpolate
from tsext.sktime import Imputer

N = np.nan
GAPPED = [N, 1, 1, 4, N, N, 10, N]


@both_hosts
@pytest.mark.parametrize(
    ("params", "fills", "is_causal"),
    [
        ({}, [1, 4, 4, 10], True),
        ({"method": "constant", "value": -1}, [-1, -1, -1, -1], True),
        ({"method": "nocb"}, [1, 10, 10, 10], False),
        ({"method": "mean"}, [4, 4, 4, 4], True),
        ({"method": "median"}, [2.5, 2.5, 2.5, 2.5], True),
        ({"method": "mode"}, [1, 1, 1, 1], True),
        ({"method": "rolling_mean", "window": 3}, [1, 2, 2.5, 10], True),
        ({"method": "rolling_mean", "window": 1}, [1, 4, 4, 10], True),
        ({"method": "rolling_median", "window": 4}, [1, 1, 1, 7], True),
        ({"method": "rolling_mode", "window": 4}, [1, 1, 1, 4], True),
        ({"method": "linear"}, [1, 6, 8, 10], False),
    ],
)
def test_worked_cases(host, params, fills, is_causal):
    imputer = InHost(host, "Imputer", **params)
    result = imputer.fit_transform(GAPPED)
    assert result[[0, 4, 5, 7]].tolist() == pytest.approx(fills)
    assert result[[1, 2, 3, 6]].tolist() == [1, 1, 4, 10]
    assert imputer.model.is_causal == is_causal


@both_hosts
def test_spline_follows_a_cubic_and_holds_the_ends(host):
    cubic = np.arange(12.0) ** 3
    gapped = np.where(np.isin(np.arange(12), [0, 4, 5, 11]), N, cubic)
    result = InHost(host, "Imputer", method="spline").fit_transform(gapped)
    np.testing.assert_allclose(result, np.clip(cubic, 1, 1000))


@both_hosts
@pytest.mark.parametrize("method", ["mean", "median", "mode"])
def test_statistics_come_from_fit(host, method):
    imputer = InHost(host, "Imputer", method=method).fit([2, 2, 2])
    assert imputer.transform([100, N, 100], start=3).tolist() == [100, 2, 100]


@both_hosts
@pytest.mark.parametrize("method", ["locf", "nocb", "linear", "spline", "rolling_mode"])
def test_wholly_missing_chunk_continues_the_training_series(host, method):
    imputer = InHost(host, "Imputer", method=method, window=1).fit([1, 2, 3])
    assert imputer.transform([N, N], start=3).tolist() == [3, 3]
    assert imputer.transform([N, N], start=50).tolist() == [1, 1]


def test_nothing_is_filled_from_a_neighbour():
    panel = pd.concat({"a": pd.Series([1, 2, N]), "b": pd.Series([N, 50, 60])}).to_frame()
    interleaved = panel.sort_index(level=1)
    assert Imputer().fit_transform(panel)[0].tolist() == [1, 2, 2, 50, 50, 60]
    assert Imputer().fit_transform(interleaved)[0].tolist() == [1, 50, 2, 50, 2, 60]
    assert Imputer(method="mean").fit(panel.loc[["a"]]).transform(panel).loc[("b", 0), 0] == 55
    cases = panel.to_numpy().reshape(2, 1, 3)
    assert Imputer(method="mean").fit(cases).transform(cases[::-1])[0, 0, 0] == 55


@settings(max_examples=50, derandomize=True, deadline=None)
@given(arrays(float, (2, 7, 3), elements=st.sampled_from([N, N, 0.0, 1.0, 5.0])))
def test_gap_fillers_equal_pandas(batch):
    frames = [pd.DataFrame(values) for values in batch]
    expected = [frame.interpolate(limit_direction="both") for frame in frames]
    np.testing.assert_allclose(interpolate(batch), expected, atol=1e-12)
    np.testing.assert_array_equal(carry_forward(batch[0]), frames[0].ffill().bfill())
    np.testing.assert_array_equal(carry_forward(batch[0], -1.0), frames[0].ffill().fillna(-1))


@both_hosts
@pytest.mark.parametrize(
    ("name", "params", "tolerance"),
    [
        ("KNNImputer", {}, 0.02),
        ("STLImputer", {}, 0.02),
        ("STLImputer", {"season_length": 12}, 0.02),
    ],
)
def test_shape_is_restored_across_a_long_gap_and_at_both_ends(host, name, params, tolerance):
    wave = sine(300).to_numpy()
    gapped = wave.copy()
    gapped[[0, 1, *range(100, 110), 298, 299]] = N
    result = InHost(host, name, **params).fit_transform(gapped)
    np.testing.assert_allclose(result, wave, atol=tolerance)


def test_knn_equals_a_plain_search():
    rng = np.random.default_rng(0)
    train, query = rng.normal(size=(40, 2)), rng.normal(size=(6, 2)) + 5
    query[2, 0] = query[4, 1] = N
    imputer = InHost("sktime", "KNNImputer", window=6, n_neighbors=3).fit(train)
    windows = np.array([train[start : start + 6] for start in range(35)])
    differences = query - windows
    shifts = np.nanmean(differences, axis=1, keepdims=True)
    nearest = np.nansum(((differences - shifts) / train.std(0)) ** 2, axis=(1, 2)).argsort()[:3]
    mean = windows[nearest].mean(0)
    expected = mean + pd.DataFrame(query - mean).interpolate()
    np.testing.assert_allclose(imputer.transform(query, start=500), expected, rtol=1e-5)


def test_timesnet_beats_straight_lines():
    wave = sine(600, period=6).to_numpy()
    gapped = np.where(np.random.default_rng(0).random(600) < 0.3, N, wave)
    params = {"window": 24, "max_steps": 150, "random_state": 0}
    network = InHost("darts", "TimesNetImputer", **params).fit(gapped[:400]).transform(gapped)
    lines = InHost("darts", "Imputer", method="linear").fit_transform(gapped)
    assert np.mean((network - wave)[400:] ** 2) < 0.2 * np.mean((lines - wave)[400:] ** 2)
