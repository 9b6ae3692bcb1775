"""The table of incidents, from a detector whose flags are plain to see."""

import pickle

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st

from tsext import darts, sktime

TIMES = pd.date_range("2024-01-01", periods=400, freq="5min", name="time")
CALM = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (400, 3)), TIMES, ["a", "b", "c"])
LIVE = CALM[200:].copy()
LIVE.iloc[10, 0] = 20
LIVE.iloc[50:55, 1] = LIVE.iloc[58:62, 1] = 30
LIVE.iloc[60, 2] = 25
LIVE.iloc[100:130] = np.nan
LIVE.iloc[198:, 2] = -40


def fitted(data=CALM[:200]):
    return sktime.MahalanobisDetector(window=1, causal=True).fit(data)


def spans(table):
    rows = [LIVE.index.get_indexer(table[name]).tolist() for name in ("start", "end")]
    return list(zip(*rows, strict=True))


def test_the_table_in_both_hosts():
    table = fitted().alerts(LIVE)
    assert spans(table) == [(10, 10), (50, 61), (100, 129), (198, 199)]
    assert table["kind"].tolist() == ["anomaly", "anomaly", "no data", "anomaly"]
    assert table["columns"].tolist() == [("a",), ("b", "c"), (), ("c",)]
    assert table["is_open"].tolist() == [False, False, False, True]
    assert table["peak_score"][1] == fitted().transform_scores(LIVE)["scores"][50:62].max()
    scorer = darts.MahalanobisScorer(window=1, causal=True)
    twin = scorer.fit(TimeSeries.from_dataframe(CALM[:200])).alerts(TimeSeries.from_dataframe(LIVE))
    pd.testing.assert_frame_equal(twin, table)
    pipeline = sktime.MeanNormalizer() * sktime.MahalanobisDetector(window=1, causal=True)
    assert spans(pipeline.fit(CALM[:200]).alerts(LIVE)) == spans(table)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"cooldown": 2, "no_data": None}, [(10, 10), (50, 54), (58, 61), (198, 199)]),
        ({"cooldown": "15min", "no_data": 31}, [(10, 10), (50, 61), (198, 199)]),
        ({"min_duration": 5, "no_data": 30}, [(50, 54), (100, 129)]),
        ({"min_duration": pd.Timedelta("10min"), "no_data": "3h"}, [(50, 61), (198, 199)]),
    ],
)
def test_rules(rules, expected):
    assert spans(fitted().alerts(LIVE, **rules)) == expected


def test_missing_rows_are_no_data_and_an_array_has_positions():
    assert spans(fitted().alerts(LIVE.dropna())) == spans(fitted().alerts(LIVE))
    assert fitted().alerts(LIVE.to_numpy())["start"].tolist() == [10, 50, 100, 198]
    assert list(fitted().alerts(CALM[200:])) == list(fitted().alerts(LIVE))
    assert fitted().alerts(CALM[200:]).empty


@pytest.mark.parametrize("rules", [{"min_duration": 0}, {"cooldown": "soon"}, {"no_data": 1.5}])
def test_a_bad_rule_is_named_before_the_stream_moves(rules):
    detector = fitted()
    with pytest.raises(ValueError, match=f"{next(iter(rules))} must be a number of steps"):
        detector.update_alerts(LIVE, **rules)
    assert len(detector.update_alerts(LIVE)) == 4


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.sets(st.sampled_from([10, 11, 51, 53, 55, 59, 61, 62, 104, 110, 120, 130, 199])),
    st.integers(1, 5),
    st.integers(0, 6),
)
def test_a_stream_pages_once_for_each_incident_of_the_batch(cuts, min_duration, cooldown):
    detector, rules = fitted(), {"min_duration": min_duration, "cooldown": cooldown}
    expected, tables = detector.alerts(LIVE, **rules), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 200], strict=True):
        # Each chunk also sends the last row again.
        tables.append(detector.update_alerts(LIVE[max(start - 1, 0) : stop], **rules))
        detector = pickle.loads(pickle.dumps(detector))
    told = pd.concat([table for table in tables if len(table)])
    assert told[told["is_new"]]["start"].tolist() == expected["start"].tolist()
    last = told.drop_duplicates("start", keep="last").drop(columns="is_new")
    pd.testing.assert_frame_equal(last.reset_index(drop=True), expected)


def test_a_server_that_falls_silent_is_named_once_and_when_it_returns():
    detector = fitted(pd.concat({"up": CALM[:200], "down": CALM[:200]}))
    tables = [
        detector.update_alerts(pd.concat({"up": CALM[row : row + 1]})) for row in range(200, 220)
    ]
    assert [len(table) for table in tables] == [0] * 9 + [1] + [0] * 10
    assert tables[9].loc[0, ["series", "kind", "start"]].tolist() == ["down", "no data", TIMES[200]]
    (back,) = detector.update_alerts(pd.concat({"down": CALM[219:220]})).itertuples()
    assert (back.end, back.is_new, back.is_open) == (TIMES[218], False, False)


def test_a_server_that_sends_only_nan():
    live = pd.concat({"up": CALM[200:], "down": CALM[200:] * np.nan})
    for detector in (sktime.OnlineDetector(threshold=3), sktime.KMeansDetector()):
        detector.fit(pd.concat({"up": CALM[:200], "down": CALM[:200]}))
        (row,) = detector.alerts(live).itertuples()
        assert (row.series, row.kind, row.end, row.is_open) == ("down", "no data", TIMES[-1], True)
