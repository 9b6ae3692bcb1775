"""What every window detector makes of wild readings, spikes, gaps and weights."""

import numpy as np
import pandas as pd
import pytest

import tsext.sktime
from tsext.core._baseline import without_wild_readings
from tsext.sktime import KMeansDetector, MahalanobisDetector

NAMES = ["KMeans", "Mahalanobis", "TSOneClassSVM", "TSIsolationForest", "PyOD", "MatrixProfile"]
TIMES = pd.date_range("2024-01-01", periods=288 * 9, freq="5min")
DAY = np.sin(2 * np.pi * np.arange(len(TIMES)) / 288)[:, None]
NOISE = np.random.default_rng(0).normal(0, 2, (len(TIMES), 4))
LOAD = pd.DataFrame(40 + 15 * DAY + NOISE, TIMES, list("abcd"))
TRAIN, TEST = LOAD[: 288 * 6], LOAD[288 * 6 :]


def make(name, **params):
    detector = getattr(tsext.sktime, f"{name}Detector")(**params)
    is_random = "random_state" in detector.get_params()
    return detector.set_params(random_state=0) if is_random else detector


@pytest.mark.parametrize("name", NAMES)
def test_wild_readings_in_training_change_nothing(name):
    train, test = TRAIN.copy(), TEST.copy()
    train.iloc[[100, 900], 0], train.iloc[500, 0], test.iloc[200:224, 0] = -9999, 65535, 100
    clean, wild = make(name).fit(TRAIN), make(name).fit(train)
    assert wild.threshold_ == pytest.approx(clean.threshold_, rel=0.1)
    np.testing.assert_allclose(wild.scaling_, clean.scaling_, rtol=0.01)
    assert wild.transform(test)["labels"][200:224].sum() >= 23


def test_which_readings_are_wild():
    values = np.column_stack([np.arange(1000.0) % 10, np.arange(1000.0) % 10, np.full(1000, 5.0)])
    values[[1, 2], 0], values[100:125, 1], values[7, 2] = (22.0, 23.0), -9999, 65535
    expected = {(2, 0), (7, 2), *((row, 1) for row in range(100, 125))}
    assert {*map(tuple, np.argwhere(np.isnan(without_wild_readings(values))))} == expected


@pytest.mark.parametrize(("height", "length"), [(8, 1), (2, 1), (3, 20)])
@pytest.mark.parametrize("name", NAMES)
def test_an_anomaly_in_the_training_series_has_the_top_score(name, height, length):
    y = np.sin(np.arange(600) / 4) + NOISE[:600, 0] / 20
    y[300 : 300 + length] += height
    detector = make(name).fit(y)
    top = detector.transform_scores(y)["scores"].idxmax()
    assert 300 <= top < 300 + length
    assert top in set(detector.predict(y)["ilocs"])


@pytest.mark.parametrize("name", NAMES)
def test_one_step_spikes_are_flagged_and_blamed(name):
    test, rows = TEST.copy(), 60 + 105 * np.arange(8)
    for number, row in enumerate(rows):
        test.iloc[row, number % 4] = 100
    detector = make(name).fit(TRAIN)
    assert detector.transform(test)["labels"].iloc[rows].all()
    assert "".join(detector.transform_channel_scores(test).iloc[rows].idxmax(axis=1)) == "abcdabcd"


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("columns", [slice(None), slice(1)], ids=["all", "one"])
@pytest.mark.parametrize("length", [2, 20, 144])
def test_a_gap_raises_no_alarm_and_hides_no_later_fault(length, columns, causal):
    test = TEST.copy()
    test.iloc[216 : 216 + length, columns], test.iloc[600:620, 2] = np.nan, 100
    flagged = make("KMeans", causal=causal).fit(TRAIN).predict(test)["ilocs"]
    assert 600 - 72 < flagged.min() <= 600


def test_gaps_that_are_usual_in_training_are_bridged():
    sparse = LOAD.where(pd.Series(np.arange(len(LOAD)) % 12 < 4, TIMES), axis=0)
    sparse.iloc[2400:2404] = 100.0
    detector = MahalanobisDetector(causal=True).fit(sparse[: len(TRAIN)])
    assert detector.longest_bridge_ == 8
    assert detector.transform(sparse)["labels"].iloc[2400:2404].all()


def test_a_frozen_column_is_blamed_and_an_old_shift_is_not():
    test = TEST.copy()
    test["a"] += 30
    test.iloc[400:500, 1], test.iloc[700, 3] = test.iloc[400, 1], 100
    detector = KMeansDetector(random_state=0).fit(TRAIN)
    assert detector.transform_channel_scores(test).iloc[700].idxmax() == "d"
    test["a"] = TEST["a"]
    assert detector.transform_channel_scores(test)[430:470].mean().idxmax() == "b"


def test_column_weights():
    frame = TRAIN.assign(d=TRAIN["d"] > 40)
    deviations = frame.std(ddof=0).to_numpy()
    for weights, expected in (("equal", 1), ([1, 2, 0.5, 1], [1, 0.5, 2, 1])):
        unit = MahalanobisDetector(column_weights=weights).fit(frame).scaling_[1]
        np.testing.assert_allclose(unit, deviations * expected)
    assert MahalanobisDetector().fit(frame).scaling_[1, 3] >= 4 * deviations[3]
    detector = MahalanobisDetector(column_weights=[0, 1, 1, 1]).fit(TRAIN)
    pd.testing.assert_frame_equal(
        detector.transform_scores(TEST.assign(a=1e6)), detector.transform_scores(TEST)
    )
    with pytest.raises(ValueError, match="each of the 4 columns"):
        MahalanobisDetector(column_weights=[1, 1]).fit(TRAIN)
