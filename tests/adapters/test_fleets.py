"""Detectors on many series: baselines, ticks, late rows and forgetting."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

from tsext import darts, sktime

TIMES = pd.date_range("2024-01-01", periods=1600, freq="5min", name="time")
DAY = 2 * np.sin(2 * np.pi * np.arange(1600) / 48)
RNG = np.random.default_rng(0)
SERVERS = {
    f"s{number}": pd.DataFrame({"cpu": 10 + 15 * number + DAY + RNG.normal(0, 0.5, 1600)}, TIMES)
    for number in range(5)
}
CAUSAL = {
    "Online": sktime.OnlineDetector(),
    "KMeans": sktime.KMeansDetector(causal=True, random_state=0),
    "MatrixProfile": sktime.MatrixProfileDetector(causal=True),
}
each_causal = pytest.mark.parametrize("name", CAUSAL)


def panel(start, stop, names=SERVERS, servers=SERVERS):
    return pd.concat({name: servers[name][start:stop] for name in names}, names=["server"])


def as_darts(frame):
    return {key: TimeSeries.from_dataframe(one.droplevel(0)) for key, one in frame.groupby(level=0)}


@pytest.mark.parametrize("name", ["Mahalanobis", "KMeans"])
def test_each_series_has_its_own_baseline_in_both_hosts(name):
    train, test = panel(0, 1000), panel(1000, 1600)
    test.iloc[300:500] += 40
    detector = getattr(sktime, f"{name}Detector")().fit(train)
    labels = detector.transform(test)["labels"].to_numpy()
    assert labels[300:500].all()
    assert labels.sum() < 200 + 2 * detector.window_
    scorer = getattr(darts, f"{name}Scorer")().fit(list(as_darts(train).values()))
    series = list(as_darts(test).values())
    assert scorer.detect(series)[0].values()[300:500].all()
    # Alone, it is a new series, and takes its baseline from its first steps.
    flags = scorer.detect(series[0]).values()
    assert flags[300:500].all()
    assert not flags[:280].any()


def test_each_series_has_its_own_threshold():
    servers = SERVERS | {"s1": SERVERS["s1"] + RNG.normal(0, 4, (1600, 1))}
    train = panel(0, 1000, servers=servers)
    labels = sktime.KMeansDetector(contamination=0.1, random_state=0).fit(train).transform(train)
    np.testing.assert_allclose(labels.groupby(level=0).mean(), 0.1, atol=0.005)


@each_causal
def test_ticks_equal_the_batch_when_series_join_leave_and_lag(name):
    detector = CAUSAL[name].clone().fit(panel(0, 1000, ["s0", "s1", "s2"]))
    whole = pd.concat([panel(1000, 1300, ["s0", "s1", "s3"]), panel(1000, 1010, ["s2"])])
    expected = detector.transform_scores(whole)
    chunks = [panel(1000, 1010, ["s2", "s0"])]
    chunks += [
        pd.concat([panel(row + 10, row + 11, ["s0"]), panel(row, row + 1, ["s3", "s1"])])
        for row in range(1000, 1040)
    ]
    chunks += [panel(1050, 1300, ["s0"]), panel(1040, 1300, ["s1", "s3"])]
    scores = []
    for number, chunk in enumerate(chunks):
        scores.append(detector.update_scores(chunk))
        detector = pickle.loads(pickle.dumps(detector)) if number % 20 == 0 else detector
    pd.testing.assert_frame_equal(pd.concat(scores).loc[expected.index], expected)


@each_causal
def test_a_new_series_learns_its_own_level(name):
    detector = CAUSAL[name].clone().fit(panel(0, 600, ["s0", "s1"]))
    new = panel(600, 1600, ["s4"])
    new.iloc[900] += 10
    flagged = detector.update_predict(new)["ilocs"]
    assert 900 in set(flagged)
    assert (flagged < 900).sum() < 30


def test_darts_streams_lists_and_dicts_as_sktime_does_panels():
    train, test = panel(0, 1000), panel(1000, 1020)
    expected = sktime.OnlineDetector().fit(train).update_scores(test)
    named = darts.OnlineScorer().fit(as_darts(train))
    scores = named.update_scores(dict(reversed(as_darts(test).items())))
    listed = darts.OnlineScorer().fit([*as_darts(train).values()])
    for key, one in zip(SERVERS, listed.update_scores([*as_darts(test).values()]), strict=True):
        np.testing.assert_array_equal(one.values(), expected.loc[key])
        np.testing.assert_array_equal(scores[key].values(), expected.loc[key])
    first = as_darts(panel(1020, 1030))["s0"]
    assert listed.update_scores([first]) == [named.update_scores({"s0": first})["s0"]]


def test_a_pipeline_streams_a_fleet():
    pipeline = (sktime.Differencer() * sktime.OnlineDetector()).fit(panel(0, 1000))
    expected = pipeline.transform_scores(panel(1000, 1003))
    ticks = pd.concat([pipeline.update_scores(panel(row, row + 1)) for row in range(1000, 1003)])
    pd.testing.assert_frame_equal(ticks.loc[expected.index], expected)


def test_positions_are_counted_within_each_series_of_a_hierarchy():
    train, test = (
        pd.concat({"eu": panel(*rows)}, names=["site"]) for rows in ((0, 900), (900, 950))
    )
    test.iloc[70] += 50
    found = sktime.MahalanobisDetector(window=1).fit(train).predict(test)
    assert found["ilocs"].to_dict() == {("eu", "s1", 0): 20}


@each_causal
@pytest.mark.parametrize("value", [None, 90.0], ids=["ordinary", "spike"])
def test_a_late_row_is_judged_and_the_stream_goes_on(name, value):
    y = SERVERS["s0"]
    detector = CAUSAL[name].clone().fit(y[:1000])
    twin = copy.deepcopy(detector.update(y[1000:1100]).update(y[1101:1105]))
    late = y[1100:1101] if value is None else y[1100:1101] * 0 + value
    assert len(detector.update_predict(late)) == (value is not None)
    with pytest.warns(UserWarning, match="Rows so late are not judged"):
        assert detector.update_scores(y[5:6]).iloc[0, 0] == detector.usual_score_
    with pytest.raises(ValueError, match="in order"):
        detector.update_scores(y[5:100])
    pd.testing.assert_frame_equal(detector.update_scores(y[1105:]), twin.update_scores(y[1105:]))


@each_causal
def test_scoring_leaves_the_stream_as_it_is(name):
    y = SERVERS["s0"]
    detector = CAUSAL[name].clone().fit(y[:1000])
    expected = detector.transform_scores(y[1000:])
    detector.update(y[1000:1300])
    pd.testing.assert_frame_equal(detector.transform_scores(y[1000:1400]), expected[:400])
    detector.transform_scores(100 * y[1300:])
    pd.testing.assert_frame_equal(detector.update_scores(y[1290:]), expected[290:])


def test_a_series_may_return_after_any_time_but_a_mistyped_year_is_refused():
    detector = sktime.OnlineDetector().fit(panel(0, 100, ["s0", "s1"]))

    def tick(name, steps):
        return pd.concat({name: SERVERS[name][:1].shift(steps, freq="5min")})

    for steps in range(9000, 50_000, 9000):
        detector.update(tick("s0", steps))
    with pytest.raises(ValueError, match="mistyped"):
        detector.update(tick("s0", 10**6))
    assert np.isfinite(detector.update_scores(tick("s1", 45_000))).all(axis=None)


def test_a_refused_tick_changes_nothing():
    detector = sktime.OnlineDetector().fit(panel(0, 1000))
    expected, broken = detector.transform_scores(panel(1000, 1010)), panel(1005, 1010)
    detector.update(panel(1000, 1005))
    broken.iloc[-1] = np.inf
    with pytest.raises(ValueError, match=r"infinite value in column 'cpu' of series 's4'"):
        detector.update(broken)
    scores = detector.update_scores(panel(1005, 1010))
    pd.testing.assert_frame_equal(scores, expected.loc[scores.index])


def test_single_points():
    y = SERVERS["s0"]
    detector = sktime.MahalanobisDetector(causal=True).fit(y[:300])
    expected = detector.transform_scores(y[300:])["scores"]
    np.testing.assert_allclose([*map(detector.update_point, y["cpu"][300:1500])], expected[:1200])
    np.testing.assert_allclose(detector.update_scores(y[1500:])["scores"], expected[1200:])
    with pytest.raises(ValueError, match="each of the 1 columns"):
        detector.update_point([1.0, 2.0])
    with pytest.raises(ValueError, match="next step of one series"):
        sktime.OnlineDetector().fit(panel(0, 50)).update_point(1.0)


def test_memory_accepts_a_shift_in_any_chunks_and_then_forgets_the_old_level():
    y = SERVERS["s0"].copy()
    y.iloc[700:] += 20
    fixed = sktime.KMeansDetector(causal=True, random_state=0).fit(y[:600])
    assert (fixed.update_scores(y[600:])[100:] > fixed.threshold_).all(axis=None)
    detector = fixed.clone().set_params(memory=400).fit(y[:600])
    twin = copy.deepcopy(detector)
    scores = detector.update_scores(y[600:])
    flags = (scores > detector.threshold_)["scores"]
    assert flags[100:200].all()
    assert not flags[300:].any()
    chunks = [twin.update_scores(y[start : start + 70]) for start in range(600, 1600, 70)]
    pd.testing.assert_frame_equal(pd.concat(chunks), scores)
    assert detector.transform(y[:600])["labels"][20:].all()


def test_memory_lets_a_detector_that_is_not_causal_learn():
    y = SERVERS["s0"].copy()
    y.iloc[700:] += 20
    scorer = darts.MahalanobisScorer(memory=400).fit((series := TimeSeries.from_dataframe(y))[:600])
    assert scorer.detect(series[1400:]).values().all()
    assert not scorer.update(series[600:1400]).detect(series[1400:]).values().any()
    with pytest.raises(ValueError, match="Set causal=True; or set memory"):
        darts.MahalanobisScorer().fit(series[:600]).update(series[600:])


def test_darts_scorer_saves_and_loads_its_stream(tmp_path):
    series = TimeSeries.from_dataframe(SERVERS["s0"])
    scorer = darts.OnlineScorer().fit(series[:600]).update(series[600:700])
    scorer.save(tmp_path / "scorer")
    twin = darts.OnlineScorer.load(tmp_path / "scorer")
    assert twin.update_scores(series[700:]) == scorer.update_scores(series[700:])
    with pytest.raises(TypeError, match="not a KMeansScorer"):
        darts.KMeansScorer.load(tmp_path / "scorer")
