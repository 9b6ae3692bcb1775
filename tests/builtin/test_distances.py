import math
import tracemalloc

import numpy as np
import pytest
from darts import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st
from sktime.clustering.dbscan import TimeSeriesDBSCAN
from sktime.dists_kernels import DtwDist, EditDist
from tslearn import metrics as tslearn

import tsext.darts
import tsext.sktime
from tsext.core import Cases
from tsext_builtin import elastic_distances

NAMES = ["DTW", "DDTW", "WDTW", "LCSS"]
PANEL = np.random.default_rng(0).normal(size=(19, 2, 23)).cumsum(axis=2) / 2


def twin(name, x, y, window):
    """The distance from its definition, on the whole table."""
    if name == "DDTW":
        x, y = ((z[1:-1] - z[:-2] + (z[2:] - z[:-2]) / 2) / 2 for z in (x, y))
    n, m = len(x), len(y)
    reach = max(math.floor(window * min(n, m) + 1e-9), 0.5) * (max(n, m) - 1)
    table = np.full((n + 1, m + 1), 0.0 if name == "LCSS" else np.inf)
    table[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if abs(i * (m - 1) - j * (n - 1)) > reach:
                continue
            cost = ((x[i] - y[j]) ** 2).sum()
            if name == "WDTW":
                cost /= 1 + math.exp(-0.05 * (abs(i - j) - max(n, m) / 2))
            if name == "LCSS":
                best = table[i, j] + 1 if cost <= 1 else max(table[i, j + 1], table[i + 1, j])
            else:
                best = cost + min(table[i, j], table[i, j + 1], table[i + 1, j])
            table[i + 1, j + 1] = best
    return 1 - table[n, m] / min(n, m) if name == "LCSS" else table[n, m]


def random_series(seed, count, lengths, width):
    """Small whole numbers, which give many ties."""
    rng = np.random.default_rng(seed)
    return [
        rng.integers(3, size=(rng.integers(*lengths), width)).astype(float) for _ in range(count)
    ]


shapes = given(
    st.integers(0, 1000),
    st.sampled_from([(3, 4), (9, 10), (3, 14), (11, 13)]),
    st.integers(1, 3),
    st.sampled_from([0, 0.1, 0.3, 1]),
)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=25, derandomize=True, deadline=None)
@shapes
def test_matrix_equals_the_twin(name, seed, lengths, width, window):
    series, distance = (
        random_series(seed, 19, lengths, width),
        getattr(elastic_distances, name)(window=window),
    )
    expected = [[twin(name, x, y, window) for y in series] for x in series[:3]]
    np.testing.assert_allclose(distance.pairwise(Cases.of(series[:3]), Cases.of(series)), expected)
    np.testing.assert_allclose(distance.pairwise(Cases.of(series))[:3], expected)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60, derandomize=True, deadline=None)
@shapes
def test_pruned_search_equals_brute_force_with_ties(name, seed, lengths, width, window):
    queries, references = (Cases.of(random_series(seed + n, n, lengths, width)) for n in (5, 70))
    distance, count = getattr(elastic_distances, name)(window=window), 1 + seed % 20
    matrix = distance.pairwise(queries, references)
    distances, numbers = distance.nearest(queries, references, count)
    np.testing.assert_array_equal(numbers, matrix.argsort(kind="stable")[:, :count])
    np.testing.assert_array_equal(distances, np.sort(matrix)[:, :count])


@pytest.mark.parametrize("window", [None, 0.2])
@pytest.mark.parametrize("name", NAMES)
def test_values_equal_sktimes(name, window):
    options = {"derivative": name == "DDTW", "weighted": name == "WDTW", "g": 0.05}
    theirs = (
        EditDist("lcss", window, epsilon=1.0)
        if name == "LCSS"
        else DtwDist(window=window, **options)
    )
    ours = getattr(tsext.sktime, f"{name}Distance")(window=window)
    np.testing.assert_allclose(ours(PANEL[:3], PANEL[3:6]), theirs(PANEL[:3], PANEL[3:6]))


def test_worked_case_in_darts():
    zeros, twos = (TimeSeries.from_values(np.full(3, value)) for value in (0.0, 2.0))
    values = [getattr(tsext.darts, f"{name.lower()}_distance")(zeros, twos) for name in NAMES]
    assert values == [12, 0, pytest.approx(12 / (1 + math.exp(0.075))), 1]
    assert tsext.darts.wdtw_distance(zeros, [twos, zeros], g=0).tolist() == [6, 0]


@pytest.mark.parametrize("gamma", [1e-3, 0.5, 100])
def test_soft_distances_equal_tslearns_on_ragged_series(gamma):
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=(length, 2)) for length in rng.integers(1, 30, 21)]
    series = [TimeSeries.from_values(array) for array in arrays]
    sums = np.array([[tslearn.soft_dtw(a, b, gamma=gamma) for b in arrays] for a in arrays])
    expected = sums - np.add.outer(sums.diagonal(), sums.diagonal()) / 2
    square = tsext.darts.soft_dtw_distance(series, series, gamma=gamma)
    np.testing.assert_allclose(square, expected, rtol=1e-9)
    rows = tsext.darts.soft_dtw_distance(series[:3], series, gamma=gamma)
    np.testing.assert_array_equal(rows, square[:3])
    kernel = [tslearn.gak(arrays[0], other, sigma=gamma) for other in arrays]
    result = tsext.darts.gak_distance(series[0], series, sigma=gamma)
    np.testing.assert_allclose(result, 1 - np.array(kernel), atol=1e-12)


def test_soft_distances_of_series_whose_alignments_outnumber_the_floats():
    zeros = np.zeros((1, 1, 600))
    # Between constant series every alignment counts 1, and Delannoy's numbers count them.
    logs = [
        math.log(sum(math.comb(n, k) * math.comb(m, k) * 2**k for k in range(600)))
        for n, m in ((599, 599), (589, 589), (599, 589))
    ]
    expected = (logs[0] + logs[1]) / 2 - logs[2]
    assert tsext.sktime.SoftDTWDistance()(zeros, zeros[..., 10:]) == pytest.approx(expected)
    assert tsext.sktime.GAKDistance()(zeros, zeros[..., 10:]) == pytest.approx(
        -math.expm1(-expected)
    )


def test_soft_dtw_becomes_dtw_and_refuses_a_ratio_beyond_the_floats():
    hard = tsext.sktime.DTWDistance()(PANEL)
    np.testing.assert_allclose(tsext.sktime.SoftDTWDistance(gamma=1e-30)(PANEL), hard, rtol=1e-12)
    with pytest.raises(ValueError, match="Change their unit"):
        tsext.sktime.SoftDTWDistance(gamma=1e-30)(PANEL * 1e145)


def test_paths():
    x, y = PANEL[0].T, PANEL[1].T
    expected = tslearn.dtw_path(x, y, sakoe_chiba_radius=4)[0]
    assert tsext.sktime.DTWDistance(window=0.2).path(x, y).tolist() == [*map(list, expected)]
    series = [TimeSeries.from_values(values) for values in (x, y[:15])]
    distance, path = tsext.darts.dtw_distance(*series, return_path=True)
    assert np.square(x[path[:, 0]] - y[path[:, 1]]).sum() == pytest.approx(distance)
    matches = tsext.sktime.LCSSDistance(epsilon=0).path([1, 9, 2, 3], [1, 2, 8, 8, 3])
    assert matches.tolist() == [[0, 0], [2, 1], [3, 4]]


def test_memory_is_linear_in_the_length():
    x, y = np.random.default_rng(0).normal(size=(2, 1, 1, 20_000))
    distance = tsext.sktime.DTWDistance(window=0.05)
    distance(x[..., :9], y[..., :9])
    tracemalloc.start()
    result = distance(x, y).item()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < result < np.square(x - y).sum()
    assert peak < 20e6
    with pytest.raises(ValueError, match="more than the limit"):
        distance.path(x[0, 0], y[0, 0])


def test_sktimes_dbscan_clusters_by_a_distance():
    groups = np.arange(19) % 2
    X = PANEL + 100 * groups[:, None, None]
    clusterer = TimeSeriesDBSCAN(tsext.sktime.DTWDistance(), eps=5000, min_samples=2)
    np.testing.assert_array_equal(clusterer.fit(X).labels_, groups)


@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_values_whose_squares_do_not_fit_a_float_are_refused(unit):
    with pytest.raises(ValueError, match="Change their unit"):
        tsext.sktime.DTWDistance()(PANEL * unit)
