import numpy as np
import pandas as pd
import pytest
import ruptures
from darts import TimeSeries
from scipy import stats
from sklearn.metrics import roc_auc_score

import tsext.darts
from tsext.sktime import ClaSPSegmenter, RupturesSegmenter
from tsext_builtin.clasp.neighbours import middle_neighbours
from tsext_builtin.clasp.profile import split_scores

NOISE = np.random.default_rng(0).normal(size=(1800, 2))
WAVES = np.sin(np.cumsum(np.repeat([0.2, 0.5, 0.3], 600)))[:, None] + NOISE / 20
LEVELS = np.repeat([0.0, 4.0, 1.0], 100) + NOISE[:300, 0]


def found(segmenter, values):
    return segmenter.fit_predict(values)["ilocs"].to_numpy()


@pytest.mark.parametrize("width", [1, 2])
def test_neighbours_equal_brute_force(width):
    values, window = NOISE[:200, :width].cumsum(axis=0), 10
    windows = stats.zscore(np.lib.stride_tricks.sliding_window_view(values, window, 0), axis=2)
    likeness, rows = np.einsum("icw,jcw->ij", windows, windows), np.arange(len(windows))
    likeness[abs(rows - rows[:, None]) <= window // 2] = -np.inf
    expected = np.median(np.argsort(-likeness, axis=1)[:, :3], axis=1)
    np.testing.assert_array_equal(middle_neighbours(values, window), expected)


def test_profile_equals_its_definition():
    middles = middle_neighbours(WAVES[450:750], 10)
    scores, deviations = split_scores(middles, 10, 50)
    for cut in (50, 120, 150, 240):
        labels, votes = np.arange(len(middles)) >= cut, middles >= cut
        votes[cut - 10 : cut] = True
        assert scores[cut] == pytest.approx(roc_auc_score(votes, labels))
        assert deviations[cut] == pytest.approx(stats.ranksums(votes[cut:], votes[:cut])[0])


@pytest.mark.parametrize("n_segments", [None, 3])
@pytest.mark.parametrize("width", [1, 2])
def test_clasp_finds_changes_of_frequency(width, n_segments):
    points = found(ClaSPSegmenter(n_segments=n_segments), WAVES[:, :width])
    np.testing.assert_allclose(points, [600, 1200], atol=30)
    twin = tsext.darts.ClaSPSegmenter(n_segments=n_segments)
    assert list(twin.change_points(TimeSeries.from_values(WAVES[:, :width]))) == list(points)


def test_clasp_profile_peaks_at_the_change():
    profile = ClaSPSegmenter().fit(WAVES[:1200]).transform_scores(WAVES[:1200])["scores"]
    assert abs(profile.argmax() - 600) < 30


@pytest.mark.parametrize(
    "values", [NOISE[:, 0], np.sin(np.arange(1500) * np.pi / 10), np.ones(500)]
)
def test_clasp_leaves_one_regime_whole(values):
    assert not len(found(ClaSPSegmenter(), values))


@pytest.mark.parametrize("n_segments", [None, 3])
@pytest.mark.parametrize("method", ["pelt", "binseg", "window", "kernel"])
def test_ruptures_finds_levels_in_any_units_and_nothing_in_noise(method, n_segments):
    segmenter = RupturesSegmenter(method=method, n_segments=n_segments)
    for values in (LEVELS, 1e9 + 1e-3 * LEVELS):
        np.testing.assert_allclose(found(segmenter, values), [100, 200], atol=3)
    assert not len(found(RupturesSegmenter(method=method), NOISE))


@pytest.mark.parametrize(("cost", "model"), [("mean", "l2"), ("normal", "normal")])
def test_ruptures_equals_its_own_costs(cost, model):
    values = LEVELS * np.repeat([1, 1, 6, 1], 75)
    expected = ruptures.Binseg(model, min_size=20, jump=1).fit_predict(values, n_bkps=3)[:-1]
    ours = RupturesSegmenter(method="binseg", cost=cost, n_segments=4, min_length=20)
    assert list(found(ours, values)) == expected


def test_segments_tile_the_series_and_too_many_are_refused():
    y = pd.Series(np.repeat([0.0, 5.0], 50), pd.date_range("2020-01-01", periods=100))
    segments = RupturesSegmenter().fit(y).predict_segments(y)["ilocs"]
    assert [(one.left, one.right) for one in segments] == [(0, 50), (50, 100)]
    with pytest.raises(ValueError, match="into n_segments=40"):
        found(ClaSPSegmenter(n_segments=40), y)
