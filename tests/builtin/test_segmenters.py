import numpy as np
import pandas as pd
import pytest
import ruptures
from darts import TimeSeries
from scipy import signal, stats
from sklearn.metrics import roc_auc_score

import tsext.darts
from tsext.sktime import ClaSPSegmenter, RupturesSegmenter
from tsext_builtin.clasp.neighbours import middle_neighbours
from tsext_builtin.clasp.profile import split_scores
from tsext_builtin.ruptures.costs import RunningCost
from tsext_builtin.ruptures.partition import best_cuts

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


@pytest.mark.parametrize("order", ["ABA", "ABABA", "ABABABABABAB"])
def test_clasp_finds_segments_that_recur(order):
    frequencies = np.repeat([{"A": 0.2, "B": 0.5}[letter] for letter in order], 500)
    values = np.sin(frequencies.cumsum()) + np.resize(NOISE.T, len(frequencies)) / 10
    expected = np.arange(500, len(values), 500)
    np.testing.assert_allclose(found(ClaSPSegmenter(), values), expected, atol=40)


def test_clasp_compares_a_number_of_pairs_that_is_linear_in_the_length(monkeypatch):
    from tsext_builtin.clasp import neighbours

    def count(values, window):
        pairs.append(len(values) ** 2)
        return np.random.default_rng(0).integers(
            len(values) - window, size=len(values) - window + 1
        )

    monkeypatch.setattr(neighbours, "middle_neighbours", count)
    totals = []
    for length in (10_000, 100_000):
        pairs = []
        found(ClaSPSegmenter(window=20), np.sin(np.arange(length)))
        totals.append(sum(pairs))
    assert totals[1] < 13 * totals[0]


STEPS = np.arange(600)
RNG = np.random.default_rng(1)
SHIFT = (STEPS >= 200) & (STEPS < 450)
UNCHANGING = {
    "trend": STEPS / 20 + RNG.normal(size=600),
    "straight line": STEPS * 1.0,
    "heavy tails": RNG.standard_t(2, 600),
    "rare counts": RNG.poisson(0.3, 600) * 1.0,
    "correlated": signal.lfilter([0.7], [1, -0.7], RNG.normal(size=600)),
    "season": np.sin(STEPS / 2) + RNG.normal(0, 0.3, 600),
    "four cycles": np.sin(STEPS / 23) + np.random.default_rng(1).normal(0, 0.2, 600),
    "ten skewed cycles": np.exp(np.sin(STEPS / 9)) + np.random.default_rng(2).normal(0, 0.2, 600),
}


@pytest.mark.parametrize("name", UNCHANGING)
def test_ruptures_cuts_at_a_shift_and_nowhere_else(name):
    assert not len(found(RupturesSegmenter(), UNCHANGING[name]))
    points = found(RupturesSegmenter(), UNCHANGING[name] + 7 * SHIFT)
    np.testing.assert_allclose(points, [200, 450], atol=3)


@pytest.mark.parametrize("settings", [{}, {"n_segments": 2}, {"method": "binseg"}])
def test_ruptures_finds_a_change_of_slope(settings):
    values = (STEPS - 250).clip(0) / 5 + NOISE[:600, 0]
    np.testing.assert_allclose(found(RupturesSegmenter(**settings), values), [250], atol=15)


def test_ruptures_takes_no_regular_steps_for_a_season():
    values = STEPS // 40 % 2 + np.random.default_rng(0).normal(0, 0.3, 600)
    np.testing.assert_allclose(found(RupturesSegmenter(), values), range(40, 600, 40), atol=3)


def test_ruptures_finds_a_small_change_of_counts_beside_a_large_one():
    counts = np.random.default_rng(0).poisson(np.repeat([1, 6, 200], 200))
    np.testing.assert_allclose(found(RupturesSegmenter(), counts), [200, 400], atol=3)


def test_ruptures_places_many_cuts_exactly_in_a_long_series():
    values = 8 * (np.arange(20_000) // 137 % 2) + np.random.default_rng(0).normal(size=20_000)
    assert list(found(RupturesSegmenter(), values)) == list(range(137, 20_000, 137))


@pytest.mark.parametrize("shortest", [2, 7])
def test_pruning_keeps_the_best_partition(shortest):
    rng = np.random.default_rng(shortest)
    values = (rng.normal(0, 2, 12).repeat(rng.integers(1, 12, 12)))[:, None]
    values += rng.normal(size=values.shape)
    best = {0: (0.0, [])}
    for end in range(shortest, len(values) + 1):
        best[end] = min(
            (cost + 2 + values[start:end].var() * (end - start), [*cuts, start])
            for start, (cost, cuts) in best.items()
            if end - start >= shortest
        )
    assert list(best_cuts(values, 2, shortest, has_slopes=False)) == best[len(values)][1][1:]


def test_partition_equals_that_of_ruptures():
    values = NOISE[:120] + np.abs(STEPS[:120, None] - 70) / 6
    for has_slopes in (False, True):
        cost = RunningCost(with_covariance=False, has_slopes=has_slopes)
        expected = ruptures.Pelt(custom_cost=cost, min_size=5, jump=1).fit_predict(values, 15)
        assert list(best_cuts(values, 15, 5, has_slopes=has_slopes)) == expected[:-1]
    misfit = np.polyfit(STEPS[10:50], values[10:50], 1, full=True)[1].sum()
    assert cost.error(10, 50) == pytest.approx(misfit)
