import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st

from tsext.darts import OnlineScorer
from tsext.sktime import OnlineDetector
from tsext_builtin.online.features import _discord
from tsext_builtin.online.records import nth_highest

STEPS = np.arange(6000)
NOISE = np.random.default_rng(3).normal(size=6000)
SEASON = 8 * np.sin(2 * np.pi * STEPS / 48) + NOISE
AT = 5000


def alarms(values, n_training=4800):
    values = pd.DataFrame(values)
    detector = OnlineDetector().fit(values[:n_training])
    return n_training + detector.predict(values[n_training:])["ilocs"].to_numpy()


def with_fault(values, fault, length):
    values = values.copy()
    values[AT : AT + length] = fault(values[AT : AT + length])
    return values


FAULTS = {
    "spike": (NOISE, lambda v: 7, 1),
    "spike within the season's range": (SEASON, lambda v: v - 12 * np.sign(v), 1),
    "small shift": (NOISE, lambda v: v + 1.5, 1000),
    "more spread": (NOISE, lambda v: 2.5 * v, 200),
    "less spread": (NOISE, lambda v: v / 4, 200),
    "broken season": (SEASON, lambda v: NOISE[: len(v)], 48),
    "frozen": (NOISE, lambda v: v[0], 40),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_of_fault_is_flagged_soon(name):
    clean = FAULTS[name][0]
    assert not (alarms(clean) < AT + 100).any()
    assert AT <= alarms(with_fault(*FAULTS[name]))[0] < AT + 100


def test_a_lasting_shift_is_one_alert_and_hides_no_later_spike():
    values = with_fault(NOISE, lambda v: v + 30, 1000)
    values[5800] += 9
    table = OnlineDetector().fit(values[:4800]).alerts(values[4800:])
    assert (table["start"] + 4800).tolist() == [AT, 5800]
    assert table["end"][0] - table["start"][0] < 100


@pytest.mark.parametrize("width", [1, 4])
def test_a_job_that_recurs_becomes_routine(width):
    bump = 40 * (1 - np.abs(STEPS % 700 - 100) / 12).clip(0)
    values = bump[:, None] + np.random.default_rng(0).normal(size=(6000, width))
    flagged = alarms(values, 500)
    jobs = set(flagged[bump[flagged] > 0] // 700)
    assert 1 in jobs
    assert len(jobs & {4, 5, 6, 7, 8}) <= 1


@pytest.mark.parametrize("code", [-9999, 65535])
def test_wild_readings_do_not_blind_it(code):
    values = with_fault(SEASON, lambda v: 40 * np.sign(code), 24)
    expected = alarms(values)
    values[[3000, 3600, 4500]] = code
    assert set(range(AT, AT + 16)) <= set(expected) & set(alarms(values))


@pytest.mark.parametrize("start", [4900, 4902, 4908, 4914])
def test_the_jump_across_a_gap_raises_no_alarm(start):
    values = 20 * np.sin(2 * np.pi * STEPS / 288) + NOISE
    values[start : start + 144] = np.nan
    assert not (alarms(values) < start + 144 + 80).any()


def test_scores_mean_the_same_in_any_units():
    scores = [
        OnlineDetector().fit(y[:1000]).transform_scores(y[1000:])
        for y in (SEASON, 1e-9 * SEASON, 1e6 - 50 * SEASON)
    ]
    np.testing.assert_allclose(scores[1], scores[0], atol=1e-6)
    np.testing.assert_allclose(scores[2], scores[0], atol=1e-6)


def test_a_constant_is_quiet_until_it_moves():
    values = np.where(STEPS % 2, 0.1 + 0.2, 0.3)
    values[AT] = 0.31
    assert alarms(values, 10)[0] == AT


def test_the_training_series_is_scored_without_knowing_its_future():
    values = with_fault(NOISE, lambda v: 9, 1)
    assert OnlineDetector().fit(values).transform_scores(values)["scores"].idxmax() == AT


def test_other_data_with_the_same_row_numbers_is_judged_by_what_was_learned():
    test = pd.Series(NOISE[5000:5100])
    test[5] = 9
    assert 5 in set(OnlineDetector().fit(pd.Series(NOISE[:5000])).predict(test)["ilocs"])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sets(st.integers(301, 1499), max_size=6), st.booleans())
def test_a_stream_equals_a_batch_exactly_across_saves(cuts, is_darts):
    frame = pd.DataFrame({"a": SEASON[:1500], "b": NOISE[::-1][:1500]})
    frame.iloc[700:760], frame.iloc[900:903, 1], frame.iloc[1200, 0] = np.nan, np.nan, 50
    expected = OnlineDetector().fit(frame[:300]).transform_scores(frame)[300:]
    data = TimeSeries.from_dataframe(frame) if is_darts else frame
    model, scores = (OnlineScorer if is_darts else OnlineDetector)().fit(data[:300]), []
    for number, (start, stop) in enumerate(
        zip([300, *sorted(cuts)], [*sorted(cuts), 1500], strict=True)
    ):
        if number % 2:
            scores += map(model.update_point, frame[start:stop].to_numpy())
        else:
            chunk = model.update_scores(data[start:stop])
            scores += (chunk.values() if is_darts else chunk.to_numpy())[:, 0].tolist()
        model = pickle.loads(pickle.dumps(model))
    assert scores == expected["scores"].tolist()


def test_its_state_does_not_grow():
    detector, sizes = OnlineDetector().fit(NOISE[:100]), []
    for _ in range(40):
        detector.update(NOISE[:500])
        sizes.append(len(pickle.dumps(detector)))
    assert max(sizes[20:]) <= 1.01 * max(sizes[:20])


def test_discords_equal_brute_force():
    ring, scratch = np.full(260, np.nan), np.empty(256)
    found = [_discord(ring, step, value, scratch) for step, value in enumerate(NOISE[:700])]
    for step in (20, 255, 258, 699):
        ends = range(max(step - 252, 3), step - 3)
        shapes = np.array([NOISE[end - 3 : end + 1] for end in ends])
        expected = np.linalg.norm(shapes - NOISE[step - 3 : step + 1], axis=1).min()
        assert found[step] == pytest.approx(expected)


def test_nth_highest_with_ties():
    values = np.array([2.0, 5.0, 2.0, -np.inf, 7.0])
    assert [nth_highest(values, rank) for rank in range(5)] == sorted(values, reverse=True)
