import itertools

import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tsext.core import Cases
from tsext_builtin.clustering import KMeansClusterer, KMedoidsClusterer, KShapeClusterer
from tsext_builtin.elastic_distances import DDTW, DTW


def spikes(count, lengths):
    """One spike up or one down, anywhere."""
    rng, signs = np.random.default_rng(0), np.resize([1, -1], count)
    series = [rng.normal(0, 0.02, (rng.choice(lengths), 1)) for _ in signs]
    for one, sign in zip(series, signs, strict=True):
        one += sign * np.exp(-((np.arange(len(one)) - rng.integers(6, 24)) ** 2) / 4)[:, None]
    return Cases.of(series), signs


@pytest.mark.parametrize("window", [None, 0.2, 0])
@pytest.mark.parametrize("lengths", [[30], [1, 9, 30, 61]])
def test_average_is_the_mean_along_the_warping_paths(window, lengths):
    rng, dtw = np.random.default_rng(0), DTW(window=window)
    series = [rng.normal(size=(length, 2)) for length in np.resize(lengths, 19)]
    center, aligned = rng.normal(size=(30, 2)), [[] for _ in range(30)]
    for one in series:
        for i, j in dtw.path(Cases.of([center]), Cases.of([one])):
            aligned[i].append(one[j])
    expected = [np.mean(values, axis=0) for values in aligned]
    np.testing.assert_allclose(dtw.average(Cases.of(series), center), expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["dtw", "softdtw"])
def test_centres_keep_the_height_of_spikes_that_a_mean_would_flatten(metric):
    cases, signs = spikes(20, [30, 36])
    model = KMeansClusterer(n_clusters=2, metric=metric, gamma=0.1, n_init=1, random_state=0)
    assert adjusted_rand_score(signs, model.fit(cases).labels_) == 1
    np.testing.assert_allclose(np.abs(model.cluster_centers_).max(axis=(1, 2)), 1, atol=0.15)


def test_euclidean_kmeans_is_scikit_learns():
    X = np.random.default_rng(0).normal(size=(60, 5)) + 4 * np.eye(5)[np.arange(60) % 3]
    ours = KMeansClusterer(n_clusters=3, metric="euclidean", random_state=0)
    expected = KMeans(3, n_init=5, random_state=0).fit(X).inertia_
    assert ours.fit(Cases.of(X[..., None])).inertia_ == pytest.approx(expected)


@pytest.mark.parametrize("n_clusters", [1, 3])
def test_medoids_are_the_best_of_all_choices(n_clusters):
    rng = np.random.default_rng(0)
    cases = Cases.of([rng.normal(size=(length, 2)) for length in range(8, 22)])
    matrix = DDTW().pairwise(cases)
    choices = map(list, itertools.combinations(range(14), n_clusters))
    best = min(choices, key=lambda rows: matrix[rows].min(axis=0).sum())
    model = KMedoidsClusterer(n_clusters=n_clusters, metric="ddtw", random_state=0).fit(cases)
    assert model.medoid_indices_.tolist() == best
    assert model.inertia_ == pytest.approx(matrix[best].min(axis=0).sum())


def test_medoids_of_a_sample_keep_their_training_positions():
    cases, signs = spikes(60, [30])
    model = KMedoidsClusterer(n_clusters=2, max_samples=10, random_state=0).fit(cases)
    assert adjusted_rand_score(signs, model.labels_) == 1
    np.testing.assert_array_equal(
        model.cluster_centers_, cases.resampled(30)[model.medoid_indices_]
    )


def test_shapes_ignore_level_scale_and_shift():
    from tslearn.metrics import cdist_normalized_cc

    (cases, signs), rng = spikes(20, [30]), np.random.default_rng(1)
    X = cases.resampled(30) * rng.uniform(1, 100, (20, 1, 1)) + rng.normal(0, 100, (20, 1, 1))
    model = KShapeClusterer(n_clusters=2, random_state=0).fit(Cases.of(X))
    assert adjusted_rand_score(signs, model.labels_) == 1
    standard = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    norms = np.full(20, 30**0.5), np.full(2, 30**0.5)
    expected = 1 - cdist_normalized_cc(standard, model.cluster_centers_, *norms, False)
    np.testing.assert_allclose(model.distances(Cases.of(X)), expected, atol=1e-9)


@pytest.mark.parametrize(("count", "length", "width"), [(8, 30, 1), (40, 12, 1), (9, 20, 2)])
def test_a_shape_is_the_leading_direction_of_the_aligned_series(count, length, width):
    rng = np.random.default_rng(0)
    places = rng.integers(length // 3, length // 2, (count, 1, 1)) + np.arange(width)
    X = np.exp(-0.3 * (np.arange(length)[:, None] - places) ** 2)
    X = zscore(X + rng.normal(0, 0.05, X.shape), axis=1)
    model = KShapeClusterer(n_clusters=1, n_init=1, max_iter=1, random_state=0).fit(Cases.of(X))

    def shape_from(start):
        padded = np.pad(X, [(0, 0), (length, length), (0, 0)])
        copies = [[one[k : k + length] for k in range(2 * length)] for one in padded]
        aligned = np.array([max(own, key=lambda copy: np.vdot(copy, start)) for own in copies])
        centred = aligned - aligned.mean(axis=1, keepdims=True)
        vectors = np.column_stack([np.linalg.svd(rows.T)[2][0] for rows in centred.T])
        return zscore(vectors * np.sign((vectors * start).sum(axis=0)))

    assert min(np.abs(shape_from(start) - model.cluster_centers_[0]).max() for start in X) < 1e-8
