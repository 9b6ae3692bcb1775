import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import tsext
import tsext.darts
import tsext.sktime
from tsext.core import runs
from tsext_builtin.detection_metrics.affiliation import affiliation

METRICS = {one.name: one for one in tsext.all_estimators("detection_metric")}


def measure(name, truth, predicted, **params):
    """The value that both hosts give."""
    pair = [np.array(one, dtype=float) for one in (truth, predicted)]
    value = getattr(tsext.sktime, name)(**params)(*pair)
    function = getattr(tsext.darts, METRICS[name].public_names["darts"])
    np.testing.assert_equal(function(*map(TimeSeries.from_values, pair), **params), value)
    return value


def bits(text):
    return [int(bit) for bit in text]


def marks(length, rows):
    return np.isin(np.arange(length), rows)


def test_one_alarm_in_a_long_event():
    truth, alarm = marks(1000, range(100, 200)), marks(1000, [150])
    assert measure("PointF1", truth, alarm) == pytest.approx(2 / 101)
    assert measure("PointAdjustedF1", truth, alarm) == 1
    assert measure("PointAdjustedF1", truth, alarm, k=1.0) == pytest.approx(2 / 101)
    assert measure("PointAdjustedF1", truth, alarm, delay=50) == 1
    assert measure("PointAdjustedF1", truth, alarm, delay=49) == 0


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("TruePositives", {}, 3),
        ("FalsePositives", {}, 2),
        ("FalseNegatives", {}, 3),
        ("TrueNegatives", {}, 4),
        ("TruePositives", {"by": "event"}, 1),
        ("FalsePositives", {"by": "event"}, 1),
        ("FalseNegatives", {"by": "event"}, 1),
        ("TrueNegatives", {"by": "event"}, 2),
        ("PointF1", {}, 6 / 11),
        ("EventF1", {}, 2 * 0.6 * 0.5 / 1.1),
        ("RangeRecall", {"alpha": 0.0}, 3 / 4 / 2 / 2),
        ("RangeRecall", {"alpha": 0.0, "bias": "front", "cardinality": "one"}, 7 / 10 / 2),
        ("RangeRecall", {"alpha": 0.0, "bias": "back", "cardinality": "one"}, 8 / 10 / 2),
        ("RangeRecall", {"alpha": 0.0, "bias": "middle", "cardinality": "one"}, 4 / 6 / 2),
        ("RangeRecall", {}, 0.2 / 2 + 0.8 * 3 / 16),
        ("RangePrecision", {}, (1 + 2 / 3 + 0) / 3),
        ("RangeF1", {}, 2 * (5 / 9) * 0.25 / (5 / 9 + 0.25)),
    ],
)
def test_worked_by_hand(name, params, expected):
    value = measure(name, bits("011110000110"), bits("010111010000"), **params)
    assert value == pytest.approx(expected)


def test_affiliation_of_its_authors_example():
    truth, found = (np.array(bits(text), bool) for text in ("0001000111", "0000100010"))
    assert affiliation(truth, found) == pytest.approx((0.818, 0.844), abs=5e-4)
    assert measure("AffiliationF1", truth, found) == pytest.approx(0.831, abs=1e-3)


def test_nab():
    def sigmoid(y):
        return 2 / (1 + np.exp(5 * y)) - 1

    truth = marks(100, [*range(20, 30), *range(70, 80)])
    assert measure("NABScore", truth, marks(100, [20, 70])) == pytest.approx(100)
    total = -0.11 + sigmoid(-0.5) / sigmoid(-1) + 0.11 * sigmoid(3 / 9) - 1
    score = measure("NABScore", truth, marks(100, [3, 25, 27, 32]))
    assert score == pytest.approx(100 * (total + 2) / 4)


def test_nab_keeps_the_width_of_a_window_in_probation():
    def score(truth, alarms):
        return measure("NABScore", marks(100, truth), marks(100, alarms), probation=0.15)

    # Step 15 is the middle of the window, and the first that counts.
    assert score(range(10, 20), [12, 15]) == pytest.approx(50 + 50 * np.tanh(1.25) / np.tanh(2.5))
    assert score(range(10, 20), [12]) == 0
    # A window that ends in probation is not missed, and an alarm soon after it costs less.
    total = 1 - 0.11 * np.tanh(2.5 * 2 / 9)
    assert score([*range(5, 15), 50], [16, 50]) == pytest.approx(50 * (total + 1))


def test_change_points():
    truth = marks(100, [50])
    assert measure("Covering", truth, marks(100, [])) == 0.5
    assert measure("Covering", truth, marks(100, [40])) == pytest.approx(0.8167, abs=1e-4)
    assert measure("ChangePointF1", truth, marks(100, [45, 54])) == pytest.approx(0.8)
    assert measure("ChangePointF1", truth, marks(100, [44])) == 0.5
    assert measure("Hausdorff", truth, marks(100, [47, 90])) == 40
    assert measure("Hausdorff", truth, marks(100, [])) == np.inf


def plain_vus(truth, scores, window):
    (starts, stops), length, areas = runs(truth), len(truth), []
    thresholds = np.sort(scores)[::-1][np.linspace(0, length - 1, 250).astype(int)]
    for buffer in range(window + 1):
        soft = truth.astype(float)
        for step in range(1, buffer // 2 + 1):
            for row in (*(starts - step), *(stops - 1 + step)):
                if 0 <= row < length:
                    soft[row] = min(1, soft[row] + np.sqrt(1 - step / buffer))
        groups = []
        for start, stop in zip(starts - buffer // 2, stops + buffer // 2, strict=True):
            start = groups.pop()[0] if groups and start < groups[-1][1] else max(start, 0)
            groups.append((start, stop))
        flags = scores >= thresholds[:, None]
        hits, positives = flags @ soft, truth.sum() + flags @ (soft * ~truth) / 2
        found = np.mean([flags[:, start:stop].any(axis=1) for start, stop in groups], axis=0)
        recall, alarms = np.minimum(hits / positives, 1) * found, flags.sum(axis=1)
        roc = np.trapezoid([0, *recall, 1], [0, *(alarms - hits) / (length - positives), 1])
        areas.append([roc, np.diff(recall, prepend=0) @ (hits / alarms)])
    return np.mean(areas, axis=0)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 1000), st.integers(0, 12))
def test_volumes_equal_their_definition(seed, window):
    rng = np.random.default_rng(seed)
    truth, scores = np.repeat(rng.permutation(30) < 6, 2), rng.integers(20, size=60)
    ours = [measure(name, truth, scores, window=window) for name in ("VUSROC", "VUSPR")]
    np.testing.assert_allclose(ours, plain_vus(truth, scores, window))


def test_no_events_and_nothing_but_events():
    silence, alarm, everything = bits("0000"), bits("0100"), bits("1111")
    for name in ("PointF1", "PointAdjustedF1", "EventF1", "RangeF1", "AffiliationF1"):
        assert measure(name, silence, silence) == measure(name, everything, everything) == 1
        assert measure(name, silence, alarm) == measure(name, alarm, silence) == 0
    for name in ("AUCROC", "AUCPR", "VUSROC", "VUSPR"):
        assert np.isnan([measure(name, silence, alarm), measure(name, everything, alarm)]).all()


def test_ranges_are_whole_and_scores_are_no_flags():
    truth = pd.DataFrame({"ilocs": pd.IntervalIndex.from_tuples([(100, 110)], closed="left")})
    assert tsext.sktime.PointF1()(truth, pd.DataFrame({"ilocs": [105]})) == pytest.approx(2 / 11)
    with pytest.raises(ValueError, match="Apply a threshold"):
        tsext.sktime.PointF1()([0, 1], [0.2, 0.7])


@pytest.mark.parametrize("n_levels", [1, 2, 7, 10**6])
def test_areas_equal_scikit_learns_with_any_number_of_ties(n_levels):
    rng = np.random.default_rng(0)
    truth, scores = rng.random(300) < 0.2, rng.integers(n_levels, size=300)
    both = [TimeSeries.from_values(values * 1.0) for values in (truth, scores)]
    assert tsext.darts.auc_roc(*both) == pytest.approx(roc_auc_score(truth, scores))
    assert tsext.darts.auc_pr(*both) == pytest.approx(average_precision_score(truth, scores))
